// SPDX-License-Identifier: GPL-2.0
/* A QP's life: creation, changes of state, flushing and destruction. */

#include "cq.h"
#include "rq.h"
#include "sq.h"
#include "stream.h"

#define FLUSH_BUDGET	1024
#define SLOWEST_RECHECK	HZ

/* The stream finds that it has lost its QP, and ends. */
void iwarp_qp_unlink(struct iwarp_qp *qp)
{
	if (!qp->stream)
		return;
	RCU_INIT_POINTER(qp->stream->qp, NULL);
	iwarp_stream_kick(qp->stream);
	qp->stream = NULL;
}

/* Flushing comes later, so the caller's hold on either queue stays good. */
void iwarp_qp_fail(struct iwarp_qp *qp)
{
	WRITE_ONCE(qp->base.attr.state, KEEL_QP_ERROR);
	iwarp_qp_unlink(qp);
	mod_delayed_work(iwarp_workqueue, &qp->flusher, 0);
}

/* A QP that has lost a completion cannot go on. */
void iwarp_qp_complete(struct iwarp_qp *qp, struct keel_cq *cq, struct siw_cqe *cqe, bool solicited)
{
	cqe->qp_id = qp->base.obj.id;
	if (likely(iwarp_cq_push(cq, cqe, solicited)) || qp->base.attr.state == KEEL_QP_ERROR)
		return;
	iwarp_qp_fail(qp);
	keel_object_event(&qp->base.obj, KEEL_EVENT_QP_FATAL);
}

/* Posting a receive rings no doorbell, so keep looking, less often the longer there is none. */
static void flush(struct iwarp_qp *qp)
{
	u32 flushed = iwarp_sq_flush(qp, FLUSH_BUDGET) + iwarp_rq_flush(qp, FLUSH_BUDGET);

	qp->rq.recheck = flushed ? 1 : clamp(qp->rq.recheck * 2, 1, SLOWEST_RECHECK);
	if (flushed || !qp->base.config.srq)
		mod_delayed_work(iwarp_workqueue, &qp->flusher, qp->rq.recheck);
}

static void flush_later(struct work_struct *work)
{
	struct iwarp_qp *qp = container_of(work, struct iwarp_qp, flusher.work);

	guard(spinlock_bh)(&qp->lock);
	if (qp->base.attr.state == KEEL_QP_ERROR)
		flush(qp);
}

static u32 answer_slots(u32 max_peer_reads)
{
	return roundup_pow_of_two(max(max_peer_reads, 1));
}

struct iwarp_answer *iwarp_answers_alloc(u32 max_peer_reads)
{
	return kmalloc_array(answer_slots(max_peer_reads), sizeof(struct iwarp_answer),
			     GFP_KERNEL_ACCOUNT);
}

/* Exchanges @answers for those of an earlier connection, if there was one. */
void iwarp_qp_start(struct iwarp_qp *qp, u32 max_reads, u32 max_peer_reads,
		    struct iwarp_answer **answers)
{
	struct iwarp_answer *old = qp->answers.ring;

	qp->answers = (struct iwarp_answers){ *answers, answer_slots(max_peer_reads) - 1 };
	*answers = old;
	qp->message = (struct iwarp_message){};
	qp->base.attr.max_reads = max_reads;
	qp->base.attr.max_peer_reads = max_peer_reads;
	qp->base.attr.port = KEEL_PORT_NUMBER;
	WRITE_ONCE(qp->base.attr.state, KEEL_QP_RTS);
}

static void free_queues(struct iwarp_qp *qp)
{
	keel_shared_free(qp->rq.ring.shared);
	keel_shared_free(qp->sq.ring.shared);
	kvfree(qp->sq.wqes);
	kfree(qp->answers.ring);
}

int iwarp_create_qp(struct keel_qp *base, struct keel_udata *udata)
{
	struct siw_uresp_create_qp *reply = keel_udata_reply(udata, sizeof(*reply));
	struct iwarp_qp *qp = to_iwarp_qp(base);
	int err = PTR_ERR_OR_ZERO(reply) ?: iwarp_sq_init(qp) ?: iwarp_rq_init(qp);

	if (err) {
		free_queues(qp);
		return err;
	}
	spin_lock_init(&qp->lock);
	INIT_DELAYED_WORK(&qp->flusher, flush_later);
	*reply = (struct siw_uresp_create_qp){
		.qp_id		= base->obj.id,
		.num_sqe	= qp->sq.ring.size,
		.num_rqe	= qp->rq.ring.size,
		.sq_key		= qp->sq.ring.shared->offset,
		.rq_key		= qp->rq.ring.shared ? qp->rq.ring.shared->offset : 0,
	};
	return 0;
}

/* SQD is how a program disconnects. There is no way back from that but by RESET. */
int iwarp_modify_qp(struct keel_qp *base, const struct keel_qp_attr *attr, u32 mask,
		    struct keel_udata *udata)
{
	struct iwarp_qp *qp = to_iwarp_qp(base);
	struct keel_qp_attr old;

	guard(spinlock_bh)(&qp->lock);
	old = base->attr;
	base->attr = *attr;

	if (!(mask & KEEL_QP_STATE) || attr->state == KEEL_QP_RTS ||
	    (old.state >= KEEL_QP_RTS && attr->state != KEEL_QP_RESET)) {
		/* The stream has set these, perhaps since the core looked. */
		base->attr.state = old.state;
		base->attr.max_reads = old.max_reads;
		base->attr.max_peer_reads = old.max_peer_reads;
	}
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
	keel_describe(out, "mpa_revision", NULL, qp->stream->terms.revision);
	keel_describe(out, "crc", qp->stream->terms.wants_crc ? "on" : "off", 0);
	keel_describe(out, "ord", NULL, qp->base.attr.max_reads);
	keel_describe(out, "ird", NULL, qp->base.attr.max_peer_reads);

	/* The socket outlives the link to the QP. TCP keeps its round trip in eighths. */
	tp = tcp_sk(qp->stream->sock->sk);
	keel_describe(out, "rtt_us", NULL, READ_ONCE(tp->srtt_us) >> 3);
	keel_describe(out, "cwnd", NULL, READ_ONCE(tp->snd_cwnd));
	keel_describe(out, "retrans", NULL, READ_ONCE(tp->total_retrans));
}

void iwarp_destroy_qp(struct keel_qp *base)
{
	struct iwarp_qp *qp = to_iwarp_qp(base);

	/* A stream that has found the QP gets no further than its lock after this. */
	scoped_guard(spinlock_bh, &qp->lock) {
		base->attr.state = KEEL_QP_RESET;
		iwarp_qp_unlink(qp);
	}
	cancel_delayed_work_sync(&qp->flusher);
	free_queues(qp);
}

/* What is posted before the QP is connected waits for that. */
int iwarp_doorbell(struct keel_qp *base)
{
	struct iwarp_qp *qp = to_iwarp_qp(base);
	struct iwarp_stream *stream;

	scoped_guard(spinlock_bh, &qp->lock) {
		if (base->attr.state == KEEL_QP_ERROR)
			flush(qp);
		stream = qp->stream;
		if (base->attr.state != KEEL_QP_RTS || !keel_gate_enter(&stream->gate))
			return 0;
	}
	iwarp_transmit(stream);
	keel_gate_leave(&stream->gate);
	return 0;
}
