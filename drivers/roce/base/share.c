// SPDX-License-Identifier: GPL-2.0
/* What a QP or a flow claims from its congestion context, and reports to it. */

#include "share.h"

#define IDLE_HALF_LIFE HZ

void roce_share_init(struct roce_share *share, roce_resume_fn *resume)
{
	share->resume = resume;
	INIT_LIST_HEAD(&share->turn);
}

static void release_credit(struct roce_congestion *context, u32 packets)
{
	/* This is a full barrier, which pairs with that in wait_for_turn(). */
	atomic_sub_return(packets, &context->charged);
	if (!READ_ONCE(context->waiters))
		return;
	guard(spinlock)(&context->lock);
	roce_congestion_serve(context, NULL);
}

/* Takes the share out of the queue, and makes what it was granted its credit. */
static void collect(struct roce_share *share)
{
	struct roce_congestion *context = share->context;

	lockdep_assert_held(&context->lock);
	if (share->granted == ROCE_SHARE_WAITS)
		WRITE_ONCE(context->waiters, context->waiters - 1);
	else
		share->credit += share->granted;
	WRITE_ONCE(share->granted, 0);
	list_del_init(&share->turn);
}

/* Leaves the share's context, if it has one, and takes over the count on @context or NULL. */
void roce_share_join(struct roce_share *share, struct roce_congestion *context)
{
	struct roce_congestion *old = share->context;

	if (old) {
		scoped_guard(spinlock, &old->lock)
			collect(share);
		release_credit(old, share->credit + share->held + share->acked);
		roce_congestion_put(old);
	}
	share->credit = 0;
	share->held = 0;
	share->acked = 0;
	share->rtt = 0;
	share->context = context;
}

static bool has_been_idle(const struct roce_congestion *context)
{
	return time_after(jiffies, READ_ONCE(context->active_at) + IDLE_HALF_LIFE);
}

static void wait_for_turn(struct roce_share *share, u32 wanted)
{
	struct roce_congestion *context = share->context;

	if (has_been_idle(context)) {
		roce_window_decay(&context->window,
				  (jiffies - context->active_at) / IDLE_HALF_LIFE);
		WRITE_ONCE(context->active_at, jiffies);
		roce_congestion_publish(context, ktime_get_ns());
	}
	share->wanted = wanted;
	WRITE_ONCE(share->granted, ROCE_SHARE_WAITS);
	list_add_tail(&share->turn, &context->waiting);
	WRITE_ONCE(context->waiters, context->waiters + 1);
	/* Either we see the room that is being given back, or its giver sees us. */
	smp_mb();
	roce_congestion_serve(context, share);
}

static bool claim_at_once(struct roce_share *share, u32 wanted)
{
	struct roce_congestion *context = share->context;
	u32 packets = roce_congestion_batch(context, share, wanted, 1);
	int charged = atomic_read(&context->charged);

	if (READ_ONCE(context->waiters) || READ_ONCE(context->paced) || has_been_idle(context))
		return false;
	do {
		if (charged + packets > READ_ONCE(context->limit))
			return false;
	} while (!atomic_try_cmpxchg(&context->charged, &charged, charged + packets));
	share->credit = packets;
	return true;
}

/**
 * roce_share_claim() - ask for room to send
 * @share: one that has a context
 * @wanted: packets that its owner has ready, or fewer; at least 1
 *
 * The last packet of the credit must ask for an ACK, since no more may follow for a while.
 *
 * Return: the credit. If that is 0 the share is in the queue, and will be resumed.
 */
u32 roce_share_claim(struct roce_share *share, u32 wanted)
{
	s32 granted = READ_ONCE(share->granted);

	if (share->credit || granted == ROCE_SHARE_WAITS ||
	    (!granted && claim_at_once(share, wanted)))
		return share->credit;

	guard(spinlock)(&share->context->lock);
	if (!granted)
		wait_for_turn(share, wanted);
	if (share->granted > 0)
		collect(share);
	return share->credit;
}

/* Adds the owner's last @packets to a batch that it has used up, if they are fewer and fit now. */
void roce_share_claim_tail(struct roce_share *share, u32 packets)
{
	if (packets < READ_ONCE(share->context->batch) && !READ_ONCE(share->granted))
		claim_at_once(share, packets);
}

/*
 * Releases the credit that the owner has found no use for. A share that waits keeps its place in
 * the queue. So does one that has been granted credit but not yet resumed: the grant may have come
 * just after the owner's claim failed, and without the call that follows it the owner would never
 * send again.
 */
void __roce_share_yield(struct roce_share *share)
{
	if (READ_ONCE(share->granted) > 0) {
		guard(spinlock)(&share->context->lock);
		if (list_empty(&share->turn))
			collect(share);
	}
	if (share->credit)
		release_credit(share->context, share->credit);
	share->credit = 0;
}

/* Holds every share back for a while, which lets the bottleneck's queue drain. */
static void hold_off(struct roce_congestion *context, u64 duration, u64 now)
{
	context->next_batch_at = max(context->next_batch_at, now + duration);
}

static void report_acks(struct roce_share *share, u32 in_flight)
{
	struct roce_congestion *context = share->context;
	struct roce_window *window = &context->window;
	u64 now = ktime_get_ns();

	if (unlikely(context->silent)) {
		WRITE_ONCE(context->silent, false);
		context->next_batch_at = 0;
	}
	if (share->rtt) {
		context->late_answer = 0;
		if (roce_window_measure(window, share->rtt, now))
			hold_off(context, window->srtt, now);
	}
	roce_window_grow(window, share->acked, in_flight, now);
	WRITE_ONCE(context->active_at, jiffies);
	roce_congestion_publish(context, now);
	roce_congestion_serve(context, share);
}

/*
 * The peer has answered, and @packets of those that the share holds have arrived; that may be
 * none. Room goes back in batches. If nobody waits, the window does without a report that
 * has no news for it, or that finds another CPU in the context's lock.
 */
void roce_share_acked(struct roce_share *share, u32 packets)
{
	struct roce_congestion *context = share->context;
	u32 in_flight;

	if (!context)
		return;
	packets = min(packets, share->held);
	share->held -= packets;
	share->acked += packets;
	if (share->held && share->acked < READ_ONCE(context->batch) && !READ_ONCE(context->silent))
		return;

	in_flight = atomic_fetch_sub(share->acked, &context->charged);
	if (READ_ONCE(context->waiters)) {
		guard(spinlock)(&context->lock);
		report_acks(share, in_flight);
	} else if ((share->rtt || roce_congestion_wants_acks(context, in_flight)) &&
		   spin_trylock(&context->lock)) {
		report_acks(share, in_flight);
		spin_unlock(&context->lock);
	}
	share->acked = 0;
	share->rtt = 0;
}

/* Up to @packets no longer count as being in the network, though they have not arrived. */
void roce_share_write_off(struct roce_share *share, u32 packets)
{
	packets = min(packets, share->held);
	share->held -= packets;
	if (packets || share->acked)
		release_credit(share->context, packets + share->acked);
	share->acked = 0;
}

/**
 * roce_share_congested() - report a packet that was lost or marked
 * @share: whose it was
 * @age: the time since it was sent, or 0 if that is unknown
 * @stale: packets behind it that are on their way to be thrown away
 *
 * Stale packets bring no ACKs, so their room is written off while they still fill the
 * queue. What is sent in their place would be dropped at once, so it waits for half of the
 * time that they spend there.
 */
void roce_share_congested(struct roce_share *share, u64 age, u32 stale)
{
	struct roce_congestion *context = share->context;
	struct roce_window *window;
	u64 now, queueing;

	if (!context)
		return;
	guard(spinlock)(&context->lock);
	window = &context->window;
	now = ktime_get_ns();
	queueing = roce_window_rtt(window) - window->min_rtt;
	if (stale)
		hold_off(context, queueing * min(stale, context->limit) / context->limit / 2, now);
	roce_window_cut(window, age, now);
	roce_congestion_publish(context, now);
}

/*
 * The share has had no response for @age, and is about to send a probe. The cause may be a dead
 * QP at the peer, and that must not hurt the other shares. So its packets stop counting against
 * the window, and the window is cut only when the probe's response shows a loss. There are two
 * exceptions: when the peer answers no share at all, and in slow start, where the window would
 * double again meanwhile. Returns whether the peer answers no share at all.
 */
bool roce_share_timed_out(struct roce_share *share, u64 age)
{
	struct roce_congestion *context = share->context;

	if (!context)
		return false;
	scoped_guard(spinlock, &context->lock) {
		struct roce_window *window = &context->window;
		u64 now = ktime_get_ns();

		if (context->silent)
			break;
		if (min(age, now - window->heard_at) >= 2 * roce_congestion_rto(context)) {
			WRITE_ONCE(context->silent, true);
			roce_window_collapse(window, now);
		} else if (share->held && window->size < window->threshold) {
			roce_window_cut(window, age, now);
		}
		roce_congestion_publish(context, now);
		roce_congestion_serve(context, NULL);
	}
	roce_share_write_off(share, share->held);
	return READ_ONCE(context->silent);
}

/*
 * A response has come after a probe. It may be to either copy of the packet, so it is no sample of
 * the round trip. But if the round trip has grown beyond the time-out, every packet is probed,
 * there is never a sample, and the time-out never adapts. So the next packet is given as long as
 * this one took before it is probed.
 */
void roce_share_answered_late(struct roce_share *share, u64 age)
{
	struct roce_congestion *context = share->context;

	if (!context)
		return;
	guard(spinlock)(&context->lock);
	context->late_answer = min(age, jiffies_to_nsecs(ROCE_MAX_PROBE_INTERVAL));
	roce_congestion_publish(context, ktime_get_ns());
}

/*
 * Probes take no room in the window, where those of dead QPs would crowd the living out.
 * Instead the repeated ones are spaced at the window's rate, so that a herd of them does
 * not overflow a queue. None waits longer than a round trip, or a large herd would be
 * reported dead late. Returns the jiffies until the share's may leave.
 */
unsigned long roce_share_book_probe(struct roce_share *share)
{
	struct roce_congestion *context = share->context;
	u64 now = ktime_get_ns(), slot;

	if (!context)
		return 0;
	guard(spinlock)(&context->lock);
	if (context->silent)
		return 0;
	slot = clamp(context->next_probe_at, now, now + context->window.srtt);
	context->next_probe_at = slot + roce_congestion_packet_time(context);
	return nsecs_to_jiffies(slot - now);
}

/* The longest round trip that is in line with those measured, in nanoseconds. */
u64 roce_share_rtt_bound(const struct roce_share *share)
{
	return share->context ? READ_ONCE(share->context->rtt_bound) : 0;
}

/* @shares has one for each direction. A window of less than a packet shows as 0. */
void roce_shares_describe(const struct roce_share *shares, struct keel_description *out)
{
	static const struct {
		const char *rtt, *window;
	} names[ROCE_DIRECTIONS] = {
		[ROCE_OUTBOUND]	= { "rtt_us", "cwnd" },
		[ROCE_INBOUND]	= { "read_rtt_us", "read_cwnd" },
	};

	for (int i = 0; i < ROCE_DIRECTIONS; i++) {
		struct roce_congestion *context = shares[i].context;

		if (!context)
			continue;
		guard(spinlock)(&context->lock);
		keel_describe(out, names[i].rtt, NULL,
			      DIV_ROUND_UP(context->window.srtt, NSEC_PER_USEC));
		keel_describe(out, names[i].window, NULL, context->window.size / ROCE_PACKET);
	}
}
