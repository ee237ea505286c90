/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The CQs of kernel clients. A provider makes its CQ objects large enough for this structure, and
 * passes each for which keel_object_is_kernel() is true to these functions.
 */
#ifndef _KEEL_SOFT_CQ_H
#define _KEEL_SOFT_CQ_H

#include "queue.h"

/* Which completion is to notify a CQ's owner. Each includes those before it. */
enum soft_arming { SOFT_UNARMED, SOFT_ARMED_SOLICITED, SOFT_ARMED };

struct soft_cq {
	struct keel_cq base;
	struct soft_queue *queue;	/* of struct keel_wc; its lock guards both ends */
	enum soft_arming arming;	/* under that lock too */
	bool overran;
};

static inline void soft_arm(enum soft_arming *arming, bool solicited_only)
{
	if (*arming != SOFT_ARMED)
		*arming = solicited_only ? SOFT_ARMED_SOLICITED : SOFT_ARMED;
}

/* Whether a new completion is to notify the owner, which is then no longer armed. */
static inline bool soft_disarm(enum soft_arming *arming, const struct keel_wc *wc, bool solicited)
{
	if (*arming < (solicited || wc->status ? SOFT_ARMED_SOLICITED : SOFT_ARMED))
		return false;
	*arming = SOFT_UNARMED;
	return true;
}

int soft_cq_create(struct keel_cq *cq);
void soft_cq_destroy(struct keel_cq *cq);

/* From any context. */
bool soft_cq_push(struct keel_cq *cq, const struct keel_wc *wc, bool solicited);
int soft_cq_poll(struct keel_cq *cq, int count, struct keel_wc *wc);
void soft_cq_arm(struct keel_cq *cq, bool solicited_only);
u32 soft_cq_count(struct keel_cq *cq);

/* For the completions of a kernel QP, in both its CQs. */
bool soft_qp_has_completions(const struct keel_qp *qp);
void soft_qp_purge_completions(const struct keel_qp *qp);

#endif
