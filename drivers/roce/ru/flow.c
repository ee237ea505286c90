// SPDX-License-Identifier: GPL-2.0
/* A flow's life: finding one, its clock, and what ends its requests. */

#include <linux/rhashtable.h>

#include "flow.h"

#define ID_TRIES	64
#define TIMEOUT_MS	16	/* before any backoff */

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
	flow->base = flow->first;
	flow->next = flow->first;
	flow->recovery = flow->first;
	flow->window = RU_SPAN;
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

static struct ru_flow *open_flow(struct ru_qp *qp, const struct ru_peer *peer)
{
	struct ru_flow *flow = ru_qp_alloc(qp, sizeof(*flow));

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

/* The QP's flow to @peer, which is opened if there is none. NULL if that fails. */
struct ru_flow *ru_flow_to(struct ru_qp *qp, const struct ru_peer *peer)
{
	return rhashtable_lookup(&qp->flows, peer, by_peer) ?: open_flow(qp, peer);
}

/* Under RCU alone, so it may have been closed by the time its QP's lock is taken. */
struct ru_flow *ru_flow_find(const struct ru_flow_name *name)
{
	return rhashtable_lookup(&all_flows, name, by_name);
}

void ru_flow_close(struct ru_flow *flow)
{
	struct ru_qp *qp = flow->qp;

	list_del(&flow->node);
	list_del(&flow->turn);
	rhashtable_remove_fast(&qp->flows, &flow->by_peer, by_peer);
	rhashtable_remove_fast(&all_flows, &flow->by_name, by_name);
	flow->closed = true;
	kfree_rcu(flow, rcu);
}

static void set_deadline(struct ru_flow *flow, unsigned long delay)
{
	flow->deadline = jiffies + delay;
	ru_qp_wake_at(flow->qp, flow->deadline);
}

void ru_flow_await_progress(struct ru_flow *flow)
{
	set_deadline(flow, msecs_to_jiffies(TIMEOUT_MS << flow->backoff) + 1);
}

void ru_flow_note_progress(struct ru_flow *flow)
{
	flow->backoff = 0;
	flow->patience = jiffies + RU_PATIENCE;
	ru_flow_await_progress(flow);
}

/* After packets have stopped being pending. */
void ru_flow_settle(struct ru_flow *flow)
{
	unsigned int by = flow->pending ? __ffs64(flow->pending) : 0;

	flow->lost = (flow->lost & flow->pending) >> by;
	flow->repeated = (flow->repeated & flow->pending) >> by;
	flow->pending >>= by;
	flow->base = flow->pending ? flow->base + by : flow->next;
	if (!flow->pending && !flow->context)
		restart(flow);

	if (ru_flow_is_idle(flow)) {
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
	for (u64 bits = op->sent ? flow->pending : 0; bits;) {
		unsigned int bit = ru_take_bit(&bits);

		if (flow->op[ru_flow_slot(flow, bit)] == op)
			flow->pending &= ~BIT_ULL(bit);
	}
	if (op->sent) {
		flow->next += op->packets - op->sent;
		flow->unmatched -= op->verb->needs_receive && !op->acked;
	}
	ru_sq_complete(flow->qp, op, status);
}

void ru_flow_fail_memory(struct ru_flow *flow, struct ru_op *op, const struct soft_cursor *cursor)
{
	soft_cursor_explain(cursor, &flow->qp->base);
	ru_flow_fail_op(flow, op, KEEL_WC_LOCAL_PROTECTION);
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

void ru_flows_flush(struct ru_qp *qp)
{
	struct ru_flow *flow, *next;

	list_splice_init(&qp->idle, &qp->busy);
	list_for_each_entry_safe(flow, next, &qp->busy, node) {
		ru_flow_fail(flow, KEEL_WC_FLUSHED, true);
		ru_flow_close(flow);
	}
}
