/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What an RC QP or an RU flow calls for congestion control, with its own lock and with
 * bottom halves off. It claims room before it sends, and gives the room back as its
 * packets are acknowledged or written off.
 *
 * The context's lock is not taken for a claim that finds room, and is only tried for ACKs,
 * so CPUs do not wait for each other on a link that is not congested.
 */
#ifndef _KEEL_ROCE_BASE_SHARE_H
#define _KEEL_ROCE_BASE_SHARE_H

#include "congestion.h"

#define ROCE_MAX_PROBE_INTERVAL (1UL * HZ)

void roce_share_init(struct roce_share *share, roce_resume_fn *resume);
void roce_share_join(struct roce_share *share, struct roce_congestion *context);

/* Sending. Whoever has claimed, has reported an ACK or has been resumed must then yield. */
u32 roce_share_claim(struct roce_share *share, u32 wanted);
void roce_share_claim_tail(struct roce_share *share, u32 packets);
void __roce_share_yield(struct roce_share *share);

/* What exceeds the credit is charged all the same. */
static inline void roce_share_sent(struct roce_share *share, u32 packets)
{
	u32 covered = min(packets, share->credit);

	if (!share->context)
		return;
	if (unlikely(covered < packets))
		atomic_add(packets - covered, &share->context->charged);
	share->credit -= covered;
	share->held += packets;
}

static inline void roce_share_yield(struct roce_share *share)
{
	if (share->credit || READ_ONCE(share->granted) > 0)
		__roce_share_yield(share);
}

/* The age of what has waited since that jiffy, rounded up. */
static inline u64 roce_age_since(unsigned long start)
{
	return jiffies64_to_nsecs(jiffies - start + 1);
}

/* What became of the packets. An age is the time since one was sent, or 0 if that is unknown. */
void roce_share_acked(struct roce_share *share, u32 packets);
void roce_share_write_off(struct roce_share *share, u32 packets);
void roce_share_congested(struct roce_share *share, u64 age, u32 stale);
bool roce_share_timed_out(struct roce_share *share, u64 age);
void roce_share_answered_late(struct roce_share *share, u64 age);

/* Whether a round trip is worth the reading of a clock. */
static inline bool roce_share_wants_sample(const struct roce_share *share)
{
	const struct roce_congestion *context = share->context;

	return context && !share->rtt &&
	       roce_congestion_wants_acks(context, atomic_read(&context->charged));
}

/* Call it before roce_share_acked(), which passes the sample on. */
static inline void roce_share_measured(struct roce_share *share, u64 rtt)
{
	share->rtt = rtt;
}

/* Jiffies that an answer may well take: that to the @first copy of a packet, or to a probe. */
static inline unsigned long roce_share_rto(const struct roce_share *share, bool first)
{
	const struct roce_congestion *context = share->context;

	if (!context)
		return 0;
	return first ? READ_ONCE(context->first_rto) : READ_ONCE(context->rto);
}

/* False once no share of its window has been answered for a while. */
static inline bool roce_share_peer_answers(const struct roce_share *share)
{
	return share->context && !READ_ONCE(share->context->silent);
}

/* Jiffies to wait for an answer, when @probes in a row have had none. */
static inline unsigned long roce_share_probe_interval(const struct roce_share *share,
						      unsigned int probes)
{
	unsigned long rto = roce_share_rto(share, !probes);

	return max(min(rto << min(probes, 8U), ROCE_MAX_PROBE_INTERVAL), rto);
}

unsigned long roce_share_book_probe(struct roce_share *share);
u64 roce_share_rtt_bound(const struct roce_share *share);

void roce_shares_describe(const struct roce_share *shares, struct keel_description *out);

#endif
