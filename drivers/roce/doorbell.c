// SPDX-License-Identifier: GPL-2.0
/* What sets the requester going when a process or a kernel client has posted. */

#include <linux/sched/clock.h>

#include "doorbell.h"
#include "requester.h"
#include "sq.h"

static int refuse_early(const struct roce_qp *qp, enum keel_qp_state state)
{
	return keel_refuse(-EINVAL, "QP %u is in %s, and sends only from RTS on", qp->base.obj.id,
			   keel_qp_state_name(state));
}

/* A program that has had a request from its peer since it last posted is probably answering it. */
static bool may_be_streaming(struct roce_qp *qp)
{
	u32 msn = READ_ONCE(qp->rq.msn);
	struct roce_sq *sq = &qp->sq;
	const struct roce_wqe *wqe;

	if (msn != sq->peer_messages) {
		sq->peer_messages = msn;
		return false;
	}
	wqe = roce_sq_has_window(sq) ? roce_sq_peek(qp, sq->next) : NULL;
	return wqe && roce_wqe_is_short(wqe);
}

/* A program whose queue is full can only wait. */
static bool cork_has_room(const struct roce_sq *sq)
{
	u32 posted = roce_wq_posted(&sq->wq);

	return posted - (sq->next - sq->head) < ROCE_CORK_REQUESTS && posted < sq->wq.ring.mask;
}

/* Whether the requests can wait for more. If they cannot, it may set *@start to time them. */
static bool is_corked(struct roce_qp *qp, u64 *start)
{
	struct roce_cork *cork = &qp->sq.cork;
	u64 length;

	if (!may_be_streaming(qp)) {
		roce_cork_end_streak(cork);
		return false;
	}
	if (cork->gathered) {
		cork->gathered++;
		return cork_has_room(&qp->sq);
	}
	*start = local_clock();
	length = roce_cork_try(cork, *start);
	if (length) {
		hrtimer_start(&qp->cork_timer, length, HRTIMER_MODE_REL_PINNED_SOFT);
		*start = 0;
	}
	return length;
}

static void send_posted(struct roce_qp *qp)
{
	if (likely(roce_qp_state(qp) >= KEEL_QP_RTS))
		roce_requester_run(qp);
}

enum hrtimer_restart roce_cork_timer(struct hrtimer *timer)
{
	struct roce_qp *qp = container_of(timer, struct roce_qp, cork_timer);

	guard(rcu)();
	guard(spinlock)(&qp->sq.lock);
	roce_cork_pull(&qp->sq.cork, local_clock());
	send_posted(qp);
	return HRTIMER_NORESTART;
}

/* Before the QP is changed or destroyed, so that a cork or a lane costs the peer no request. */
void roce_send_held_back(struct roce_qp *qp)
{
	scoped_guard(spinlock_bh, &qp->sq.lock) {
		guard(rcu)();
		if (qp->sq.cork.gathered)
			send_posted(qp);
	}
	roce_lane_flush(&qp->sq.lane);
}

static int ring_doorbell(struct roce_qp *qp, u64 *start)
{
	enum keel_qp_state state = roce_qp_state(qp);

	/* The caller is told that the post failed, so the request must not go out later. */
	if (unlikely(state < KEEL_QP_RTS)) {
		roce_sq_reset(qp);
		return refuse_early(qp, state);
	}
	/* A program that drains a QP posts to both queues, and rings for one. */
	if (unlikely(state == KEEL_QP_ERROR))
		roce_qp_defer(qp);

	guard(rcu)();
	if (state != KEEL_QP_RTS || !is_corked(qp, start))
		roce_requester_run(qp);
	return 0;
}

int roce_doorbell(struct keel_qp *base)
{
	struct roce_qp *qp = to_roce_qp(base);
	u64 start = 0;
	int err;

	spin_lock_bh(&qp->sq.lock);
	if (unlikely(roce_sq_must_grow(qp))) {
		spin_unlock_bh(&qp->sq.lock);
		roce_sq_grow(qp);
		spin_lock_bh(&qp->sq.lock);
	}
	err = ring_doorbell(qp, &start);
	spin_unlock_bh(&qp->sq.lock);
	if (start)
		roce_cork_sent_alone(&qp->sq.cork, start, local_clock());
	return err;
}

/* A kernel client chains the requests that it has ready, and so needs no cork. */
int roce_post_send(struct keel_qp *base, const struct keel_send_wr *wr,
		   const struct keel_send_wr **bad_wr)
{
	struct roce_qp *qp = to_roce_qp(base);
	enum keel_qp_state state = roce_qp_state(qp);
	int err;

	if (unlikely(state < KEEL_QP_RTS)) {
		*bad_wr = wr;
		return refuse_early(qp, state);
	}
	err = roce_sq_post(qp, wr, bad_wr);
	if (!soft_can_send_here()) {
		roce_qp_defer(qp);
		return err;
	}

	guard(rcu)();
	guard(spinlock_bh)(&qp->sq.lock);
	send_posted(qp);
	return err;
}
