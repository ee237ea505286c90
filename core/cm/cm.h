/* SPDX-License-Identifier: GPL-2.0 */
/* What the user interfaces need of the connection manager, beyond <keel/cm.h>. */
#ifndef _KEEL_CM_CM_H
#define _KEEL_CM_CM_H

#include <keel/cm.h>

/* An id as "rdma resource" lists it. The caller puts owner.pid. */
struct keel_cm_listing {
	struct keel_cm_info info;
	struct keel_owner owner;
	const char *kernel_name;
	u32 space;
	u32 qpn;
	u8 qp_type;
	u8 state;			/* in that tool's numbering */
};

bool keel_cm_list_next(const struct keel_device *dev, unsigned long *index,
		       struct keel_cm_listing *listing);

/* How far resolving got, and what it found. */
struct keel_cm_findings {
	enum keel_resolver_step step;
	struct in6_addr source;		/* a wildcard if there is none */
	long device_index;		/* or -1 */
	u32 gid_index;
	enum keel_path_kind kind;
	u8 mac[ETH_ALEN];
	struct in6_addr next_hop;
};

void keel_cm_findings(struct keel_cm_id *id, struct keel_cm_findings *findings);
void keel_cm_set_owner(struct keel_cm_id *id);

int keel_cm_init(void);
void keel_cm_exit(void);

#endif
