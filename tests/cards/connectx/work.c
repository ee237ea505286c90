// SPDX-License-Identifier: GPL-2.0
/* Between the RoCE engine and a QP's rings: WQEs in, and CQEs, events and counters out. */
#include "connectx.h"
#include "wqe.h"

#define COUNTER(name)	FIELD(query_q_counter_out, name)
#define RMP_NEXT	2

static const struct {
	enum roce_op op;
	bool immediate;
} operations[256] = {
	[WQE_SEND] = { ROCE_SEND },
	[WQE_SEND_IMMEDIATE] = { ROCE_SEND, true },
	[WQE_SEND_INVALIDATE] = { ROCE_SEND },
	[WQE_WRITE] = { ROCE_WRITE },
	[WQE_WRITE_IMMEDIATE] = { ROCE_WRITE, true },
	[WQE_READ] = { ROCE_READ },
	[WQE_COMPARE_SWAP] = { ROCE_COMPARE_SWAP },
	[WQE_FETCH_ADD] = { ROCE_FETCH_ADD },
	[WQE_UMR] = { ROCE_LOCAL },
};

static const struct {
	u8 syndrome;
	struct field sends, receives;
} failures[] = {
	[ROCE_LOCAL_LENGTH] = { 0x01, COUNTER(req_local_length_error),
				COUNTER(resp_local_length_error) },
	[ROCE_BAD_REQUEST] = { 0x02, COUNTER(local_operation_error) },
	[ROCE_LOCAL_PROTECTION] = { 0x04, COUNTER(req_local_protection),
				    COUNTER(resp_local_protection) },
	[ROCE_FLUSHED] = { 0x05, COUNTER(req_cqe_flush_error), COUNTER(resp_cqe_flush_error) },
	[ROCE_BIND_FAILURE] = { 0x06, COUNTER(req_mw_binding) },
	[ROCE_BAD_RESPONSE] = { 0x10, COUNTER(req_bad_response) },
	[ROCE_REMOTE_INVALID] = { 0x12, COUNTER(req_remote_invalid_request) },
	[ROCE_REMOTE_ACCESS] = { 0x13, COUNTER(req_remote_access_errors) },
	[ROCE_REMOTE_FAILURE] = { 0x14, COUNTER(req_remote_operation_errors) },
	[ROCE_RETRIES_EXCEEDED] = { 0x15, COUNTER(req_transport_retries_exceeded) },
	[ROCE_RNR_EXCEEDED] = { 0x16, COUNTER(req_rnr_retries_exceeded) },
};

static const struct {
	struct field counter;
	enum event event;
} events[ROCE_EVENTS] = {
	[ROCE_ESTABLISHED] = { .event = EVENT_ESTABLISHED },
	[ROCE_INVALID_REQUEST] = { COUNTER(resp_remote_invalid_request), EVENT_INVALID_REQUEST },
	[ROCE_ACCESS_VIOLATION] = { COUNTER(resp_remote_access_errors), EVENT_ACCESS_ERROR },
	[ROCE_GOT_WRITE] = { COUNTER(rx_write_requests) },
	[ROCE_GOT_READ] = { COUNTER(rx_read_requests) },
	[ROCE_GOT_ATOMIC] = { COUNTER(rx_atomic_requests) },
	[ROCE_GOT_DUPLICATE] = { COUNTER(duplicate_request) },
	[ROCE_GOT_OUT_OF_ORDER] = { COUNTER(out_of_sequence) },
	[ROCE_GOT_RNR_NAK] = { COUNTER(rnr_nak_retry_err) },
	[ROCE_GOT_SEQUENCE_NAK] = { COUNTER(packet_seq_err) },
	[ROCE_NO_BUFFER] = { COUNTER(out_of_buffer) },
	[ROCE_TIMED_OUT] = { COUNTER(local_ack_timeout_err) },
};

static struct qp *to_qp(struct roce_qp *roce)
{
	return container_of(roce, struct qp, roce);
}

static void count(struct qp *qp, struct field counter)
{
	if (qp->counters)
		set_field(qp->counters->values, counter,
			  get_field(qp->counters->values, counter) + 1);
}

static struct roce_qp *find_qp(struct roce_port *port, u32 qpn)
{
	struct function *fn = container_of(port, struct function, roce);
	struct qp *qp = qpn == 1 ? fn->fw.gsi : object_find(fn, QP, qpn);

	return qp && qp->roce.number == qpn ? &qp->roce : NULL;
}

static bool parse_address(struct qp *qp, struct roce_send *send, const u8 *av)
{
	u32 slot_and_flow = load_be(av + AV_SLOT_AND_FLOW, 4);
	const struct roce_gid *gid;

	send->qkey = load_be(av + AV_QKEY, 4);
	send->qpn = load_be(av + AV_QPN, 3);
	send->path = (struct roce_path){
		.slot = slot_and_flow >> 20,
		.flow_label = slot_and_flow & 0xfffff,
		.priority = av[AV_PRIORITY] >> 1 & 7,
		.traffic_class = av[AV_TRAFFIC_CLASS],
		.hop_limit = av[AV_HOP_LIMIT],
		.udp_port = load_be(av + AV_UDP_PORT, 2),
	};
	memcpy(send->path.mac, av + AV_MAC, ETH_ALEN);
	memcpy(send->path.address, av + AV_ADDRESS, ROCE_GID_SIZE);

	gid = &qp->roce.port->gids[send->path.slot];
	if (av[AV_EXTENDED] & 0x80 && (!gid->valid || path_suits(gid, &send->path)))
		return true;
	violation("port %u: QP %#x has a bad address vector", qp->object.fn->index,
		  qp->object.number);
	return false;
}

/* UCX puts a header inline, and pointers to the payload behind it. */
static bool parse_data(struct roce_send *send, const u8 *from, const u8 *end)
{
	if (from < end && load_be(from, 4) & DATA_INLINE) {
		send->inlined = load_be(from, 4) & ~DATA_INLINE;
		if (send->inlined > end - from - 4)
			return false;
		memcpy(send->data, from + 4, send->inlined);
		from += roundup(4 + send->inlined, SEGMENT);
	}
	parse_sgl(&send->sgl, from, end);
	send->sgl.length += send->inlined;
	return from <= end;
}

static bool parse_send(struct qp *qp, struct roce_send *send, const u8 *wqe, size_t size)
{
	const u8 *from = wqe + SEGMENT;

	send->op = operations[wqe[CONTROL_OPCODE]].op;
	send->has_immediate = operations[wqe[CONTROL_OPCODE]].immediate;
	send->immediate = load_be(wqe + CONTROL_IMMEDIATE, 4);
	send->signaled = wqe[CONTROL_FLAGS] & CONTROL_SIGNALED;
	send->solicited = wqe[CONTROL_FLAGS] & CONTROL_SOLICITED;
	if (send->op == ROCE_NOP)
		return wqe[CONTROL_OPCODE] == WQE_NOP;
	if (send->op == ROCE_LOCAL)
		return memcpy(send->data, wqe, size);
	if (GET(qpc, qp->context, st) == MLX5_QPC_ST_REG_UMR)
		return false;
	send->invalidates = wqe[CONTROL_OPCODE] == WQE_SEND_INVALIDATE;
	send->rkey = send->immediate;

	if (qp->roce.transport == ROCE_UD) {
		if (!parse_address(qp, send, from))
			return false;
		from += AV_SIZE;
	} else if (send->op != ROCE_SEND) {
		send->address = load_be(from, 8);
		send->rkey = load_be(from + 8, 4);
		from += SEGMENT;
	}
	if (send->op >= ROCE_COMPARE_SWAP) {
		send->swap_or_add = load_be(from, 8);
		send->compare = load_be(from + 8, 8);
		from += SEGMENT;
	}
	return parse_data(send, from, wqe + size);
}

/* The tag is the WQE's opcode above its index. */
static bool next_send(struct roce_qp *roce, struct roce_send *send)
{
	struct qp *qp = to_qp(roce);
	u16 index = qp->sq.taken;
	u8 wqe[WQE_MAX] = {};
	size_t size;

	if (index == qp->sq.posted)
		return false;
	size = ring_take_send(&qp->object, &qp->sq, wqe);
	send->tag = wqe[CONTROL_OPCODE] << 16 | index;
	/* A real card works ahead in the queue, and could read a key that is still being made. */
	if (qp->needs_fence && !(wqe[CONTROL_FLAGS] & CONTROL_FENCE))
		violation("port %u: WQE %u of QP %#x follows a registration with no fence",
			  qp->object.fn->index, index, qp->object.number);
	qp->needs_fence = false;
	if (!size || !qp->pd || !parse_send(qp, send, wqe, size))
		send->status = ROCE_BAD_REQUEST;
	return true;
}

static bool next_shared_receive(struct rmp *rmp, struct roce_receive *receive)
{
	u16 waiting = ring_waiting(rmp->object.fn, &rmp->ring);
	u8 wqe[WQE_MAX];

	if (!waiting)
		return false;
	ring_read(rmp->object.fn, &rmp->ring, rmp->head, wqe);
	parse_sgl(&receive->sgl, wqe + SEGMENT, wqe + rmp->ring.stride);
	receive->tag = rmp->head;
	rmp->head = load_be(wqe + RMP_NEXT, 2);
	rmp->ring.taken++;
	if (waiting <= rmp->limit) {
		rmp->limit = 0;
		event_about(&rmp->object, EVENT_SRQ_LIMIT);
	}
	return true;
}

static bool next_receive(struct roce_qp *roce, struct roce_receive *receive)
{
	struct qp *qp = to_qp(roce);
	u8 wqe[WQE_MAX];

	if (qp->rmp)
		return next_shared_receive(qp->rmp, receive);
	if (!ring_waiting(qp->object.fn, &qp->rq))
		return false;
	receive->tag = qp->rq.taken++;
	ring_read(qp->object.fn, &qp->rq, receive->tag, wqe);
	parse_sgl(&receive->sgl, wqe, wqe + qp->rq.stride);
	return true;
}

static void post(struct qp *qp, struct cq *cq, u8 *cqe, u16 index, bool solicited)
{
	store_be(cqe + CQE_USER_INDEX, 3, qp->user_index);
	store_be(cqe + CQE_QUEUE, 3, qp->object.number);
	store_be(cqe + CQE_WQE_INDEX, 2, index);
	cq_post(cq, cqe, solicited);
}

static void complete_send(struct roce_qp *roce, const struct roce_send *send,
			  enum roce_status status)
{
	u8 cqe[CQE_SIZE] = { [CQE_TYPE] = CQE_SENT, [CQE_WQE_OPCODE] = send->tag >> 16 };
	struct qp *qp = to_qp(roce);

	if (status) {
		cqe[CQE_TYPE] = CQE_SEND_FAILED;
		cqe[CQE_SYNDROME] = failures[status].syndrome;
		count(qp, failures[status].sends);
		count(qp, (struct field)COUNTER(req_cqe_error));
	} else {
		store_be(cqe + CQE_LENGTH, 4, send->sgl.length);
	}
	if (status || send->signaled)
		post(qp, qp->send_cq, cqe, send->tag, status);
}

/* Data that is small enough goes in the CQE, over the description of the packet. */
static void describe(const struct qp *qp, u8 *cqe, const struct roce_arrival *arrival)
{
	cqe[CQE_TYPE] = arrival->op == ROCE_WRITE ? CQE_GOT_WRITE :
			arrival->invalidated ? CQE_GOT_SEND_INVALIDATE :
			arrival->has_immediate ? CQE_GOT_SEND_IMMEDIATE : CQE_GOT_SEND;
	cqe[CQE_TYPE] |= arrival->solicited * CQE_SOLICITED;
	store_be(cqe + CQE_LENGTH, 4, arrival->length);
	if (arrival->has_immediate)
		store_be(cqe + CQE_IMMEDIATE, 4, arrival->immediate);
	else if (arrival->invalidated)
		store_be(cqe + CQE_IMMEDIATE, 4, arrival->rkey);
	else if (qp->roce.number == 1)
		store_be(cqe + CQE_IMMEDIATE, 4, ROCE_PKEY);

	if (arrival->data) {
		cqe[CQE_TYPE] |= CQE_HAS_DATA;
		memcpy(cqe, arrival->data, arrival->length);
		return;
	}
	if (qp->roce.transport == ROCE_UD)
		cqe[CQE_HEADER_TYPE] = HEADER_GRH | (arrival->v1 ? HEADER_V1 :
						     arrival->ipv6 ? HEADER_IPV6 : HEADER_IPV4);
	store_be(cqe + CQE_SOURCE_QPN, 3, arrival->source_qpn);
	cqe[CQE_HAS_VLAN] = arrival->tagged;
	store_be(cqe + CQE_TCI, 2, arrival->tci);
}

static void complete_receive(struct roce_qp *roce, const struct roce_receive *receive,
			     const struct roce_arrival *arrival)
{
	struct qp *qp = to_qp(roce);
	u8 cqe[CQE_SIZE] = {};

	if (arrival->status) {
		cqe[CQE_TYPE] = CQE_RECEIVE_FAILED;
		cqe[CQE_SYNDROME] = failures[arrival->status].syndrome;
		count(qp, failures[arrival->status].receives);
		count(qp, (struct field)COUNTER(resp_cqe_error));
	} else {
		describe(qp, cqe, arrival);
	}
	post(qp, qp->receive_cq, cqe, receive->tag, arrival->status || arrival->solicited);
}

/* The buffers of a shared queue are in that queue's PD; a read's are in the QP's. */
static bool use_key(struct roce_qp *roce, struct roce_sge range, enum roce_access access,
		    void *data, bool store)
{
	struct qp *qp = to_qp(roce);
	bool shared = qp->rmp && access == ROCE_MAY_RECEIVE;

	return qp->pd && mkey_use(shared ? qp->rmp->pd : qp->pd, range, access, data, store);
}

static enum roce_status run_local(struct roce_qp *roce, const struct roce_send *send)
{
	return umr_run(to_qp(roce), send->data);
}

static bool invalidate(struct roce_qp *roce, u32 rkey)
{
	return mkey_invalidate(to_qp(roce)->pd, rkey);
}

static void event(struct roce_qp *roce, enum roce_event type)
{
	struct qp *qp = to_qp(roce);

	count(qp, events[type].counter);
	if (events[type].event)
		event_about(&qp->object, events[type].event);
	if (type == ROCE_ENTERED_ERROR && qp->rmp)
		event_about(&qp->object, EVENT_LAST_WQE);
}

const struct roce_ops connectx_roce_ops = {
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
