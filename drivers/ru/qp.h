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
#include <linux/timer.h>

#include "frame.h"
#include "roce/base/hold.h"
#include "roce/base/ring.h"
#include "roce/base/work.h"

/*
 * A target that forgot a context too soon would take a repeated packet for a new one. So it
 * remembers for longer than a flow can stay idle, then wait for its turn, and then keep trying.
 *
 * A flow keeps trying for as long as TCP would, up to RU_MAX_PATIENCE. To remember every
 * context for that long would fill the table, so a flow says when it has ended. From then on
 * RU_CONTEXT_IDLE is enough, as it is for the flows of 0.1.0, which have only RU_MIN_PATIENCE.
 */
#define RU_FLOW_IDLE		(2 * HZ)
#define RU_KEEP_ALIVE		(10 * HZ)
#define RU_MIN_PATIENCE		(10UL * HZ)
#define RU_MAX_PATIENCE		(925UL * HZ)
#define RU_CONTEXT_IDLE		(30 * HZ)

enum ru_retention { RU_BRIEF, RU_LONG, RU_RETENTIONS };

#define RU_GFP		(GFP_ATOMIC | __GFP_ACCOUNT | __GFP_NOWARN)

struct ru_qp {
	struct keel_qp base;
	struct roce_device *dev;
	struct ru_job *job;
	struct work_struct work;	/* also what the two waiters wake */
	struct timer_list timer;	/* queues the work */

	spinlock_t lock;		/* base.attr, and the rest */

	struct roce_ring send_ring;
	void *ops;			/* copies of the requests under way */
	struct list_head free_ops;
	struct keel_waiter waiter;	/* for the pages of its own requests */

	struct roce_ring recv_ring;
	struct list_head abandoned;	/* messages that were abandoned, for their receives */
	struct ru_message *cached_message;	/* saves most allocations of one */

	struct rhashtable flows;	/* by peer */
	struct list_head busy;		/* those with requests */
	struct list_head ready;		/* those of them that may have a packet to send */
	struct list_head idle;		/* the others, oldest first */
	u32 retransmitted;

	struct roce_hold hold;		/* its cgroup pays for all that traffic allocates */
	struct rhashtable by_syn;	/* contexts, by what a SYN says */
	struct xarray contexts;		/* by id */
	u32 next_context;
	unsigned long running_since;	/* it knows nothing of flows from before that */
	struct list_head by_age[RU_RETENTIONS];	/* contexts, by their last packet, oldest first */
};

static inline bool ru_qp_is_running(const struct ru_qp *qp)
{
	return qp->base.attr.state == KEEL_QP_RTS;
}

/* With the lock, in any state but RESET. */

static inline void ru_qp_defer(struct ru_qp *qp)
{
	roce_queue_work(&qp->work);
}

static inline void ru_qp_wake_at(struct ru_qp *qp, unsigned long time)
{
	/* The timer is shared: whoever is woken too early asks again. */
	if (!timer_pending(&qp->timer) || time_before(time, READ_ONCE(qp->timer.expires)))
		timer_reduce(&qp->timer, time);
}

/* For the QP's counter set. The device has counted the packet already. */
static inline void ru_count_arrival(const struct ru_qp *qp, const struct ru_arrival *arrival)
{
	if (soft_sets_exist())
		roce_set_count_received(&qp->base, 1, arrival->size, arrival->marked);
}

void ru_qp_complete(struct ru_qp *qp, struct keel_cq *cq, struct keel_wc *wc);
void *ru_qp_alloc(struct ru_qp *qp, size_t size);

/* Tells the QP's owner why a completion or an event reports an error. */
#define ru_qp_explain(qp, err, fmt, ...)						\
({											\
	const struct ru_qp *__qp = (qp);						\
											\
	keel_record_refusal(&__qp->base.obj.owner, err, "QP %u of job %u: " fmt,	\
			    __qp->base.config.ru.qpn, __qp->job->base.attr.id, ##__VA_ARGS__); \
})

void ru_qp_revoke(struct ru_qp *qp);

#endif
