/* SPDX-License-Identifier: GPL-2.0 */
/* What a QP does with a key of any kind. All with bottom halves off. */
#ifndef _KEEL_SOFT_ACCESS_H
#define _KEEL_SOFT_ACCESS_H

#include "key.h"

/* @range has the key in its lkey, also if it is a remote one. */
enum soft_problem soft_span_open(const struct soft_asker *asker, const struct keel_sge *range,
				 struct soft_span *span);
void soft_span_close(struct soft_span *span);

/* The IB_UVERBS_ACCESS_FLUSH_* that a FLUSH needs, or 0 if there is no such FLUSH. */
static inline u32 soft_flush_access(u8 placement, u8 selectivity)
{
	if (placement & ~(IB_FLUSH_GLOBAL | IB_FLUSH_PERSISTENT) || selectivity > IB_FLUSH_MR)
		return 0;
	return (placement & IB_FLUSH_GLOBAL ? IB_UVERBS_ACCESS_FLUSH_GLOBAL : 0) |
	       (placement & IB_FLUSH_PERSISTENT ? IB_UVERBS_ACCESS_FLUSH_PERSISTENT : 0);
}

/* False after telling the QP's owner why. */
bool soft_flush(const struct keel_qp *qp, u32 access, const struct keel_sge *range,
		bool whole_region);

/*
 * These return false after telling the QP's owner why. They wait for the copies that are under
 * way with the key, so the caller must have no cursor open.
 */
bool soft_invalidate_local(const struct keel_qp *qp, u32 key);
bool soft_invalidate_remote(const struct keel_qp *qp, u32 key);

#endif
