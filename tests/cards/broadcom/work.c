// SPDX-License-Identifier: GPL-2.0
/*
 * Between the RoCE engine and a QP's rings: requests in, and CQEs, events and counters out.
 * The card flushes nothing. It writes a terminal CQE, and the rest is up to software.
 */
#include "broadcom.h"

#define NO_INDEX	0xffff

enum { CQE_SEND = 0x00, CQE_RC = 0x02, CQE_UD = 0x04, CQE_TERMINAL = 0x1c };
enum { CQE_SRQ = 1, CQE_IMMEDIATE = 2, CQE_INVALIDATED = 4, CQE_WRITE = 8, CQE_VLAN = 0x40 };
enum { REASON_OPCODE = 4, REASON_BAD_KEY = 6, REASON_MEMORY = 0x12, REASON_CQ = 0x18 };

#define ERRORS(name)	offsetof(struct roce_firmware, errors.name)
#define REQUESTS(name)	offsetof(struct roce_firmware, requests.name)

static const struct {
	u8 send, receive;
	size_t send_counter;
} failures[] = {
	[ROCE_FLUSHED] = { 0xb, 7 },
	[ROCE_BAD_RESPONSE] = { 1, 0, ERRORS(bad_resp_err) },
	[ROCE_LOCAL_LENGTH] = { 2, 2 },
	[ROCE_BAD_REQUEST] = { 3, 4, ERRORS(local_qp_op_err) },
	[ROCE_LOCAL_PROTECTION] = { 4, 3, ERRORS(local_protection_err) },
	[ROCE_BIND_FAILURE] = { 5, 0, ERRORS(mem_mgmt_op_err) },
	[ROCE_REMOTE_INVALID] = { 6, 0, ERRORS(remote_invalid_req_err) },
	[ROCE_REMOTE_ACCESS] = { 7, 0, ERRORS(remote_access_err) },
	[ROCE_REMOTE_FAILURE] = { 8, 0, ERRORS(remote_op_err) },
	[ROCE_RNR_EXCEEDED] = { 9 },
	[ROCE_RETRIES_EXCEEDED] = { 0xa, 0, ERRORS(max_retry_exceeded) },
};

static const struct {
	size_t counter;
	u8 reason;
} events[ROCE_EVENTS] = {
	[ROCE_INVALID_REQUEST] = { ERRORS(res_opcode_err), REASON_OPCODE },
	[ROCE_ACCESS_VIOLATION] = { ERRORS(res_rx_invalid_rkey), REASON_BAD_KEY },
	[ROCE_GOT_WRITE] = { REQUESTS(rx_write_req_pkts) },
	[ROCE_GOT_READ] = { REQUESTS(rx_read_req_pkts) },
	[ROCE_GOT_ATOMIC] = { REQUESTS(rx_atomic_req_pkts) },
	[ROCE_GOT_DUPLICATE] = { ERRORS(dup_req) },
	[ROCE_GOT_OUT_OF_ORDER] = { ERRORS(res_oos_drop_count) },
	[ROCE_GOT_RNR_NAK] = { ERRORS(rnr_naks_rcvd) },
	[ROCE_GOT_SEQUENCE_NAK] = { ERRORS(seq_err_naks_rcvd) },
	[ROCE_NO_BUFFER] = { REQUESTS(rx_out_of_buffer_pkts) },
	[ROCE_TIMED_OUT] = { ERRORS(to_retransmits) },
};

static struct qp *to_qp(struct roce_qp *roce)
{
	return container_of(roce, struct qp, roce);
}

static void count(struct qp *qp, size_t counter)
{
	if (counter)
		++*(u64 *)((void *)&qp->object.fn->fw.roce + counter);
}

static struct roce_qp *find_qp(struct roce_port *port, u32 qpn)
{
	struct qp *qp = object_find(container_of(port, struct function, roce), QP, qpn);

	return qp ? &qp->roce : NULL;
}

static void start_sends(struct object *object)
{
	struct qp *qp = container_of(object, struct qp, object);

	qp->visible = qp->sq.produced;
	roce_doorbell(&qp->roce);
}

void qp_doorbell(struct qp *qp, u32 index)
{
	unsigned int port = qp->object.fn->index;

	if (qp->roce.state == ROCE_ERROR)
		return;
	if (qp->roce.state != ROCE_RTS)
		return violation("port %u: a send for QP %#x before RTS", port, qp->object.id);
	if (!ring_posted(&qp->object, &qp->sq, index))
		return;
	if (qp->sq.produced - qp->finished > qp->sq.entries - SQ_SPARE)
		violation("port %u: QP %#x uses its spare entries", port, qp->object.id);
	if (!qp->object.late)
		object_defer(&qp->object, start_sends);
}

static void fail_for_cq(struct object *object)
{
	struct qp *qp = container_of(object, struct qp, object);

	if (qp->roce.state == ROCE_ERROR || qp->roce.state == ROCE_RESET)
		return;
	qp_report_error(qp, REASON_CQ);
	roce_set_state(&qp->roce, ROCE_ERROR);
}

/* A QP that has lost a completion cannot go on. */
static void complete(struct qp *qp, struct cq *cq, void *entry, bool solicited)
{
	if (!cq_post(cq, entry, solicited))
		object_defer(&qp->object, fail_for_cq);
}

/* A send's CQE has the index after its WQE, and stands for all before it too. */
static void post_send_cqe(struct qp *qp, u64 count, enum roce_status status)
{
	qp->owes_completion = false;
	complete(qp, qp->send_cq, &(struct cq_req){
		.qp_handle = qp->made.qp_handle,
		.sq_cons_idx = (count - 1) % qp->sq.entries + 1,
		.cqe_type_toggle = CQE_SEND,
		.status = failures[status].send,
	}, status);
}

static bool next_send(struct roce_qp *roce, struct roce_send *send)
{
	struct qp *qp = to_qp(roce);

	if (roce->state != ROCE_RTS || qp->sq.consumed == qp->visible ||
	    is_cut_off(qp->object.fn)) {
		if (qp->owes_completion)
			post_send_cqe(qp, qp->finished, ROCE_OK);
		return false;
	}
	wqe_take_send(qp, send);
	return true;
}

static enum roce_status run_local(struct roce_qp *roce, const struct roce_send *send)
{
	return wqe_run_local(to_qp(roce), send);
}

static bool invalidate(struct roce_qp *roce, u32 rkey)
{
	return mr_invalidate(to_qp(roce), rkey, true);
}

/* Datagrams that were posted together share one CQE. */
static void complete_send(struct roce_qp *roce, const struct roce_send *send,
			  enum roce_status status)
{
	struct qp *qp = to_qp(roce);

	if (status == ROCE_FLUSHED)
		return;
	if (status) {
		if (qp->owes_completion)
			post_send_cqe(qp, qp->finished, ROCE_OK);
		post_send_cqe(qp, qp->finished + 1, status);
		count(qp, failures[status].send_counter);
		return roce_set_state(roce, ROCE_ERROR);
	}
	qp->finished++;
	if (roce->transport == ROCE_UD)
		qp->owes_completion |= send->signaled;
	else if (send->signaled)
		post_send_cqe(qp, qp->finished, ROCE_OK);
}

static bool next_receive(struct roce_qp *roce, struct roce_receive *receive)
{
	struct qp *qp = to_qp(roce);
	struct ring *ring = qp->srq ? &qp->srq->ring : &qp->rq;

	if (roce->state == ROCE_ERROR || ring->consumed == ring->produced)
		return false;
	wqe_take_receive(qp, ring, receive);
	if (qp->srq)
		srq_took(qp->srq);
	return true;
}

static void post_datagram_cqe(struct qp *qp, u32 tag, u16 flags, const struct roce_arrival *arrival)
{
	enum network network = arrival->ipv6 ? NETWORK_IPV6 : NETWORK_IPV4;
	struct cq_res_ud cqe = {
		.length = arrival->length,
		.cfa_metadata = arrival->tci,
		.imm_data = arrival->immediate,
		.qp_handle = qp->made.qp_handle,
		.src_qp_low = arrival->source_qpn,
		.cqe_type_toggle = CQE_UD,
		.status = failures[arrival->status].receive,
		.flags = flags | (arrival->v1 ? NETWORK_V1 : network) << 4 |
			 arrival->tagged * CQE_VLAN,
		.src_qp_high_srq_or_rq_wr_id = arrival->source_qpn >> 16 << 24 | tag,
	};

	memcpy(cqe.src_mac, qp->object.fn->source_mac, ETH_ALEN);
	complete(qp, qp->receive_cq, &cqe, arrival->status || arrival->solicited);
}

static void complete_receive(struct roce_qp *roce, const struct roce_receive *receive,
			     const struct roce_arrival *arrival)
{
	struct qp *qp = to_qp(roce);
	u16 flags = (qp->srq ? CQE_SRQ : 0) | arrival->has_immediate * CQE_IMMEDIATE;

	/* Software cannot know that a QP had taken a shared receive. */
	if (arrival->status == ROCE_FLUSHED && !qp->srq)
		return;
	if (roce->transport == ROCE_UD)
		return post_datagram_cqe(qp, receive->tag, flags, arrival);
	complete(qp, qp->receive_cq, &(struct cq_res_rc){
		.length = arrival->length,
		.imm_data_or_inv_r_key = arrival->invalidated ? arrival->rkey : arrival->immediate,
		.qp_handle = qp->made.qp_handle,
		.cqe_type_toggle = CQE_RC,
		.status = failures[arrival->status].receive,
		.flags = flags | (arrival->op == ROCE_WRITE ? CQE_WRITE : 0) |
			 arrival->invalidated * CQE_INVALIDATED,
		.srq_or_rq_wr_id = receive->tag,
	}, arrival->status || arrival->solicited);
}

/* The buffers of a shared queue are in that queue's PD; a read's are in the QP's. */
static bool use_key(struct roce_qp *roce, struct roce_sge range, enum roce_access access,
		    void *data, bool store)
{
	struct qp *qp = to_qp(roce);
	bool shared = qp->srq && access == ROCE_MAY_RECEIVE;

	return !is_cut_off(qp->object.fn) &&
	       mr_use(qp, shared ? qp->srq->pd : qp->made.pd_id, range, access, data, store);
}

static void terminate(struct qp *qp, struct cq *cq)
{
	cq_post(cq, &(struct cq_terminal){
		.qp_handle = qp->made.qp_handle,
		.sq_cons_idx = cq == qp->send_cq ? qp->finished % qp->sq.entries : NO_INDEX,
		.rq_cons_idx = cq == qp->receive_cq && !qp->srq ? qp->rq.consumed % qp->rq.entries :
								  NO_INDEX,
		.cqe_type_toggle = CQE_TERMINAL,
	}, true);
}

static void event(struct roce_qp *roce, enum roce_event type)
{
	struct qp *qp = to_qp(roce);

	count(qp, events[type].counter);
	if (events[type].reason)
		qp_report_error(qp, events[type].reason);
	if (type == ROCE_GOT_READ || type == ROCE_GOT_ATOMIC)
		qp_use_read_queue(qp, qp->made.irrq_addr, qp->context.max_dest_rd_atomic);
	if (type != ROCE_ENTERED_ERROR)
		return;
	terminate(qp, qp->send_cq);
	if (qp->receive_cq != qp->send_cq)
		terminate(qp, qp->receive_cq);
	if (qp->srq)
		qp_report_error(qp, 0);
}

/* As if the card had found a fault of its own. */
void qp_break(struct qp *qp)
{
	qp_report_error(qp, REASON_MEMORY);
	roce_set_state(&qp->roce, ROCE_ERROR);
}

const struct roce_ops broadcom_roce_ops = {
	.find_qp = find_qp,
	.transmit = port_send_roce,
	.next_send = next_send,
	.next_receive = next_receive,
	.complete_send = complete_send,
	.complete_receive = complete_receive,
	.use_key = use_key,
	.run_local = run_local,
	.invalidate = invalidate,
	.event = event,
};
