// SPDX-License-Identifier: GPL-2.0
/*
 * The initiator: a flow turns the requests for one peer into packets, and repeats
 * just those that are lost. A packet is rebuilt from its request's memory each time.
 */

#include <linux/rhashtable.h>

#include "flow.h"
#include "sq.h"

#define ID_TRIES	64
#define MIN_WINDOW	8U
#define ACK_INTERVAL	16

/* A packet is lost once one that left this many later has been acknowledged. */
#define REORDERING	3

/* The time-out doubles up to a second, but less while the peer only lacks a receive. */
#define TIMEOUT_MS	16
#define MAX_BACKOFF	6
#define NOT_READY_BACKOFF 2

struct peer {
	struct in6_addr address;
	u32 qpn;
	u32 sgid_index;
};

/* What a response says of its flow. So an id need only be unique among those to one address. */
struct name {
	const struct ru_job *job;
	struct in6_addr address;
	unsigned long id;
};

/* In order: first <= base <= next. Each bitmap has bit 0 for the PSN base. */
struct flow {
	struct peer peer;
	struct rhash_head by_peer;
	struct name name;
	struct rhash_head by_name;
	struct ru_qp *qp;
	struct keel_job_address to;	/* as the table had it at the latest request */
	bool closed;
	u16 context;			/* the target's id for it, or 0 until it has answered */
	u16 next_message;

	struct list_head node;		/* in the QP's busy or idle */
	struct list_head turn;		/* in the QP's ready, or empty */
	struct list_head waiting;	/* requests with packets still to send, in order */
	struct list_head sent;		/* the others */
	u32 unmatched;			/* begun, but not known to have found a receive */

	u32 first;
	u32 base;			/* the oldest PSN that is pending */
	u32 next;
	u64 pending;
	u64 lost;			/* those of them to send again */
	u64 repeated;			/* those that have been */
	u32 window;			/* bounds next - base; halves at a loss, and grows back */
	u32 recovery;			/* losses before this PSN are of the same event */

	unsigned long deadline;		/* for progress or, if it is idle, for closing */
	unsigned long patience;		/* for any sign that the peer is there */
	u8 backoff;

	u16 departures;
	u16 departure[RU_SPAN];		/* these two are by PSN, for those that are pending */
	struct ru_op *op[RU_SPAN];
	struct rcu_head rcu;
};

static const struct rhashtable_params by_peer = {
	.key_offset		= offsetof(struct flow, peer),
	.key_len		= sizeof(struct peer),
	.head_offset		= offsetof(struct flow, by_peer),
	.nelem_hint		= 3,
	.automatic_shrinking	= true,
};

static const struct rhashtable_params by_name = {
	.key_offset		= offsetof(struct flow, name),
	.key_len		= sizeof(struct name),
	.head_offset		= offsetof(struct flow, by_name),
	.automatic_shrinking	= true,
};

static struct rhashtable all_flows;

static unsigned int slot_of(const struct flow *flow, unsigned int bit)
{
	return (flow->base + bit) % RU_SPAN;
}

/* Clears the lowest bit of *@bits, and returns its number. */
static unsigned int take_bit(u64 *bits)
{
	unsigned int bit = __ffs64(*bits);

	*bits &= *bits - 1;
	return bit;
}

/* Life and death */

int __init ru_flow_table_init(void)
{
	return rhashtable_init(&all_flows, &by_name);
}

void ru_flow_table_exit(void)
{
	rhashtable_destroy(&all_flows);
}

int ru_flows_init(struct ru_qp *qp)
{
	int err = rhashtable_init(&qp->flows, &by_peer);

	INIT_LIST_HEAD(&qp->busy);
	INIT_LIST_HEAD(&qp->ready);
	INIT_LIST_HEAD(&qp->idle);
	return err ? keel_refuse(err, "no memory for a QP's peers") : 0;
}

/* With no request begun. To the target it is a new flow. */
static void restart(struct flow *flow)
{
	flow->context = 0;
	flow->first = get_random_u32();
	flow->base = flow->first;
	flow->next = flow->first;
	flow->recovery = flow->first;
	flow->window = RU_SPAN;
}

static int name_flow(struct flow *flow)
{
	int err = -EEXIST;

	for (int try = 0; try < ID_TRIES && err == -EEXIST; try++) {
		flow->name = (struct name){
			flow->qp->job, flow->peer.address, get_random_u32_inclusive(1, U16_MAX)
		};
		err = rhashtable_lookup_insert_fast(&all_flows, &flow->by_name, by_name);
	}
	return err;
}

static struct flow *open_flow(struct ru_qp *qp, const struct peer *peer)
{
	struct flow *flow = ru_qp_alloc(qp, sizeof(*flow));

	if (!flow)
		return NULL;
	flow->peer = *peer;
	flow->qp = qp;
	INIT_LIST_HEAD(&flow->turn);
	INIT_LIST_HEAD(&flow->waiting);
	INIT_LIST_HEAD(&flow->sent);
	restart(flow);

	if (rhashtable_insert_fast(&qp->flows, &flow->by_peer, by_peer))
		goto free;
	if (name_flow(flow))
		goto remove;
	list_add(&flow->node, &qp->idle);
	return flow;

remove:
	rhashtable_remove_fast(&qp->flows, &flow->by_peer, by_peer);
free:
	kfree_rcu(flow, rcu);
	return NULL;
}

static void close_flow(struct flow *flow)
{
	struct ru_qp *qp = flow->qp;

	list_del(&flow->node);
	list_del(&flow->turn);
	rhashtable_remove_fast(&qp->flows, &flow->by_peer, by_peer);
	rhashtable_remove_fast(&all_flows, &flow->by_name, by_name);
	flow->closed = true;
	kfree_rcu(flow, rcu);
}

static bool is_idle(const struct flow *flow)
{
	return list_empty(&flow->waiting) && list_empty(&flow->sent);
}

static void take_turn(struct flow *flow)
{
	if (list_empty(&flow->turn))
		list_add_tail(&flow->turn, &flow->qp->ready);
}

static void set_deadline(struct flow *flow, unsigned long delay)
{
	flow->deadline = jiffies + delay;
	ru_qp_wake_at(flow->qp, flow->deadline);
}

static void await_progress(struct flow *flow)
{
	set_deadline(flow, msecs_to_jiffies(TIMEOUT_MS << flow->backoff) + 1);
}

static void note_progress(struct flow *flow)
{
	flow->backoff = 0;
	flow->patience = jiffies + RU_PATIENCE;
	await_progress(flow);
}

/* After packets have stopped being pending. */
static void settle(struct flow *flow)
{
	unsigned int by = flow->pending ? __ffs64(flow->pending) : 0;

	flow->lost = (flow->lost & flow->pending) >> by;
	flow->repeated = (flow->repeated & flow->pending) >> by;
	flow->pending >>= by;
	flow->base = flow->pending ? flow->base + by : flow->next;
	if (!flow->pending && !flow->context)
		restart(flow);

	if (is_idle(flow)) {
		list_del_init(&flow->turn);
		list_move_tail(&flow->node, &flow->qp->idle);
		set_deadline(flow, RU_FLOW_IDLE);
	} else {
		take_turn(flow);
	}
}

/* A request that has begun keeps all its PSNs, so that the target sees it end. */
static void fail_op(struct flow *flow, struct ru_op *op, enum keel_wc_status status)
{
	for (u64 bits = op->sent ? flow->pending : 0; bits;) {
		unsigned int bit = take_bit(&bits);

		if (flow->op[slot_of(flow, bit)] == op)
			flow->pending &= ~BIT_ULL(bit);
	}
	if (op->sent) {
		flow->next += op->packets - op->sent;
		flow->unmatched -= op->verb->needs_receive && !op->acked;
	}
	ru_sq_complete(flow->qp, op, status);
}

/* The target's context is lost, and with it the requests that have begun. */
static void fail_flow(struct flow *flow, enum keel_wc_status status, bool all)
{
	struct ru_op *op, *next;

	list_for_each_entry_safe(op, next, &flow->sent, node)
		fail_op(flow, op, status);
	list_for_each_entry_safe(op, next, &flow->waiting, node) {
		if (all || op->sent)
			fail_op(flow, op, status);
	}
	flow->context = 0;
}

void ru_flows_flush(struct ru_qp *qp)
{
	struct flow *flow, *next;

	list_splice_init(&qp->idle, &qp->busy);
	list_for_each_entry_safe(flow, next, &qp->busy, node) {
		fail_flow(flow, KEEL_WC_FLUSHED, true);
		close_flow(flow);
	}
}

/* Sending */

static u32 payload_size(const struct ru_qp *qp, const struct keel_job_address *to)
{
	const struct keel_gid *gid = &qp->dev->soft.base.port.gids[to->dest.sgid_index];
	const struct net_device *netdev = rcu_dereference(gid->netdev);
	u32 limit = netdev ? ru_payload_limit(netdev) : keel_mtu_bytes(KEEL_MTU_256);

	return min(limit, keel_mtu_bytes(qp->base.attr.mtu ?: KEEL_MTU_4096));
}

static void enqueue(struct ru_qp *qp, struct ru_op *op, const struct keel_job_address *to)
{
	const struct peer peer = { to->dest.dgid, to->qpn, to->dest.sgid_index };
	struct flow *flow = rhashtable_lookup(&qp->flows, &peer, by_peer) ?: open_flow(qp, &peer);

	if (!flow) {
		ru_qp_explain(qp, -ENOMEM, "no memory, or no free id, for a flow to %pISc",
			      keel_printable(&peer.address));
		ru_sq_complete(qp, op, KEEL_WC_LOCAL_OPERATION);
		return;
	}
	if (is_idle(flow)) {
		list_move_tail(&flow->node, &qp->busy);
		note_progress(flow);
	}
	flow->to = *to;
	op->message = flow->next_message++;
	op->mtu = payload_size(qp, to);
	op->packets = roce_psns_for(op->length, op->mtu);
	list_move_tail(&op->node, &flow->waiting);
	take_turn(flow);
}

static u32 offset_of(const struct ru_op *op, u32 psn)
{
	return (psn - op->first_psn) * op->mtu;
}

static u32 length_at(const struct ru_op *op, u32 offset)
{
	return min(op->length - offset, op->mtu);
}

static void describe(struct ru_packet *packet, const struct ru_op *op)
{
	u32 offset = offset_of(op, packet->psn), length = length_at(op, offset);

	packet->opcode = op->verb->opcode;
	packet->message = op->message;
	if (packet->opcode != RU_SEND) {
		packet->address = op->address;
		packet->key = op->rkey;
	}
	if (packet->opcode == RU_READ) {
		packet->flags = RU_FIRST | RU_LAST;
		packet->address += offset;
		packet->total = length;
		return;
	}
	packet->flags = op->verb->flags | (offset ? 0 : RU_FIRST) |
			(offset + length == op->length ? RU_LAST : 0);
	packet->immediate = packet->flags & RU_IMMEDIATE ? op->immediate : 0;
	packet->total = op->length;
	packet->offset = offset;
	packet->length = length;
}

static void fail_memory(struct flow *flow, struct ru_op *op, const struct soft_cursor *cursor)
{
	soft_cursor_explain(cursor, &flow->qp->base);
	fail_op(flow, op, KEEL_WC_LOCAL_PROTECTION);
}

static void send_packet(struct flow *flow, u32 psn, u8 delivery)
{
	struct ru_op *op = flow->op[psn % RU_SPAN];
	struct ru_qp *qp = flow->qp;
	struct ru_packet packet = {
		.type		= RU_REQUEST,
		.delivery	= delivery | (flow->context ? 0 : RU_SYN),
		.flow		= flow->name.id,
		.context	= flow->context ?: psn - flow->first,
		.job		= qp->job->base.attr.id,
		.psn		= psn,
		.base		= flow->base,
		.qpn		= flow->peer.qpn,
		.source_id	= qp->base.config.ru.source_id,
	};
	struct soft_cursor cursor;
	bool built;

	describe(&packet, op);
	flow->departure[psn % RU_SPAN] = flow->departures++;
	ru_op_cursor(qp, op, packet.offset, &cursor);
	built = ru_transmit(qp->job, &flow->to, &packet, &cursor);
	soft_cursor_close(&cursor);
	if (unlikely(!built)) {
		fail_memory(flow, op, &cursor);
		settle(flow);
	}
}

/* Until the target has answered, a SYN must be able to say where the flow began. */
static u32 span(const struct flow *flow)
{
	return flow->next - (flow->context ? flow->base : flow->first);
}

/*
 * A message that took the peer's last receive must be able to finish although an
 * earlier one, which found none, holds the window still. So it begins only if all
 * of it can be sent, or if every earlier one has its receive.
 */
static bool may_send(const struct flow *flow, struct ru_op *op)
{
	if (!op->sent) {
		op->fits_window = span(flow) + op->packets <= flow->window;
		if (!op->fits_window && op->verb->needs_receive && flow->unmatched)
			return false;
	}
	return span(flow) < (op->fits_window ? RU_SPAN : flow->window);
}

static void send_fresh(struct flow *flow, struct ru_op *op)
{
	u32 psn = flow->next++;
	bool ask = span(flow) >= flow->window || psn % ACK_INTERVAL == 0;

	if (!op->sent++) {
		op->first_psn = psn;
		flow->unmatched += op->verb->needs_receive;
	}
	if (op->sent == op->packets) {
		list_move_tail(&op->node, &flow->sent);
		ask |= op->verb->needs_receive || list_empty(&flow->waiting);
	}
	flow->op[psn % RU_SPAN] = op;
	flow->pending |= BIT_ULL(psn - flow->base);
	send_packet(flow, psn, ask ? RU_ACK_REQUEST : 0);
}

/* Returns whether there was a packet to send. */
static bool send_next(struct flow *flow)
{
	struct ru_op *op = list_first_entry_or_null(&flow->waiting, struct ru_op, node);

	if (flow->lost) {
		unsigned int bit = take_bit(&flow->lost);

		flow->repeated |= BIT_ULL(bit);
		roce_count(flow->qp->dev, ROCE_RETRANSMITTED);
		send_packet(flow, flow->base + bit, RU_REPEATED | RU_ACK_REQUEST);
		return true;
	}
	if (!op || !may_send(flow, op))
		return false;
	send_fresh(flow, op);
	return true;
}

/* Takes new requests, and gives each flow that has something to send a packet in turn. */
void ru_flows_run(struct ru_qp *qp)
{
	for (int budget = ROCE_BUDGET; ru_sq_can_take(qp); budget--) {
		const struct keel_job_address *to;
		struct ru_op *op;

		if (!budget) {
			ru_qp_defer(qp);
			break;
		}
		op = ru_sq_take(qp, &to);
		if (op)
			enqueue(qp, op, to);
	}

	for (int budget = ROCE_BUDGET; budget && ru_qp_is_running(qp) && !list_empty(&qp->ready);) {
		struct flow *flow = list_first_entry(&qp->ready, struct flow, turn);

		list_move_tail(&flow->turn, &qp->ready);
		if (send_next(flow))
			budget--;
		else
			list_del_init(&flow->turn);
	}
	if (!list_empty(&qp->ready) || ru_sq_can_take(qp))
		ru_qp_defer(qp);
}

/* Loss */

static void shrink_window(struct flow *flow)
{
	if ((s32)(flow->base - flow->recovery) < 0)
		return;
	flow->recovery = flow->next;
	flow->window = max(flow->window / 2, MIN_WINDOW);
}

static void time_out(struct flow *flow)
{
	struct ru_qp *qp = flow->qp;

	if (time_after_eq(jiffies, flow->patience)) {
		roce_count(qp->dev, ROCE_RETRIES_EXCEEDED);
		ru_qp_explain(qp, -ETIMEDOUT, "QP %u at %pISc did not answer in %u s",
			      flow->peer.qpn, keel_printable(&flow->peer.address),
			      RU_PATIENCE / HZ);
		fail_flow(flow, KEEL_WC_RETRIES_EXCEEDED, true);
	} else {
		roce_count(qp->dev, ROCE_RETRIES);
		flow->lost = flow->pending;
		flow->backoff = min(flow->backoff + 1, MAX_BACKOFF);
		shrink_window(flow);
		await_progress(flow);
	}
	settle(flow);
}

void ru_flows_expire(struct ru_qp *qp)
{
	struct flow *flow, *next;

	list_for_each_entry_safe(flow, next, &qp->busy, node) {
		if (time_before(jiffies, flow->deadline))
			ru_qp_wake_at(qp, flow->deadline);
		else
			time_out(flow);
	}
	list_for_each_entry_safe(flow, next, &qp->idle, node) {
		if (time_before(jiffies, flow->deadline)) {
			ru_qp_wake_at(qp, flow->deadline);
			return;
		}
		close_flow(flow);
	}
}

/* The packet that left as number @departure has arrived. */
static void infer_losses(struct flow *flow, u16 departure)
{
	for (u64 bits = flow->pending & ~flow->lost; bits;) {
		unsigned int bit = take_bit(&bits);

		if ((s16)(departure - flow->departure[slot_of(flow, bit)]) >= REORDERING) {
			flow->lost |= BIT_ULL(bit);
			shrink_window(flow);
		}
	}
}

/* Responses */

static void acknowledge(struct flow *flow, unsigned int bit)
{
	struct ru_op *op = flow->op[slot_of(flow, bit)];

	flow->pending &= ~BIT_ULL(bit);
	if (!op->acked++)
		flow->unmatched -= op->verb->needs_receive;
	if (op->acked == op->packets)
		ru_sq_complete(flow->qp, op, KEEL_WC_SUCCESS);
}

static void on_read_data(struct flow *flow, unsigned int bit, const struct ru_arrival *arrival)
{
	struct ru_op *op = flow->op[slot_of(flow, bit)];
	u32 offset = offset_of(op, arrival->packet.psn);
	struct soft_cursor cursor;
	bool placed;

	if (op->verb->opcode != RU_READ || arrival->packet.length != length_at(op, offset)) {
		ru_qp_explain(flow->qp, -EPROTO, "%pISc sent data that was not asked for",
			      keel_printable(&flow->peer.address));
		fail_op(flow, op, KEEL_WC_BAD_RESPONSE);
		return;
	}
	ru_op_cursor(flow->qp, op, offset, &cursor);
	placed = soft_cursor_write(&cursor, arrival->payload, arrival->packet.length);
	soft_cursor_close(&cursor);
	if (placed)
		acknowledge(flow, bit);
	else
		fail_memory(flow, op, &cursor);
}

static void on_error(struct flow *flow, unsigned int bit, u8 result)
{
	static const struct meaning {
		u8 result;
		u8 status;
		const char *reason;
	} meanings[] = {
		{ RU_BAD_KEY, KEEL_WC_REMOTE_ACCESS, "the key does not open that memory to it" },
		{ RU_FORBIDDEN, KEEL_WC_REMOTE_ACCESS, "the QP's access flags do not allow it" },
		{ RU_TOO_LONG, KEEL_WC_REMOTE_INVALID, "it exceeds the receive, or the MTU" },
		{ 0, KEEL_WC_REMOTE_OPERATION, "it could not be carried out" },
	};
	const struct meaning *meaning = meanings;

	while (meaning->result && meaning->result != result)
		meaning++;
	ru_qp_explain(flow->qp, -EREMOTEIO, "%pISc refused a request: %s",
		      keel_printable(&flow->peer.address), meaning->reason);
	fail_op(flow, flow->op[slot_of(flow, bit)], meaning->status);
}

/* The PSNs that the target has carried out, in the terms of our bitmaps. */
static u64 seen_by_target(const struct flow *flow, const struct ru_packet *ack)
{
	s32 ahead = ack->base - flow->base;

	if (ahead >= RU_SPAN)
		return U64_MAX;
	if (ahead >= 0)
		return ack->seen << ahead | (BIT_ULL(ahead) - 1);
	return ahead > -RU_SPAN ? ack->seen >> -ahead : 0;
}

/* @answered is the bit of the packet that the ACK is for, if that is pending. */
static void on_ack(struct flow *flow, u64 answered, const struct ru_arrival *arrival)
{
	const struct ru_packet *ack = &arrival->packet;
	u64 before = flow->pending;

	if (answered && ack->code != RU_OK)
		on_error(flow, __ffs64(answered), ack->code);
	else if (answered && ack->opcode == RU_READ)
		on_read_data(flow, __ffs64(answered), arrival);

	/* Only its data acknowledges a read. */
	for (u64 bits = flow->pending & seen_by_target(flow, ack); bits;) {
		unsigned int bit = take_bit(&bits);

		if (flow->op[slot_of(flow, bit)]->verb->opcode != RU_READ)
			acknowledge(flow, bit);
	}
	if (flow->pending == before)
		return;

	flow->window = min(flow->window + 1, RU_SPAN);
	/* The ACK of a first copy says nothing of when the second left. */
	if (answered && (!(flow->repeated & answered) || (ack->delivery & RU_REPEATED)))
		infer_losses(flow, flow->departure[ack->psn % RU_SPAN]);
	note_progress(flow);
	settle(flow);
}

/* The timer sends a packet again that found no receive, for as long as the peer says so. */
static void on_nack(struct flow *flow, const struct ru_packet *nack)
{
	if (nack->code == RU_NOT_READY) {
		roce_count(flow->qp->dev, ROCE_RNR_RECEIVED);
		flow->patience = jiffies + RU_PATIENCE;
		flow->backoff = min_t(u8, flow->backoff, NOT_READY_BACKOFF - 1);
	} else if (nack->code == RU_NO_CONTEXT && flow->context) {
		ru_qp_explain(flow->qp, -ECONNRESET, "QP %u at %pISc has gone, or been reset",
			      flow->peer.qpn, keel_printable(&flow->peer.address));
		fail_flow(flow, KEEL_WC_RETRIES_EXCEEDED, false);
		note_progress(flow);
		settle(flow);
	}
}

/* False if it is for no packet that the flow has sent lately. */
static bool deliver(struct flow *flow, const struct ru_arrival *arrival)
{
	const struct ru_packet *packet = &arrival->packet;
	s32 ahead;
	u64 answered;

	guard(spinlock)(&flow->qp->lock);
	ahead = packet->psn - flow->base;
	if (flow->closed || !flow->pending || !ru_qp_is_running(flow->qp) || ahead < -RU_SPAN ||
	    ahead >= RU_SPAN)
		return false;
	answered = ahead < 0 ? 0 : flow->pending & BIT_ULL(ahead);
	if (packet->type == RU_NACK ? !answered : !packet->context)
		return false;

	flow->context = flow->context ?: packet->context;
	if (packet->type == RU_NACK)
		on_nack(flow, packet);
	else
		on_ack(flow, answered, arrival);
	ru_flows_run(flow->qp);
	return true;
}

void ru_flow_receive(const struct ru_arrival *arrival)
{
	const struct name name = { arrival->job, *arrival->source, arrival->packet.flow };
	struct flow *flow = rhashtable_lookup(&all_flows, &name, by_name);

	if (!flow || !deliver(flow, arrival))
		roce_count(arrival->dev, ROCE_DROP_STALE_RESPONSE);
}
