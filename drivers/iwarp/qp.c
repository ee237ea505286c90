// SPDX-License-Identifier: GPL-2.0
/* A QP's creation, changes of state, doorbell, flushing and destruction. */

#include <linux/sched/mm.h>

#include "cq.h"
#include "rq.h"
#include "sq.h"
#include "stream.h"

#define FLUSH_BUDGET	1024
#define SLOWEST_RECHECK	HZ

/* The stream finds that it has lost its QP, and ends. */
void iwarp_qp_unlink(struct iwarp_qp *qp)
{
	lockdep_assert_held(&qp->lock);
	if (!qp->stream)
		return;
	RCU_INIT_POINTER(qp->stream->qp, NULL);
	iwarp_stream_kick(qp->stream);
	qp->stream = NULL;
}

/*
 * Moves the QP to ERROR. The queues are flushed later, so the caller can go on using its
 * request.
 */
void iwarp_qp_fail(struct iwarp_qp *qp)
{
	WRITE_ONCE(qp->base.attr.state, KEEL_QP_ERROR);
	iwarp_qp_unlink(qp);
	mod_delayed_work(iwarp_io_workqueue, &qp->flusher, 0);
}

/* A QP that has lost a completion cannot go on. */
void iwarp_qp_complete(struct iwarp_qp *qp, struct keel_cq *cq, const struct keel_wc *wc,
		       bool solicited)
{
	if (likely(iwarp_cq_push(cq, wc, solicited)) || qp->base.attr.state == KEEL_QP_ERROR)
		return;
	iwarp_qp_fail(qp);
	keel_object_event(&qp->base.obj, KEEL_EVENT_QP_FATAL);
}

/*
 * A process posts receives without a doorbell. So for as long as its QP is in ERROR, the flusher
 * polls the ring, less often the longer it finds nothing. Every post of a kernel client rings.
 */
static void flush(struct iwarp_qp *qp)
{
	u32 flushed = iwarp_sq_flush(qp, FLUSH_BUDGET) + iwarp_rq_flush(qp, FLUSH_BUDGET);

	qp->rq.recheck = flushed ? 1 : clamp(qp->rq.recheck * 2, 1, SLOWEST_RECHECK);
	if (flushed || qp->rq.posted.ring.shared)
		mod_delayed_work(iwarp_io_workqueue, &qp->flusher, qp->rq.recheck);
}

static void iwarp_qp_flush_work(struct work_struct *work)
{
	struct iwarp_qp *qp = container_of(work, struct iwarp_qp, flusher.work);

	guard(spinlock_bh)(&qp->lock);
	if (qp->base.attr.state == KEEL_QP_ERROR)
		flush(qp);
}

static u32 inbound_slots(u32 ird)
{
	return roundup_pow_of_two(max(ird, 1));
}

struct iwarp_inbound_read *iwarp_inbound_alloc(u32 ird)
{
	return kmalloc_array(inbound_slots(ird), sizeof(struct iwarp_inbound_read),
			     GFP_KERNEL_ACCOUNT);
}

/* Exchanges @answers for those of an earlier connection, if there was one. */
void iwarp_qp_start(struct iwarp_qp *qp, u32 ord, u32 ird, struct iwarp_inbound_read **inbound)
{
	struct iwarp_inbound_read *old = qp->inbound.ring;

	qp->inbound = (struct iwarp_inbound){ *inbound, inbound_slots(ird) - 1 };
	*inbound = old;
	qp->message = (struct iwarp_message){};
	qp->base.attr.max_rd_atomic = ord;
	qp->base.attr.max_dest_rd_atomic = ird;
	qp->base.attr.port = KEEL_PORT_NUMBER;
	WRITE_ONCE(qp->base.attr.state, KEEL_QP_RTS);
}

/*
 * Sending takes the socket's lock, which sleeps, and a kernel client may post from any context.
 * So its posts leave the doorbell to this work item. TCP charges its memory to a cgroup with
 * GFP_KERNEL, and that must not start I/O which might be queued behind us.
 */
static void iwarp_qp_doorbell_work(struct work_struct *work)
{
	unsigned int flags = memalloc_noio_save();

	iwarp_doorbell(&container_of(work, struct iwarp_qp, doorbell)->base);
	memalloc_noio_restore(flags);
}

static void free_queues(struct iwarp_qp *qp)
{
	iwarp_rq_exit(qp);
	iwarp_sq_exit(qp);
	kfree(qp->inbound.ring);
}

int iwarp_create_qp(struct keel_qp *base, struct keel_udata *udata)
{
	struct siw_uresp_create_qp *reply = keel_udata_reply(udata, sizeof(*reply));
	struct iwarp_qp *qp = to_iwarp_qp(base);
	const struct iwarp_ring *receives = &qp->rq.posted.ring;
	int err = PTR_ERR_OR_ZERO(reply) ?: iwarp_sq_init(qp) ?: iwarp_rq_init(qp);

	if (err) {
		free_queues(qp);
		return err;
	}
	spin_lock_init(&qp->lock);
	INIT_DELAYED_WORK(&qp->flusher, iwarp_qp_flush_work);
	INIT_WORK(&qp->doorbell, iwarp_qp_doorbell_work);
	if (reply)
		*reply = (struct siw_uresp_create_qp){
			.qp_id		= base->obj.id,
			.num_sqe	= qp->sq.ring.size,
			.num_rqe	= receives->size,
			.sq_key		= qp->sq.ring.shared->offset,
			.rq_key		= receives->shared ? receives->shared->offset : 0,
		};
	return 0;
}

/* SQD is how a program disconnects. There is no way back from that but by RESET. */
int iwarp_modify_qp(struct keel_qp *base, const struct keel_qp_attr *attr, u32 mask,
		    struct keel_udata *udata)
{
	struct iwarp_qp *qp = to_iwarp_qp(base);
	struct keel_qp_attr new = *attr;

	guard(spinlock_bh)(&qp->lock);
	if (!(mask & KEEL_QP_STATE) || attr->state == KEEL_QP_RTS ||
	    (base->attr.state >= KEEL_QP_RTS && attr->state != KEEL_QP_RESET)) {
		/* The stream has set these, perhaps since the core looked. */
		new.state = base->attr.state;
		new.max_rd_atomic = base->attr.max_rd_atomic;
		new.max_dest_rd_atomic = base->attr.max_dest_rd_atomic;
	}
	base->attr = new;
	if (!(mask & KEEL_QP_STATE))
		return 0;

	if (attr->state == KEEL_QP_RESET) {
		iwarp_qp_unlink(qp);
		iwarp_sq_reset(qp);
		iwarp_rq_reset(qp);
	} else if (attr->state > KEEL_QP_RTS) {
		iwarp_qp_fail(qp);
		flush(qp);
	}
	return 0;
}

void iwarp_describe_qp(struct keel_object *obj, struct keel_description *out)
{
	struct iwarp_qp *qp = container_of(obj, struct iwarp_qp, base.obj);
	const struct tcp_sock *tp;

	guard(spinlock_bh)(&qp->lock);
	if (qp->base.attr.state != KEEL_QP_RTS)
		return;
	keel_describe(out, "mpa_revision", NULL, qp->stream->mpa.revision);
	keel_describe(out, "crc", qp->stream->mpa.wants_crc ? "on" : "off", 0);
	keel_describe(out, "ord", NULL, qp->base.attr.max_rd_atomic);
	keel_describe(out, "ird", NULL, qp->base.attr.max_dest_rd_atomic);

	/* The socket outlives the link to the QP. TCP keeps its round trip in eighths. */
	tp = tcp_sk(qp->stream->sock->sk);
	keel_describe(out, "rtt_us", NULL, READ_ONCE(tp->srtt_us) >> 3);
	keel_describe(out, "cwnd", NULL, READ_ONCE(tp->snd_cwnd));
	keel_describe(out, "retrans", NULL, READ_ONCE(tp->total_retrans));
}

void iwarp_destroy_qp(struct keel_qp *base)
{
	struct iwarp_qp *qp = to_iwarp_qp(base);

	/* First, since a doorbell that found the QP in RESET would record a refusal. */
	cancel_work_sync(&qp->doorbell);
	/* A stream that has found the QP gets no further than its lock after this. */
	scoped_guard(spinlock_bh, &qp->lock) {
		base->attr.state = KEEL_QP_RESET;
		iwarp_qp_unlink(qp);
	}
	cancel_delayed_work_sync(&qp->flusher);
	if (keel_object_is_kernel(&base->obj))
		soft_qp_purge_completions(base);
	free_queues(qp);
}

int iwarp_doorbell(struct keel_qp *base)
{
	struct iwarp_qp *qp = to_iwarp_qp(base);
	struct iwarp_stream *stream;

	scoped_guard(spinlock_bh, &qp->lock) {
		if (base->attr.state == KEEL_QP_ERROR)
			flush(qp);
		stream = qp->stream;
		/* The caller is told that the post failed, so the request must not go out later. */
		if (unlikely(!stream && base->attr.state < KEEL_QP_RTS)) {
			iwarp_sq_reset(qp);
			return keel_refuse(-ENOTCONN, "QP %u is not connected", base->obj.id);
		}
		if (base->attr.state != KEEL_QP_RTS || !keel_gate_enter(&stream->gate))
			return 0;
	}
	iwarp_transmit(stream);
	keel_gate_leave(&stream->gate);
	return 0;
}

static int refuse_post(const struct keel_qp *qp, const char *what)
{
	return keel_refuse(-EINVAL, "QP %u cannot take %s in %s", qp->obj.id, what,
			   keel_qp_state_name(READ_ONCE(qp->attr.state)));
}

int iwarp_post_send(struct keel_qp *base, const struct keel_send_wr *wr,
		    const struct keel_send_wr **bad_wr)
{
	struct iwarp_qp *qp = to_iwarp_qp(base);
	int err;

	if (unlikely(READ_ONCE(base->attr.state) < KEEL_QP_RTS)) {
		*bad_wr = wr;
		return refuse_post(base, "a send request");
	}
	err = soft_post_send(qp->sq.queue, base, IWARP_KERNEL_OPCODES, wr, bad_wr);
	queue_work(iwarp_io_workqueue, &qp->doorbell);
	return err;
}

int iwarp_post_recv(struct keel_qp *base, const struct keel_recv_wr *wr,
		    const struct keel_recv_wr **bad_wr)
{
	struct iwarp_qp *qp = to_iwarp_qp(base);
	int err;

	if (unlikely(READ_ONCE(base->attr.state) == KEEL_QP_RESET)) {
		*bad_wr = wr;
		return refuse_post(base, "a receive");
	}
	err = soft_post_recv(qp->rq.posted.queue, wr, bad_wr);
	/* If the QP fails only after this test, the flusher that it starts finds the receives. */
	if (unlikely(READ_ONCE(base->attr.state) == KEEL_QP_ERROR))
		queue_work(iwarp_io_workqueue, &qp->doorbell);
	return err;
}

/* A request moves from its queue to its CQ under the QP's lock, so it cannot slip through. */
bool iwarp_has_requests(struct keel_qp *base)
{
	struct iwarp_qp *qp = to_iwarp_qp(base);
	const struct soft_queue *receives = qp->rq.posted.queue;

	guard(spinlock_bh)(&qp->lock);
	return soft_queue_count(qp->sq.queue) || qp->rq.has_request ||
	       (receives && soft_queue_count(receives)) || soft_qp_has_completions(base);
}
