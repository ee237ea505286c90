/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A QP is two halves, each with its own lock: the requester serves the send
 * queue, and the responder serves the peer. Each runs in whichever context has
 * work for it, and hands over to the QP's work item only past its budget.
 *
 * A requester calls a responder of the same device directly, so the order is
 * sq.lock, then any rq.lock. Changing base.attr takes both, except that either
 * is enough to move the state to ERROR. Both are taken with bottom halves off.
 */
#ifndef _KEEL_ROCE_QP_H
#define _KEEL_ROCE_QP_H

#include <linux/timer.h>
#include <keel/next_hop.h>

#include "cork.h"
#include "reads.h"
#include "roce/base/device.h"
#include "roce/base/hold.h"
#include "roce/base/lane.h"
#include "roce/base/share.h"
#include "roce/base/work.h"
#include "soft/cursor.h"
#include "throttle.h"
#include "wire.h"
#include "wq.h"

/* Packets that one copy within the device stands for. */
#define ROCE_CHUNK	64

/*
 * PSNs here count in 32 bits, and are cut to 24 on the wire. In order:
 * unacked <= psn <= fresh <= assigned, and head <= next <= tail.
 */
struct roce_sq {
	spinlock_t lock;		/* the rest */
	struct roce_wq wq;
	void *wqes;			/* private copies of the requests from head to tail */
	u32 wqe_size;
	u32 wqe_mask;
	struct roce_reads reads;
	struct roce_share shares[ROCE_DIRECTIONS];
	struct keel_next_hop hop;
	struct keel_waiter waiter;	/* for its own pages, and those of a peer on this device */
	struct roce_lane lane;
	struct roce_cork cork;
	u32 peer_messages;		/* rq.msn at the last doorbell */
	u32 retransmitted;

	/* A start clears everything from here on. */
	u32 head;			/* the oldest request not completed */
	u32 next;			/* the one being sent */
	u32 tail;			/* the first not yet copied */

	u32 unacked;			/* the oldest PSN not acknowledged */
	u32 psn;			/* the next to send; a retry moves it back */
	u32 fresh;			/* the first never sent */
	u32 assigned;			/* the first that no request has */

	struct roce_share *timed;	/* that of the packet whose round trip is being measured */
	u64 timed_at;			/* when that left */
	u32 timed_psn;

	u64 probe_sent_at;		/* when the last probe left, by the same clock */
	u32 probed_from;		/* what psn was before the first probe */
	unsigned long waiting_since;	/* for progress */
	unsigned long probed_at;
	unsigned long retried_at;
	unsigned long held_until;	/* the end of a pause, or the time of a booked probe */
	u8 probes;			/* since the last response */
	u8 timeouts;			/* since the last progress */
	u8 rnr_naks;
	u8 stalls;
	bool paused;
	bool awaits_page;		/* and has stopped sending for now */
	bool probe_booked;
	bool recovering;		/* has gone back, and seen no progress since */
	bool drain_event_due;
};

/* The responder resource of a read or an atomic. It is kept in case the request comes again. */
struct roce_response {
	struct keel_sge source;	/* of a read; its length is 0 otherwise */
	u64 found;			/* by an atomic */
	u32 first_psn;			/* with psns, the request as it first came */
	u32 psns;
	u32 psn;			/* where source starts: a retry may ask for less */
	u32 sent;			/* packets from there */
	u32 msn;
	u8 op;
	bool pending;
	bool replay;
};

struct roce_rq {
	spinlock_t lock;		/* the rest */
	struct roce_wq wq;		/* unless there is an SRQ */
	struct keel_sge *sge;	/* the list of the request that has been taken */
	struct roce_response *responses; /* the latest, as a ring; NULL if none are allowed */
	u32 response_mask;
	struct keel_next_hop hop;
	struct roce_lane lane;		/* of the responses to reads */
	struct roce_hold hold;		/* its waiter also serves the responses to reads */

	/* A reset clears everything from here on. */
	bool has_request;		/* one has been taken and not completed */
	u64 wr_id;
	u64 capacity;
	u32 num_sge;

	u32 psn;			/* expected next; 24 bits */
	u32 msn;
	u8 op;				/* of the message under way, or ROCE_NO_OP */
	u32 placed;			/* its bytes so far */
	struct keel_sge target;	/* where it goes, if it is a write */
	bool nak_sent;			/* no further NAK is sent until psn comes */
	bool established;
	bool ended_silently;		/* the last message has asked for no ACK */
	u32 held_end;			/* the PSN after the last request that is held */
	bool held_short;		/* a request behind those has been dropped */
	bool response_awaits_page;
	u8 repeats;			/* in a row, of the duplicate repeated_psn */
	u32 repeated_psn;
	u8 fatal_syndrome;		/* of the NAK with which the QP failed, or 0 */
	u32 fatal_psn;

	u32 responses_made;
	u32 responses_sent;		/* none before this one is pending */
	u8 stalls;
	bool ack_due;			/* after the pending responses, on their lane */
	u8 ack_syndrome;
	u32 ack_psn;
	struct roce_throttle throttle;

	bool last_wqe_reported;
	unsigned int recheck;		/* jiffies until the next look in the error state */
};

struct roce_qp {
	struct keel_qp base;
	struct roce_device *dev;
	enum roce_service service;
	u32 mtu;			/* bytes */
	u64 cnp_sent_at;
	struct work_struct work;	/* also what the two waiters wake */
	struct timer_list sq_timer;	/* each queues the work */
	struct timer_list rq_timer;
	struct hrtimer response_timer;	/* goes on with a long read's responses */
	struct hrtimer cork_timer;
	struct roce_sq sq;
	struct roce_rq rq;
};

static inline struct roce_qp *to_roce_qp(const struct keel_qp *qp)
{
	return container_of(qp, struct roce_qp, base);
}

/* Under RCU. A destroyed QP looks like one in RESET to whoever then takes a lock. */
static inline struct roce_qp *roce_qp_find(struct roce_device *dev, u32 qpn)
{
	struct keel_object *obj = keel_object_find_rcu(&dev->soft.base, KEEL_OBJECT_QP, qpn);

	if (!obj || container_of(obj, struct keel_qp, obj)->config.type == KEEL_QP_RU)
		return NULL;
	return container_of(obj, struct roce_qp, base.obj);
}

static inline enum keel_qp_state roce_qp_state(const struct roce_qp *qp)
{
	return READ_ONCE(qp->base.attr.state);
}

/* With either lock, in any state but RESET. */

static inline void roce_qp_defer(struct roce_qp *qp)
{
	roce_queue_work(&qp->work);
}

/* How many of @count requests to flush now. The work item comes back for the rest. */
static inline u32 roce_qp_flush_quota(struct roce_qp *qp, u32 count)
{
	if (count <= ROCE_FLUSH_BUDGET)
		return count;
	roce_qp_defer(qp);
	return ROCE_FLUSH_BUDGET;
}

void roce_qp_fail(struct roce_qp *qp);
void roce_qp_complete(struct roce_qp *qp, struct keel_cq *cq, const struct keel_wc *wc,
		      bool solicited);

#define roce_qp_explain(qp, ...) soft_qp_explain(&(qp)->base, __VA_ARGS__)

#endif
