/* SPDX-License-Identifier: GPL-2.0 */
/* What the core's own users of the connection manager need beyond <keel/cm.h>. */
#ifndef _KEEL_CM_USER_H
#define _KEEL_CM_USER_H

#include <linux/module.h>
#include <keel/cm.h>

/*
 * An id of the calling process, so @config has no name and no workqueue. The handler
 * must not wait for anything but memory. That allows whichever task caused an event to
 * call it, once that task has unlocked the id, and spares each event a context switch.
 *
 * Such a handler only queues a request for its process. The request therefore stays in
 * the listener's backlog until keel_cm_request_read(), which does not sleep.
 */
struct keel_cm_id *keel_cm_create_user(const struct keel_cm_config *config);
void keel_cm_request_read(struct keel_cm_id *listener);
void keel_cm_set_owner(struct keel_cm_id *id);

/*
 * A reference keeps an id's memory. After keel_cm_destroy() that is good for
 * keel_cm_request_read(), and for keel_cm_listen(), which then fails.
 */
struct keel_cm_id *keel_cm_get(struct keel_cm_id *id);
void keel_cm_put(struct keel_cm_id *id);

/* Returns a membership for keel_cm_leave(), which is NULL for a sender alone. */
struct socket *keel_cm_join(struct keel_cm_id *id, const struct in6_addr *group, bool send_only,
			    struct keel_destination *dest);
void keel_cm_leave(struct socket *membership);

/* An id as "rdma resource" lists it. The caller puts owner.pid. */
struct keel_cm_listing {
	struct keel_cm_info info;
	struct keel_owner owner;
	char kernel_name[MODULE_NAME_LEN];	/* empty for a process */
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

int keel_cm_init(void);
void keel_cm_exit(void);

#endif
