/* SPDX-License-Identifier: GPL-2.0 */
/* What a QP does with a key of any kind. All with bottom halves off. */
#ifndef _KEEL_SOFT_ACCESS_H
#define _KEEL_SOFT_ACCESS_H

#include "key.h"

/* @range has the key in its lkey, also if it is a remote one. */
enum soft_problem soft_span_open(const struct soft_asker *asker, const struct keel_sge *range,
				 struct soft_span *span);
void soft_span_close(struct soft_span *span);

/*
 * These return false after telling the QP's owner why. They wait for the copies that are under
 * way with the key, so the caller must have no cursor open.
 */
bool soft_invalidate_local(const struct keel_qp *qp, u32 key);
bool soft_invalidate_remote(const struct keel_qp *qp, u32 key);

#endif
