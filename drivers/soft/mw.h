/* SPDX-License-Identifier: GPL-2.0 */
/* Memory windows, which only processes have. */
#ifndef _KEEL_SOFT_MW_H
#define _KEEL_SOFT_MW_H

#include "mr.h"

struct soft_mw {
	struct keel_mw base;
	spinlock_t lock;		/* the rest, and copies through the window */
	struct soft_key key;
	struct soft_mr *mr;		/* counted as a user; NULL while unbound */
	u64 mr_offset;
	u32 qpn;			/* type 2: the only QP that may use it */
};

/* The arguments of a KEEL_WR_BIND_MW, beside the window's old and new key. */
struct soft_bind {
	u64 address;
	u64 length;
	u32 mr_key;
	u32 access;
};

static inline struct soft_mw *to_soft_mw(struct soft_key *key)
{
	return container_of(key, struct soft_mw, key);
}

/* A provider's operations. */
int soft_mw_create(struct keel_mw *mw, struct keel_udata *udata);
void soft_mw_destroy(struct keel_mw *mw);

/* The rest is for this module, under RCU and with bottom halves off. */
enum soft_problem soft_mw_open(struct soft_mw *mw, const struct soft_asker *asker, u32 value,
			       u64 address, u64 length, struct soft_span *span);
void soft_mw_close(struct soft_mw *mw);
enum soft_problem soft_mw_bind(const struct soft_asker *asker, u32 value, u32 new_value,
			       const struct soft_bind *bind);
enum soft_problem soft_mw_invalidate(struct soft_mw *mw, const struct soft_asker *asker, u32 value);

#endif
