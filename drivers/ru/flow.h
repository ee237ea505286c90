/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A flow carries a QP's requests for one peer, and repeats just those packets that
 * are lost. requester.c sends them, completer.c hears what became of them, and
 * recovery.c decides which to send again.
 */
#ifndef _KEEL_RU_FLOW_H
#define _KEEL_RU_FLOW_H

#include "roce/base/share.h"
#include "scoreboard.h"
#include "sq.h"

struct ru_peer {
	struct in6_addr address;
	u32 qpn;
	u16 sgid_index;
	u8 traffic_class;
	u8 service_level;
};

/* What a response says of its flow. So an id need only be unique among those to one address. */
struct ru_flow_name {
	const struct ru_job *job;
	struct in6_addr address;
	unsigned long id;
};

struct ru_flow {
	struct ru_peer peer;
	struct rhash_head by_peer;
	struct ru_flow_name name;
	struct rhash_head by_name;
	struct ru_qp *qp;
	struct keel_path path;		/* as the table had it at the latest request */
	struct keel_next_hop hop;
	struct roce_share shares[ROCE_DIRECTIONS];
	bool closed;
	bool remembered;		/* for long by its target, which is thus not of 0.1.0 */
	u16 context;			/* the target's id for it, or 0 until it has answered */
	u16 next_message;

	struct list_head node;		/* in the QP's busy or idle */
	struct list_head turn;		/* in the QP's ready, or empty */
	struct list_head waiting;	/* requests with packets still to send, in order */
	struct list_head sent;		/* the others */
	u32 unmatched;			/* begun, but not known to have found a receive */

	u32 first;			/* the PSN with which it opened */
	u32 max_span;			/* of pending PSNs, that the target keeps track of */
	u32 refused_end;		/* the PSN after the last that found no receive */

	u32 newest_psn;			/* of the acknowledged packets, the last to have left */
	u32 newest_sent_at;
	u32 scanned_at;			/* for those that it has overtaken */

	unsigned long deadline;		/* for an answer or, if it is idle, for closing */
	unsigned long waiting_since;	/* for any sign that the peer is there */
	unsigned long retry_at;		/* for the packets that found no receive */
	u8 probes;			/* since the last answer */
	bool awaits_page;		/* the QP's work item gives it another turn */
	bool keep_alive;		/* its next packet does not wait for room */

	struct ru_scoreboard board;
	struct rcu_head rcu;
};

/* The clock of a slot's sent_at. */
static inline u32 ru_now(void)
{
	return ktime_to_us(ktime_get());
}

static inline struct roce_share *ru_op_share(struct ru_flow *flow, const struct ru_op *op)
{
	return &flow->shares[op->opcode == RU_READ ? ROCE_INBOUND : ROCE_OUTBOUND];
}

static inline bool ru_flow_is_idle(const struct ru_flow *flow)
{
	return list_empty(&flow->waiting) && list_empty(&flow->sent);
}

static inline bool ru_flow_has_unsent(const struct ru_flow *flow)
{
	return !list_empty(&flow->waiting) || flow->board.count[RU_LOST];
}

/*
 * Silence can mean an outage, which a flow outlives, or that there is no such QP, since a SYN
 * for none is not answered. So after a while the flow sends its packets without the SYN. Such
 * an inquiry is never carried out. Keel answers it with a NACK, which has a context's id if the
 * flow may go on. A host with no device cannot be told from an outage.
 */
static inline bool ru_flow_is_inquiring(const struct ru_flow *flow)
{
	return flow->probes && time_after_eq(jiffies, flow->waiting_since + RU_MIN_PATIENCE);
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

/* What is called when a flow that has waited for room in a window gets its turn. */
struct ru_resumers {
	void (*by_direction[ROCE_DIRECTIONS])(struct roce_share *share);
};

/* With the QP's lock. */
struct ru_flow *ru_flow_to(struct ru_qp *qp, const struct keel_job_address *to,
			   const struct ru_resumers *resumers);
void ru_flow_begin_batch(struct ru_flow *flow, struct ru_batch *batch);
void ru_flow_start_timer(struct ru_flow *flow);
void ru_flow_expect_progress(struct ru_flow *flow);
void ru_flow_write_off(struct ru_flow *flow, u32 psn, enum ru_packet_state state);
void ru_flow_yield(struct ru_flow *flow);
void ru_flow_settle(struct ru_flow *flow);
void ru_flow_fail_op(struct ru_flow *flow, struct ru_op *op, enum keel_wc_status status);
void ru_flow_stop_on_memory(struct ru_flow *flow, u32 psn, const struct soft_cursor *cursor);
void ru_flow_fail(struct ru_flow *flow, enum keel_wc_status status, bool all);
void ru_flow_send_close(struct ru_flow *flow);
void ru_flow_close(struct ru_flow *flow);
bool ru_flows_flush(struct ru_qp *qp, unsigned int budget);

#endif
