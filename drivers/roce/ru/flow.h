/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A flow carries a QP's requests for one peer, and repeats just those packets that
 * are lost. requester.c sends them, and completer.c hears what became of them.
 */
#ifndef _KEEL_RU_FLOW_H
#define _KEEL_RU_FLOW_H

#include "sq.h"

struct ru_peer {
	struct in6_addr address;
	u32 qpn;
	u32 sgid_index;
};

/* What a response says of its flow. So an id need only be unique among those to one address. */
struct ru_flow_name {
	const struct ru_job *job;
	struct in6_addr address;
	unsigned long id;
};

/* In order: first <= base <= next. Each bitmap has bit 0 for the PSN base. */
struct ru_flow {
	struct ru_peer peer;
	struct rhash_head by_peer;
	struct ru_flow_name name;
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

static inline unsigned int ru_flow_slot(const struct ru_flow *flow, unsigned int bit)
{
	return (flow->base + bit) % RU_SPAN;
}

/* Clears the lowest bit of *@bits, and returns its number. */
static inline unsigned int ru_take_bit(u64 *bits)
{
	unsigned int bit = __ffs64(*bits);

	*bits &= *bits - 1;
	return bit;
}

static inline bool ru_flow_is_idle(const struct ru_flow *flow)
{
	return list_empty(&flow->waiting) && list_empty(&flow->sent);
}

static inline void ru_flow_take_turn(struct ru_flow *flow)
{
	if (list_empty(&flow->turn))
		list_add_tail(&flow->turn, &flow->qp->ready);
}

int ru_flow_table_init(void);
void ru_flow_table_exit(void);
int ru_flows_init(struct ru_qp *qp);
struct ru_flow *ru_flow_find(const struct ru_flow_name *name);

/* With the QP's lock. */
struct ru_flow *ru_flow_to(struct ru_qp *qp, const struct ru_peer *peer);
void ru_flow_await_progress(struct ru_flow *flow);
void ru_flow_note_progress(struct ru_flow *flow);
void ru_flow_settle(struct ru_flow *flow);
void ru_flow_fail_op(struct ru_flow *flow, struct ru_op *op, enum keel_wc_status status);
void ru_flow_fail_memory(struct ru_flow *flow, struct ru_op *op, const struct soft_cursor *cursor);
void ru_flow_fail(struct ru_flow *flow, enum keel_wc_status status, bool all);
void ru_flow_close(struct ru_flow *flow);
void ru_flows_flush(struct ru_qp *qp);

/* requester.c, with the QP's lock. */
void ru_flows_run(struct ru_qp *qp);

/* completer.c. The first needs the QP's lock, and the second bottom halves off. */
void ru_flows_expire(struct ru_qp *qp);
void ru_flow_receive(const struct ru_arrival *arrival);

#endif
