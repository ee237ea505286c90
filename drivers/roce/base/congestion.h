/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that one user sends from one GID to one address, in one class, meets the same
 * queues. So it has one congestion context, with one window, and another for what the user
 * reads from there. A thousand QPs then load the network as one TCP connection does.
 *
 * Each RC QP and each RU flow has a share in such a context. If the window has no room for
 * it, the share waits in the context's queue, and is resumed with a batch in its turn.
 * The context's lock nests inside that of a share's owner.
 */
#ifndef _KEEL_ROCE_BASE_CONGESTION_H
#define _KEEL_ROCE_BASE_CONGESTION_H

#include <linux/hrtimer.h>
#include <linux/rhashtable-types.h>
#include <keel/provider.h>

#include "sender.h"
#include "window.h"

/* No time-out is shorter: a software peer is only as prompt as its scheduler. */
#define ROCE_MIN_RTO_NS (16 * NSEC_PER_MSEC)

enum roce_direction {
	ROCE_OUTBOUND,			/* sends and writes */
	ROCE_INBOUND,			/* the responses to reads and atomics */
	ROCE_DIRECTIONS
};

/* The user is part of it so that nobody can shrink another's window, or stand in their queue. */
struct roce_congestion_key {
	struct in6_addr destination;
	const struct keel_gid *source;
	kuid_t user;
	u8 traffic_class;
	u8 service_level;
	u16 direction;
};

struct roce_congestion {
	struct roce_congestion_key key;
	struct rhash_head node;
	refcount_t ref;
	struct rcu_work free_work;
	struct roce_sender senders[ROCE_SENDERS];
	struct hrtimer pacing_timer;

	atomic_t charged;		/* all the shares' packets */

	spinlock_t lock;		/* the rest */
	struct roce_window window;
	struct list_head waiting;
	struct list_head granted;	/* those whose turn has come, until they are resumed */
	u64 next_batch_at;
	u64 next_probe_at;
	u64 late_answer;		/* how long one took, if none has been measured since */

	/* These are also read without it. */
	u32 waiters;
	u32 limit;			/* the window, in whole packets */
	u32 batch;
	bool paced;
	bool silent;			/* the peer has stopped answering any share */
	unsigned long rto;
	unsigned long first_rto;
	unsigned long active_at;
	u64 rtt_bound;
};

#define ROCE_SHARE_WAITS (-1)

struct roce_share;

/* Tells the owner of a share that its turn has come. It runs in a softirq, under RCU, unlocked. */
typedef void roce_resume_fn(struct roce_share *share);

struct roce_share {
	struct roce_congestion *context;	/* without one, reports have no effect */
	roce_resume_fn *resume;
	u32 depth;			/* batches that it can have in flight; 0 for any number */
	bool has_lane;			/* its packets stay in order whichever CPU resumes it */

	/* The owner's. All three counts are charged to the context. */
	u32 credit;			/* packets that it may send now */
	u32 held;			/* sent, and not acknowledged */
	u32 acked;			/* acknowledged, and not yet given back */
	u64 rtt;			/* a sample that is still to be passed on */

	/* Under the context's lock. */
	struct list_head turn;
	u32 wanted;
	s32 granted;			/* credit to collect, or ROCE_SHARE_WAITS */
};

int roce_congestion_init(void);
void roce_congestion_exit(void);
struct roce_congestion *roce_congestion_get(const struct keel_path *path, kuid_t user,
					    enum roce_direction direction, gfp_t gfp);
void roce_congestion_put(struct roce_congestion *context);

/* For share.c and share.h. */

/* A share that can have few batches in flight needs larger ones to fill its part of the window. */
static inline u32 roce_congestion_batch(const struct roce_congestion *context,
					const struct roce_share *share, u32 wanted, u32 contenders)
{
	u32 batch = READ_ONCE(context->batch);

	if (share->depth)
		batch = max(batch, READ_ONCE(context->limit) / (share->depth * contenders));
	return min(wanted, batch);
}

/*
 * Whether ACKs can teach the context anything, with @in_flight packets. A window that is
 * mostly unused neither grows nor builds a queue, so one report in a jiffy is enough for it.
 */
static inline bool roce_congestion_wants_acks(const struct roce_congestion *context, u32 in_flight)
{
	return 2 * in_flight >= READ_ONCE(context->limit) || READ_ONCE(context->paced) ||
	       time_after(jiffies, READ_ONCE(context->active_at));
}

/* With the context's lock. */
u64 roce_congestion_rto(const struct roce_congestion *context);
u64 roce_congestion_packet_time(const struct roce_congestion *context);
void roce_congestion_publish(struct roce_congestion *context, u64 now);
void roce_congestion_serve(struct roce_congestion *context, const struct roce_share *caller);

#endif
