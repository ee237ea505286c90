// SPDX-License-Identifier: GPL-2.0
/* Congestion contexts: who may send how much, and when. window.c has the arithmetic. */

#include <linux/rhashtable.h>

#include "compat.h"
#include "congestion.h"
#include "work.h"

/* A batch ends in a request for an ACK. It is at most this many packets, and this long. */
#define MAX_BATCH		64U
#define BATCH_NS		(2 * NSEC_PER_MSEC)

/* On a shorter path the whole window fits the queue, and ACKs alone space the packets. */
#define PACED_RTT_NS		(500 * NSEC_PER_USEC)
#define MAX_GAP_NS		(200 * NSEC_PER_MSEC)

#define INITIAL_RTO_NS		(100 * NSEC_PER_MSEC)

/*
 * How far a window may exceed the path. A QP with a max_rd_atomic of 1 leaves the link
 * idle for a round trip after each request, so its requests have to be several long.
 */
static const u32 headroom[ROCE_DIRECTIONS] = { [ROCE_OUTBOUND] = 3, [ROCE_INBOUND] = 8 };

static const struct rhashtable_params by_key = {
	.key_offset		= offsetof(struct roce_congestion, key),
	.key_len		= sizeof(struct roce_congestion_key),
	.head_offset		= offsetof(struct roce_congestion, node),
	.automatic_shrinking	= true,
};

static struct rhashtable contexts;
static DEFINE_SPINLOCK(contexts_lock);	/* the table, and counts that reach 0 */

u64 roce_congestion_rto(const struct roce_congestion *context)
{
	const struct roce_window *window = &context->window;

	if (!window->srtt)
		return INITIAL_RTO_NS;
	return max_t(u64, 2 * roce_window_rtt(window) + 4 * window->rttvar, ROCE_MIN_RTO_NS);
}

/* A timer can fire up to a jiffy before its length has passed. */
static unsigned long timer_length(u64 ns)
{
	return DIV_ROUND_UP(ns, TICK_NSEC) + 1;
}

/* After the window has changed. */
void roce_congestion_publish(struct roce_congestion *context, u64 now)
{
	const struct roce_window *window = &context->window;
	u32 limit = max(window->size / ROCE_PACKET, 1U);
	u64 batch = window->srtt ? (u64)limit * BATCH_NS / window->srtt : MAX_BATCH;
	u64 rto = roce_congestion_rto(context);

	WRITE_ONCE(context->limit, limit);
	WRITE_ONCE(context->batch, min_t(u32, clamp_t(u64, batch, 2, MAX_BATCH),
					 DIV_ROUND_UP(limit, 4)));
	WRITE_ONCE(context->paced, context->silent || context->next_batch_at > now ||
		   window->size < ROCE_PACKET || window->min_rtt > PACED_RTT_NS);
	WRITE_ONCE(context->rto, timer_length(rto));
	WRITE_ONCE(context->first_rto, timer_length(max(rto, context->late_answer * 3 / 2)));
	WRITE_ONCE(context->rtt_bound,
		   roce_window_rtt(window) + max(4 * window->rttvar, window->srtt / 4));
}

/* The time that a packet takes at the window's rate. */
u64 roce_congestion_packet_time(const struct roce_congestion *context)
{
	const struct roce_window *window = &context->window;

	return min(window->srtt * ROCE_PACKET / window->size, max_t(u64, window->srtt, MAX_GAP_NS));
}

/* Moves the time of the next batch on, past one of @packets. */
static void pace(struct roce_congestion *context, u32 packets, u64 now)
{
	const struct roce_window *window = &context->window;
	u64 gap = roce_congestion_packet_time(context), unused = 0;

	if (context->silent) {
		/* Each share must find out soon for itself, or a dead peer is reported late. */
		gap = roce_congestion_rto(context) / 2 / context->waiters;
	} else if (window->size >= ROCE_PACKET) {
		/* The pace must leave the window room to grow, and not delay a short message. */
		gap = window->size < window->threshold ? gap / 2 : gap * 4 / 5;
		unused = max_t(u64, NSEC_PER_MSEC, gap * ROCE_INITIAL_WINDOW / ROCE_PACKET);
		if (window->min_rtt <= PACED_RTT_NS)
			gap = 0;
	}
	context->next_batch_at = max(context->next_batch_at + unused, now) - unused + packets * gap;
}

/* Whether the pace allows a batch now. If not, the timer comes back when it does. */
static bool keep_pace(struct roce_congestion *context, u32 packets)
{
	u64 now;

	if (!context->paced)
		return true;
	now = ktime_get_ns();
	if (now < context->next_batch_at) {
		hrtimer_start(&context->pacing_timer, context->next_batch_at,
			      HRTIMER_MODE_ABS_SOFT);
		return false;
	}
	pace(context, packets, now);
	return true;
}

/* Gives what room there is to those who wait. @caller will collect its own without a call. */
void roce_congestion_serve(struct roce_congestion *context, const struct roce_share *caller)
{
	struct roce_share *share, *next;

	lockdep_assert_held(&context->lock);
	list_for_each_entry_safe(share, next, &context->waiting, turn) {
		u32 packets = roce_congestion_batch(context, share, share->wanted,
						    context->waiters);

		if (context->silent)
			packets = 1;
		else if (atomic_read(&context->charged) + packets > context->limit)
			return;
		if (!keep_pace(context, packets))
			return;

		atomic_add(packets, &context->charged);
		WRITE_ONCE(context->waiters, context->waiters - 1);
		WRITE_ONCE(share->granted, packets);
		list_del_init(&share->turn);
		if (share == caller)
			continue;
		list_add_tail(&share->turn, &context->granted);
		roce_sender_start(context, smp_processor_id());
	}
}

static enum hrtimer_restart roce_congestion_pacing_timer(struct hrtimer *timer)
{
	struct roce_congestion *context = container_of(timer, struct roce_congestion, pacing_timer);

	guard(spinlock)(&context->lock);
	roce_congestion_serve(context, NULL);
	return HRTIMER_NORESTART;
}

static void roce_congestion_free_work(struct work_struct *work)
{
	struct roce_congestion *context =
		container_of(to_rcu_work(work), struct roce_congestion, free_work);

	hrtimer_cancel(&context->pacing_timer);
	roce_senders_exit(context);
	kfree(context);
}

static struct roce_congestion *alloc_context(const struct roce_congestion_key *key, gfp_t gfp)
{
	struct roce_congestion *context = kzalloc(sizeof(*context), gfp);

	if (!context)
		return NULL;
	context->key = *key;
	refcount_set(&context->ref, 1);
	INIT_RCU_WORK(&context->free_work, roce_congestion_free_work);
	roce_senders_init(context);
	hrtimer_setup(&context->pacing_timer, roce_congestion_pacing_timer, CLOCK_MONOTONIC,
		      HRTIMER_MODE_ABS_SOFT);
	spin_lock_init(&context->lock);
	INIT_LIST_HEAD(&context->waiting);
	INIT_LIST_HEAD(&context->granted);
	context->active_at = jiffies;
	roce_window_init(&context->window, headroom[key->direction]);
	roce_congestion_publish(context, 0);
	return context;
}

/* The caller keeps the path's GID while it has the context. NULL without memory. */
struct roce_congestion *roce_congestion_get(const struct keel_path *path, kuid_t user,
					    enum roce_direction direction, gfp_t gfp)
{
	const struct roce_congestion_key key = {
		.destination	= path->dest.dgid,
		.source		= path->sgid,
		.user		= user,
		.traffic_class	= path->dest.traffic_class,
		.service_level	= path->dest.service_level,
		.direction	= direction,
	};
	struct roce_congestion *new, *found;

	scoped_guard(rcu) {
		found = rhashtable_lookup(&contexts, &key, by_key);
		if (found && refcount_inc_not_zero(&found->ref))
			return found;
	}
	new = alloc_context(&key, gfp);
	if (!new)
		return NULL;

	guard(spinlock_bh)(&contexts_lock);
	found = rhashtable_lookup_get_insert_fast(&contexts, &new->node, by_key);
	if (!found)
		return new;
	kfree(new);
	if (IS_ERR(found))
		return NULL;
	refcount_inc(&found->ref);
	return found;
}

/* It does not sleep, and takes NULL. */
void roce_congestion_put(struct roce_congestion *context)
{
	if (!context || refcount_dec_not_one(&context->ref))
		return;
	guard(spinlock_bh)(&contexts_lock);
	if (!refcount_dec_and_test(&context->ref))
		return;
	rhashtable_remove_fast(&contexts, &context->node, by_key);
	roce_queue_rcu_work(&context->free_work);
}

int __init roce_congestion_init(void)
{
	return rhashtable_init(&contexts, &by_key);
}

/* The last contexts are then on the workqueue, which must still be there. */
void roce_congestion_exit(void)
{
	rcu_barrier();
	rhashtable_destroy(&contexts);
}
