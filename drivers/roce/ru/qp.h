/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A reliable unconnected QP.
 *
 * As an initiator it has a flow (flow.c) for each peer that it is sending to, and
 * as a target a context (target.c) for each flow that is sending to it. Both are
 * made by the first packet and forgotten when idle, with no exchange for either.
 *
 * One lock guards all of it. It is taken under RCU and with bottom halves off.
 * No QP calls another: even within a device they exchange frames.
 */
#ifndef _KEEL_RU_QP_H
#define _KEEL_RU_QP_H

#include <linux/memcontrol.h>
#include <linux/rhashtable-types.h>
#include <linux/sched/mm.h>

#include "link.h"
#include "roce/qp.h"

/*
 * A target that forgot a context too soon would take a repeated packet for a new
 * one. So it remembers for longer than a flow can stay idle or wait for its turn, and
 * then keep trying.
 */
#define RU_FLOW_IDLE	(2 * HZ)
#define RU_PATIENCE	(10 * HZ)
#define RU_CONTEXT_IDLE	(30 * HZ)

#define RU_GFP		(GFP_ATOMIC | __GFP_ACCOUNT | __GFP_NOWARN)

struct ru_qp {
	struct keel_qp base;
	struct roce_device *dev;
	struct ru_job *job;
	struct mem_cgroup *memcg;	/* its maker's, which pays for what traffic allocates */
	struct work_struct work;
	struct timer_list timer;	/* queues the work */

	spinlock_t lock;		/* base.attr, and the rest */

	struct roce_ring send_ring;
	void *ops;			/* copies of the requests under way */
	struct list_head free_ops;

	struct roce_ring recv_ring;
	struct list_head spares;	/* messages that were abandoned, for their receives */
	struct ru_message *blank;	/* saves most allocations of one */

	struct rhashtable flows;	/* by peer */
	struct list_head busy;		/* those with requests */
	struct list_head ready;		/* those of them that may have a packet to send */
	struct list_head idle;		/* the others, oldest first */
	u32 retransmitted;

	struct rhashtable openings;	/* contexts, by what a SYN says */
	struct xarray contexts;		/* by id */
	u32 next_context;
	struct list_head heard;		/* contexts, by their last packet, oldest first */
};

static inline bool ru_qp_is_running(const struct ru_qp *qp)
{
	return qp->base.attr.state == KEEL_QP_RTS;
}

static inline struct soft_asker ru_qp_asker(const struct ru_qp *qp, u32 access)
{
	return (struct soft_asker){
		&qp->dev->soft.keys, qp->base.obj.pd, qp->base.obj.id, access, &qp->job->base
	};
}

/* With the lock, in any state but RESET. */

static inline void ru_qp_defer(struct ru_qp *qp)
{
	queue_work(roce_workqueue, &qp->work);
}

static inline void ru_qp_wake_at(struct ru_qp *qp, unsigned long time)
{
	/* The timer is shared: whoever is woken too early asks again. */
	if (!timer_pending(&qp->timer) || time_before(time, READ_ONCE(qp->timer.expires)))
		timer_reduce(&qp->timer, time);
}

void ru_qp_complete(struct ru_qp *qp, struct keel_cq *cq, struct ib_uverbs_wc *wc);
void *ru_qp_alloc(struct ru_qp *qp, size_t size);

/* Tells the QP's owner why a completion or an event reports an error. */
#define ru_qp_explain(qp, err, fmt, ...)						\
({											\
	const struct ru_qp *__qp = (qp);						\
											\
	keel_record_refusal(&__qp->base.obj.owner, err, "QP %u of job %u: " fmt,	\
			    __qp->base.config.ru.qpn, __qp->job->base.attr.id, ##__VA_ARGS__); \
})

int ru_create_qp(struct keel_qp *qp, struct keel_udata *udata);
int ru_modify_qp(struct keel_qp *qp, const struct keel_qp_attr *attr);
void ru_describe_qp(struct keel_qp *qp, struct keel_description *out);
void ru_destroy_qp(struct keel_qp *qp);
int ru_doorbell(struct keel_qp *qp);
void ru_qp_revoke(struct ru_qp *qp);

#endif
