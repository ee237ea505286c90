// SPDX-License-Identifier: GPL-2.0
/*
 * The target: carries out each request packet once, in whatever order they come.
 *
 * A context remembers only which PSNs have succeeded. A packet that fails, finds no
 * receive or is a read leaves no mark, and is judged afresh if it comes again. So no
 * response has to be kept. The holes close when the initiator says that it is done.
 */

#include <linux/rhashtable.h>

#include "held.h"
#include "rq.h"
#include "target.h"

#define CONTEXT_IDS	XA_LIMIT(1, U16_MAX)

/* The longest message in the smallest packets, which is how far a flow skips when one fails. */
#define MAX_SKIP	(BIT(23) + RU_SPAN)

#define MAX_MESSAGES	64	/* unfinished, in one context */

/* What every SYN of one flow says. */
struct syn_key {
	struct in6_addr source;
	u32 first_psn;
	u32 flow;
};

struct context {
	struct syn_key syn_key;
	struct rhash_head syn_node;
	struct list_head node;		/* in the QP's by_age */
	unsigned long expires;
	u32 id;
	u32 base;			/* the first PSN that is not done with */
	DECLARE_BITMAP(seen, RU_SPAN);	/* of those from there on, as a ring */
	struct list_head messages;	/* unfinished or failed, and so few */
	struct rcu_head rcu;
};

static const struct rhashtable_params syn_params = {
	.key_offset		= offsetof(struct context, syn_key),
	.key_len		= sizeof(struct syn_key),
	.head_offset		= offsetof(struct context, syn_node),
	.nelem_hint		= 3,
	.automatic_shrinking	= true,
};

int ru_contexts_init(struct ru_qp *qp)
{
	int err = rhashtable_init(&qp->by_syn, &syn_params);

	xa_init_flags(&qp->contexts, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	/* So that the flows of an earlier QP of this number are unlikely to name one of ours. */
	qp->next_context = get_random_u16();
	for (int i = 0; i < RU_RETENTIONS; i++)
		INIT_LIST_HEAD(&qp->by_age[i]);
	return err ? keel_refuse(err, "no memory for a QP's peers") : 0;
}

static int number_context(struct ru_qp *qp, struct context *context)
{
	struct mem_cgroup *previous = set_active_memcg(qp->hold.memcg);
	int err = xa_alloc_cyclic(&qp->contexts, &context->id, context, CONTEXT_IDS,
				  &qp->next_context, RU_GFP);

	set_active_memcg(previous);
	return err;
}

static struct context *open_context(struct ru_qp *qp, const struct syn_key *syn_key)
{
	struct context *context = ru_qp_alloc(qp, sizeof(*context));

	if (!context)
		return NULL;
	context->syn_key = *syn_key;
	context->base = syn_key->first_psn;
	INIT_LIST_HEAD(&context->messages);
	if (number_context(qp, context) < 0)
		goto free;
	if (rhashtable_insert_fast(&qp->by_syn, &context->syn_node, syn_params))
		goto erase;
	INIT_LIST_HEAD(&context->node);
	return context;

erase:
	xa_erase(&qp->contexts, context->id);
free:
	kfree(context);
	return NULL;
}

static void close_context(struct ru_qp *qp, struct context *context)
{
	struct ru_message *message, *next;

	list_for_each_entry_safe(message, next, &context->messages, node)
		ru_rq_abandon(qp, message);
	list_del(&context->node);
	rhashtable_remove_fast(&qp->by_syn, &context->syn_node, syn_params);
	xa_erase(&qp->contexts, context->id);
	kfree_rcu(context, rcu);
}

static void expire_oldest(struct ru_qp *qp, struct list_head *by_age)
{
	struct context *context, *next;

	list_for_each_entry_safe(context, next, by_age, node) {
		if (time_before(jiffies, context->expires)) {
			ru_qp_wake_at(qp, context->expires);
			return;
		}
		close_context(qp, context);
	}
}

void ru_contexts_expire(struct ru_qp *qp)
{
	for (int i = 0; i < RU_RETENTIONS; i++)
		expire_oldest(qp, &qp->by_age[i]);
}

void ru_contexts_flush(struct ru_qp *qp)
{
	struct context *context, *next;

	for (int i = 0; i < RU_RETENTIONS; i++) {
		list_for_each_entry_safe(context, next, &qp->by_age[i], node)
			close_context(qp, context);
	}
}

/* A packet has come for @context, and says how long the next one can take. */
static void retain(struct ru_qp *qp, struct context *context, const struct ru_packet *packet)
{
	bool patient = packet->delivery & RU_PATIENT;

	context->expires = jiffies + RU_CONTEXT_IDLE + (patient ? RU_MAX_PATIENCE : 0);
	list_move_tail(&context->node, &qp->by_age[patient ? RU_LONG : RU_BRIEF]);
	ru_qp_wake_at(qp, context->expires);
}

static bool is_inquiry(const struct ru_packet *packet)
{
	return !packet->context &&
	       (packet->delivery & (RU_SYN | RU_CLOSING | RU_PATIENT)) == RU_PATIENT;
}

/*
 * An inquiry comes long after its flow's first SYN. If the QP has been reset or made again
 * since, that may have been carried out and forgotten. The margin is for the two hosts' clocks.
 */
static bool may_open(const struct ru_qp *qp, const struct ru_packet *packet)
{
	u64 age = jiffies64_to_msecs(jiffies - qp->running_since);

	if (packet->delivery & RU_CLOSING)
		return false;
	return (packet->delivery & RU_SYN) ||
	       (is_inquiry(packet) && age - age / 1024 > packet->silence);
}

/* A packet that was held opens none: a copy of it may have been carried out, and forgotten. */
static struct context *find_context(struct ru_qp *qp, const struct ru_arrival *arrival)
{
	const struct ru_packet *packet = &arrival->packet;
	bool syn = packet->delivery & RU_SYN;
	struct context *context;

	if (syn || is_inquiry(packet) || (packet->delivery & RU_CLOSING)) {
		const struct syn_key syn_key = {
			*arrival->source, syn ? packet->psn - packet->context : packet->first_psn,
			packet->flow
		};

		return rhashtable_lookup(&qp->by_syn, &syn_key, syn_params) ?:
		       (!arrival->held && may_open(qp, packet) ? open_context(qp, &syn_key) : NULL);
	}
	context = xa_load(&qp->contexts, packet->context);
	return context && context->syn_key.flow == packet->flow &&
	       ipv6_addr_equal(&context->syn_key.source, arrival->source) &&
	       (s32)(packet->base - context->base) <= (s32)MAX_SKIP ? context : NULL;
}

/* Moves the base past the PSNs that have been seen, whose bits are then free for later ones. */
static void advance_base(struct context *context)
{
	while (__test_and_clear_bit(context->base % RU_SPAN, context->seen))
		context->base++;
}

static void slide_to(struct context *context, u32 base)
{
	for (u32 left = min_t(u32, base - context->base, RU_SPAN); left; left--)
		__clear_bit(context->base++ % RU_SPAN, context->seen);
	context->base = base;
	advance_base(context);
}

/* The bits of an ACK, from the PSN @from on. */
static u64 seen_bits(const struct context *context, u32 from)
{
	unsigned int start = from % RU_SPAN, before_wrap = min(RU_SPAN - start, RU_ACK_BITS);
	u64 bits = bitmap_read(context->seen, start, before_wrap);

	if (before_wrap < RU_ACK_BITS)
		bits |= (u64)context->seen[0] << before_wrap;
	return bits;
}

/* The initiator will send no PSN before @base again, whether or not we have seen it. */
static void clear_before(struct ru_qp *qp, struct context *context, u32 base)
{
	struct ru_message *message, *next;

	if ((s32)(base - context->base) <= 0)
		return;
	slide_to(context, base);
	list_for_each_entry_safe(message, next, &context->messages, node) {
		if ((s32)(context->base - message->last_psn) > 0)
			ru_rq_abandon(qp, message);
	}
}

/* What a response says of how its request came. */
static u8 echo(const struct ru_arrival *arrival)
{
	return (arrival->packet.delivery & (RU_REPEATED | RU_PATIENT)) |
	       (arrival->marked ? RU_MARKED : 0);
}

static void nack(const struct ru_arrival *arrival, u16 context, enum ru_nack_code code)
{
	const struct ru_packet *request = &arrival->packet;
	const struct ru_packet packet = {
		RU_NACK, echo(arrival), .code = code, .flow = request->flow,
		.context = context, .job = request->job, .psn = request->psn,
	};

	ru_reply(arrival, &packet);
}

/* With @data it answers a read. */
static void make_ack(struct ru_packet *ack, const struct ru_arrival *arrival,
		     const struct context *context, enum ru_result result, bool data)
{
	const struct ru_packet *request = &arrival->packet;
	/* The bitmap starts at the base, unless it would then end before the request. */
	u32 from = context->base + max_t(s32, request->psn - context->base - (RU_ACK_BITS - 1), 0);

	*ack = (struct ru_packet){
		.type		= RU_ACK,
		.delivery	= echo(arrival),
		.opcode		= data ? RU_READ : 0,
		.code		= result,
		.flow		= request->flow,
		.context	= context->id,
		.message	= request->message,
		.job		= request->job,
		.psn		= request->psn,
		.base		= context->base,
		.span		= RU_SPAN,
		.seen_from	= from,
		.seen		= seen_bits(context, from),
		.total		= result == RU_OK ? request->total : 0,
		.length		= data ? request->total : 0,
	};
}

/*
 * For a request whose QP or context does not exist. A flow that had reached it before is told at
 * once. A SYN gets no response and so comes again, which lets a job's ranks start in any order.
 */
void ru_target_nack_unknown(const struct ru_arrival *arrival, enum ru_nack_code code)
{
	if (!(arrival->packet.delivery & (RU_SYN | RU_CLOSING)))
		nack(arrival, 0, code);
}

/* The cursor spans the whole message, so one that is partly out of range touches nothing. */
static enum ru_result open_memory(struct ru_qp *qp, const struct ru_packet *packet, u32 access,
				  struct keel_sge *range, struct soft_cursor *cursor)
{
	const struct soft_asker asker = soft_qp_asker(&qp->base, access);

	if (!(qp->base.attr.access & access)) {
		ru_qp_explain(qp, -EACCES, "its access flags do not allow a remote %s",
			      packet->opcode == RU_READ ? "read" : "write");
		return RU_FORBIDDEN;
	}
	/* No key is 0, or has more than 32 bits. */
	*range = (struct keel_sge){
		packet->address, packet->total, packet->key <= U32_MAX ? packet->key : 0
	};
	soft_cursor_init(cursor, &asker, range, 1, packet->offset);
	cursor->waiter = &qp->hold.waiter;
	return RU_OK;
}

static enum ru_result close_memory(struct ru_qp *qp, struct soft_cursor *cursor)
{
	soft_cursor_close(cursor);
	if (soft_cursor_waits(cursor))
		return RU_ABSENT;
	soft_cursor_explain(cursor, &qp->base);
	return cursor->problem ? RU_BAD_KEY : RU_OK;
}

static enum ru_result serve_read(struct ru_qp *qp, const struct context *context,
				 const struct ru_arrival *arrival)
{
	struct keel_sge range;
	struct soft_cursor cursor;
	enum ru_result result;
	struct ru_packet ack;

	if (arrival->packet.total > ru_payload_limit(arrival->netdev))
		return RU_TOO_LONG;
	result = open_memory(qp, &arrival->packet, IB_UVERBS_ACCESS_REMOTE_READ, &range, &cursor);
	if (result != RU_OK)
		return result;
	make_ack(&ack, arrival, context, RU_OK, true);
	ru_reply_with_data(arrival, &ack, &cursor);
	return close_memory(qp, &cursor);
}

static enum ru_result serve_write(struct ru_qp *qp, const struct ru_arrival *arrival)
{
	struct keel_sge range;
	struct soft_cursor cursor;
	enum ru_result result;

	result = open_memory(qp, &arrival->packet, IB_UVERBS_ACCESS_REMOTE_WRITE, &range, &cursor);
	if (result != RU_OK)
		return result;
	soft_cursor_write(&cursor, arrival->payload, arrival->packet.length);
	return close_memory(qp, &cursor);
}

/* Any packet may be the first to come. All but the last are full, so each tells where it ends. */
static struct ru_message *find_message(struct ru_qp *qp, struct context *context,
				       const struct ru_packet *packet)
{
	u32 last_psn = packet->psn;
	struct ru_message *message;
	unsigned int count = 0;

	if (!(packet->flags & RU_LAST))
		last_psn += (packet->total - packet->offset - 1) / packet->length;
	list_for_each_entry(message, &context->messages, node) {
		if (message->last_psn == last_psn && message->total == packet->total)
			return message;
		count++;
	}

	/* Failed messages stay until the base passes them, so the packet there must get in. */
	message = count < MAX_MESSAGES + (packet->psn == context->base) ? ru_rq_take(qp) : NULL;
	if (message) {
		list_move_tail(&message->node, &context->messages);
		message->last_psn = last_psn;
		message->total = packet->total;
	}
	return message;
}

/* A send, or a write with an immediate whose data has been placed. 0 if there is no receive. */
static enum ru_result serve_message(struct ru_qp *qp, struct context *context,
				    const struct ru_arrival *arrival)
{
	const struct ru_packet *packet = &arrival->packet;
	struct ru_message *message = find_message(qp, context, packet);

	if (!message)
		return 0;
	if (message->result == RU_OK && packet->opcode == RU_SEND &&
	    !ru_rq_place(qp, message, arrival))
		return RU_ABSENT;
	if (message->result != RU_OK)
		return message->result;

	if (packet->flags & RU_FIRST)
		message->immediate = packet->immediate;
	message->placed += packet->length;
	if (message->placed >= message->total)
		ru_rq_complete(qp, message, packet);
	return ru_qp_is_running(qp) ? RU_OK : RU_FAILED;
}

static enum ru_result serve(struct ru_qp *qp, struct context *context,
			    const struct ru_arrival *arrival)
{
	const struct ru_packet *packet = &arrival->packet;
	enum ru_result result;

	if (packet->opcode == RU_READ)
		return serve_read(qp, context, arrival);
	if (packet->opcode == RU_WRITE) {
		result = serve_write(qp, arrival);
		if (result != RU_OK || !(packet->flags & RU_IMMEDIATE))
			return result;
	}
	return serve_message(qp, context, arrival);
}

/* False if the request is to wait for a page. */
static bool respond(struct ru_qp *qp, struct context *context, const struct ru_arrival *arrival,
		    struct ru_packet *ack)
{
	const struct ru_packet *packet = &arrival->packet;
	enum ru_result result;
	s32 ahead;

	/* After this a packet is less than RU_SPAN ahead, since it is so of its own base. */
	clear_before(qp, context, packet->base);
	ahead = packet->psn - context->base;
	if (ahead < 0 || ahead >= RU_SPAN || test_bit(packet->psn % RU_SPAN, context->seen)) {
		roce_qp_count(qp, ROCE_DUPLICATES);
		if (ahead >= -RU_SPAN && ahead < RU_SPAN)
			make_ack(ack, arrival, context, RU_OK, false);
		return true;
	}

	result = serve(qp, context, arrival);
	if (unlikely(result == RU_ABSENT))
		return false;
	if (!result) {
		roce_qp_count(qp, ROCE_RNR_SENT);
		nack(arrival, context->id, RU_NOT_READY);
	} else if (result != RU_OK) {
		roce_qp_count(qp, result == RU_TOO_LONG ? ROCE_DROP_TOO_LONG : ROCE_DROP_ACCESS);
		atomic64_inc(&qp->job->base.drops);
		make_ack(ack, arrival, context, result, false);
	} else if (packet->opcode != RU_READ) {
		__set_bit(packet->psn % RU_SPAN, context->seen);
		advance_base(context);
		/* The initiator should hear soon of a mark, and of a gap, which may be a loss. */
		if (ahead || arrival->marked || (packet->delivery & RU_ACK_REQUEST))
			make_ack(ack, arrival, context, RU_OK, false);
	}
	return true;
}

/*
 * A first copy is held in silence, since most faults end before it is missed. Any other is told
 * to come again, which also tells the initiator that we are there. If nothing else waits it is held
 * as well: by the time that it comes again, the waiter may have forgotten how its fault ended.
 */
static void wait_for_page(struct ru_qp *qp, const struct context *context,
			  const struct ru_arrival *arrival)
{
	bool is_first = !(arrival->packet.delivery & RU_REPEATED);

	if ((is_first || roce_hold_is_empty(&qp->hold)) && ru_held_add(qp, arrival) && is_first)
		return;
	roce_qp_count(qp, ROCE_RNR_SENT);
	nack(arrival, context->id, RU_NOT_READY);
}

/* Goes on with the requests that are held. Under RCU, with the QP's lock. */
void ru_target_serve_held(struct ru_qp *qp)
{
	for (int budget = ROCE_BUDGET; !roce_hold_is_empty(&qp->hold); budget--) {
		const struct ru_arrival *arrival = ru_held_peek(qp);
		struct context *context = arrival ? find_context(qp, arrival) : NULL;
		struct ru_packet ack = {};

		if (!budget || !ru_qp_is_running(qp)) {
			ru_qp_defer(qp);
			return;
		}
		if (context && !respond(qp, context, arrival, &ack))
			return;
		if (ack.type)
			ru_reply(arrival, &ack);
		ru_held_remove(qp);
		if (!context)
			keel_waiter_clear(&qp->hold.waiter);
	}
}

/* Returns the counter of the reason to drop it, or 0. It may leave an @ack to be sent. */
static enum roce_counter deliver(struct ru_qp *qp, const struct ru_arrival *arrival,
				 struct ru_packet *ack)
{
	struct context *context;

	guard(spinlock)(&qp->lock);
	ru_count_arrival(qp, arrival);
	if (!ru_qp_is_running(qp))
		return ROCE_DROP_QP_STATE;
	context = find_context(qp, arrival);
	if (!context)
		return ROCE_DROP_NO_CONTEXT;
	retain(qp, context, &arrival->packet);
	if (is_inquiry(&arrival->packet))
		nack(arrival, context->id, RU_NO_CONTEXT);
	else if (!(arrival->packet.delivery & RU_CLOSING) && !respond(qp, context, arrival, ack))
		wait_for_page(qp, context, arrival);
	return 0;
}

void ru_target_receive(struct ru_arrival *arrival)
{
	struct ru_qp *qp = xa_load(&arrival->job->qps, arrival->packet.qpn);
	struct ru_packet ack __uninitialized;
	enum roce_counter drop;

	/* An ACK leaves without the lock, which the owner may already want to post an answer. */
	ack.type = 0;
	arrival->target = qp ? &qp->base : NULL;
	drop = qp ? deliver(qp, arrival, &ack) : ROCE_DROP_NO_QP;
	if (ack.type)
		ru_reply(arrival, &ack);

	/* It is no fault to close a flow whose target has gone first. */
	if (drop && !(arrival->packet.delivery & RU_CLOSING)) {
		ru_job_drop(arrival->job, drop);
		ru_target_nack_unknown(arrival, RU_NO_CONTEXT);
	}
}
