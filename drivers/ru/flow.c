// SPDX-License-Identifier: GPL-2.0
/* A flow's life: finding one, its clock, and what ends its requests. */

#include <linux/rhashtable.h>

#include "flow.h"

#define ID_TRIES		64
#define PROBES_AT_EACH_WAIT	3

static const struct rhashtable_params by_peer = {
	.key_offset		= offsetof(struct ru_flow, peer),
	.key_len		= sizeof(struct ru_peer),
	.head_offset		= offsetof(struct ru_flow, by_peer),
	.nelem_hint		= 3,
	.automatic_shrinking	= true,
};

static const struct rhashtable_params by_name = {
	.key_offset		= offsetof(struct ru_flow, name),
	.key_len		= sizeof(struct ru_flow_name),
	.head_offset		= offsetof(struct ru_flow, by_name),
	.automatic_shrinking	= true,
};

static struct rhashtable all_flows;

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
static void restart(struct ru_flow *flow)
{
	flow->context = 0;
	flow->first = get_random_u32();
	flow->refused_end = flow->first;
	flow->max_span = RU_ACK_BITS;
	ru_scoreboard_start(&flow->board, flow->first);
}

static int name_flow(struct ru_flow *flow)
{
	int err = -EEXIST;

	for (int try = 0; try < ID_TRIES && err == -EEXIST; try++) {
		flow->name = (struct ru_flow_name){
			flow->qp->job, flow->peer.address, get_random_u32_inclusive(1, U16_MAX)
		};
		err = rhashtable_lookup_insert_fast(&all_flows, &flow->by_name, by_name);
	}
	return err;
}

static bool join_contexts(struct ru_flow *flow, const struct ru_resumers *resumers)
{
	struct mem_cgroup *previous = set_active_memcg(flow->qp->hold.memcg);
	kuid_t user = flow->qp->base.obj.owner.uid;

	for (int i = 0; i < ROCE_DIRECTIONS; i++) {
		roce_share_init(&flow->shares[i], resumers->by_direction[i]);
		roce_share_join(&flow->shares[i],
				roce_congestion_get(&flow->path, user, i, RU_GFP));
	}
	set_active_memcg(previous);
	return flow->shares[ROCE_OUTBOUND].context && flow->shares[ROCE_INBOUND].context;
}

static void free_flow(struct ru_flow *flow)
{
	for (int i = 0; i < ROCE_DIRECTIONS; i++)
		roce_share_join(&flow->shares[i], NULL);
	ru_scoreboard_free(&flow->board);
	kfree_rcu(flow, rcu);
}

static struct ru_flow *open_flow(struct ru_qp *qp, const struct ru_peer *peer,
				 const struct keel_path *path, const struct ru_resumers *resumers)
{
	struct ru_flow *flow = ru_qp_alloc(qp, sizeof(*flow));

	if (!flow)
		return NULL;
	flow->peer = *peer;
	flow->path = *path;
	flow->qp = qp;
	INIT_LIST_HEAD(&flow->turn);
	INIT_LIST_HEAD(&flow->waiting);
	INIT_LIST_HEAD(&flow->sent);
	ru_scoreboard_init(&flow->board);
	restart(flow);

	if (!join_contexts(flow, resumers) ||
	    rhashtable_insert_fast(&qp->flows, &flow->by_peer, by_peer))
		goto free;
	if (name_flow(flow))
		goto remove;
	list_add(&flow->node, &qp->idle);
	return flow;

remove:
	rhashtable_remove_fast(&qp->flows, &flow->by_peer, by_peer);
free:
	free_flow(flow);
	return NULL;
}

/*
 * The QP's flow to an entry of the table, which is opened if there is none. NULL if that fails.
 * @resumers has a function for each direction, which a new flow's congestion contexts will call.
 */
struct ru_flow *ru_flow_to(struct ru_qp *qp, const struct keel_job_address *to,
			   const struct ru_resumers *resumers)
{
	const struct keel_path path = keel_job_path(&qp->job->base, to);
	const struct ru_peer peer = {
		.address	= to->dest.dgid,
		.qpn		= to->qpn,
		.sgid_index	= to->dest.sgid_index,
		.traffic_class	= to->dest.traffic_class,
		.service_level	= to->dest.service_level,
	};
	struct ru_flow *flow = rhashtable_lookup(&qp->flows, &peer, by_peer);

	if (!flow)
		return open_flow(qp, &peer, &path, resumers);
	flow->path = path;
	return flow;
}

/* Under RCU alone, so it may have been closed by the time its QP's lock is taken. */
struct ru_flow *ru_flow_find(const struct ru_flow_name *name)
{
	return rhashtable_lookup(&all_flows, name, by_name);
}

/* Under RCU. */
void ru_flow_begin_batch(struct ru_flow *flow, struct ru_batch *batch)
{
	struct roce_route *route = &batch->route;

	roce_route_along(route, &flow->path, &flow->hop, &flow->qp->base.obj);
	ru_route_for_flow(route, flow->name.id);
	route->qp = &flow->qp->base;
	ru_batch_begin(batch, flow->qp->dev);
}

/* A target that has not answered may have a context all the same, if a SYN has left. */
static bool needs_close(const struct ru_flow *flow)
{
	return flow->context ? flow->remembered : flow->board.next != flow->first;
}

/* Lets the target forget the flow early. */
void ru_flow_send_close(struct ru_flow *flow)
{
	struct ru_job *job = flow->qp->job;
	const struct ru_packet packet = {
		.type		= RU_REQUEST,
		.delivery	= RU_CLOSING,
		.opcode		= RU_READ,
		.flags		= RU_FIRST | RU_LAST,
		.flow		= flow->name.id,
		.context	= flow->context,
		.job		= job->base.attr.id,
		.psn		= flow->board.base,
		.base		= flow->board.base,
		.qpn		= flow->peer.qpn,
		.first_psn	= flow->first,
	};
	struct ru_batch batch;

	if (!needs_close(flow) || READ_ONCE(job->base.revoked))
		return;
	guard(rcu)();
	ru_flow_begin_batch(flow, &batch);
	ru_batch_add(&batch, job, &packet, NULL, 1);
	ru_batch_send(&batch);
}

void ru_flow_close(struct ru_flow *flow)
{
	struct ru_qp *qp = flow->qp;

	lockdep_assert_held(&qp->lock);
	list_del(&flow->node);
	list_del(&flow->turn);
	rhashtable_remove_fast(&qp->flows, &flow->by_peer, by_peer);
	rhashtable_remove_fast(&all_flows, &flow->by_name, by_name);
	flow->closed = true;
	free_flow(flow);
}

static void set_deadline(struct ru_flow *flow, unsigned long delay)
{
	flow->deadline = jiffies + delay;
	ru_qp_wake_at(flow->qp, flow->deadline);
}

/*
 * A packet is pending. The peer has until the deadline to answer any.
 *
 * While the peer answers other flows, a probe has most likely been lost to a full queue. That can
 * happen several times in a row, and doubling the wait each time would leave the flow out for
 * seconds.
 */
void ru_flow_start_timer(struct ru_flow *flow)
{
	const struct ru_op *op = ru_slot_at(&flow->board, flow->board.base)->op;
	const struct roce_share *share = ru_op_share(flow, op);
	unsigned int doublings = flow->probes;

	if (roce_share_peer_answers(share))
		doublings /= PROBES_AT_EACH_WAIT;
	set_deadline(flow, roce_share_probe_interval(share, doublings));
}

/* The first packet in flight has left, or the peer has answered and others are pending. */
void ru_flow_expect_progress(struct ru_flow *flow)
{
	flow->waiting_since = jiffies;
	ru_flow_start_timer(flow);
}

/* Gives a pending packet a @state other than having arrived, and frees its room in the window. */
void ru_flow_write_off(struct ru_flow *flow, u32 psn, enum ru_packet_state state)
{
	const struct ru_slot *slot = ru_slot_at(&flow->board, psn);

	if (slot->state == RU_IN_FLIGHT)
		roce_share_write_off(ru_op_share(flow, slot->op), 1);
	ru_scoreboard_set(&flow->board, psn, state);
}

void ru_flow_yield(struct ru_flow *flow)
{
	for (int i = 0; i < ROCE_DIRECTIONS; i++)
		roce_share_yield(&flow->shares[i]);
}

/* After packets have stopped being pending. */
void ru_flow_settle(struct ru_flow *flow)
{
	struct ru_scoreboard *board = &flow->board;

	ru_scoreboard_advance(board);
	if (flow->refused_end - board->base > ru_scoreboard_span(board))
		flow->refused_end = board->base;
	if (!ru_scoreboard_has_unacked(board))
		flow->probes = 0;
	if (!ru_scoreboard_span(board) && !flow->context) {
		ru_flow_send_close(flow);
		restart(flow);
	}

	if (ru_flow_is_idle(flow)) {
		ru_flow_yield(flow);
		list_del_init(&flow->turn);
		list_move_tail(&flow->node, &flow->qp->idle);
		set_deadline(flow, RU_FLOW_IDLE);
	} else {
		ru_flow_take_turn(flow);
	}
}

/* A request that has begun keeps all its PSNs, so that the target sees it end. */
void ru_flow_fail_op(struct ru_flow *flow, struct ru_op *op, enum keel_wc_status status)
{
	struct ru_scoreboard *board = &flow->board;

	if (op->sent) {
		for (u32 psn = op->first_psn + op->sent; psn-- != op->first_psn &&
		     psn - board->base < ru_scoreboard_span(board);)
			ru_flow_write_off(flow, psn, RU_DONE);
		board->skipped += op->packets - op->sent;
		flow->unmatched -= op->needs_receive && !op->acked;
	}
	ru_sq_complete(flow->qp, op, status);
}

/* @cursor has stopped in the memory of a pending packet. If it only waits, that goes again. */
void ru_flow_stop_on_memory(struct ru_flow *flow, u32 psn, const struct soft_cursor *cursor)
{
	struct ru_op *op = ru_slot_at(&flow->board, psn)->op;

	if (soft_cursor_waits(cursor)) {
		op->wr.flags |= SOFT_WQE_ON_DEMAND;
		ru_flow_write_off(flow, psn, RU_LOST);
		return;
	}
	soft_cursor_explain(cursor, &flow->qp->base);
	ru_flow_fail_op(flow, op, KEEL_WC_LOC_PROT_ERR);
}

/* The target's context is lost, and with it the requests that have begun. */
void ru_flow_fail(struct ru_flow *flow, enum keel_wc_status status, bool all)
{
	struct ru_op *op, *next;

	list_for_each_entry_safe(op, next, &flow->sent, node)
		ru_flow_fail_op(flow, op, status);
	list_for_each_entry_safe(op, next, &flow->waiting, node) {
		if (all || op->sent)
			ru_flow_fail_op(flow, op, status);
	}
	flow->context = 0;
}

/* Ends at most @budget flows. True if there are more. */
bool ru_flows_flush(struct ru_qp *qp, unsigned int budget)
{
	struct ru_flow *flow, *next;

	list_splice_init(&qp->idle, &qp->busy);
	list_for_each_entry_safe(flow, next, &qp->busy, node) {
		if (!budget--)
			return true;
		ru_flow_send_close(flow);
		ru_flow_fail(flow, KEEL_WC_WR_FLUSH_ERR, true);
		ru_flow_close(flow);
	}
	return false;
}
