/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What an RC QP or an RU flow calls for congestion control, with its own lock and with
 * bottom halves off. It claims room before it sends, and gives the room back as its
 * packets are acknowledged or written off.
 *
 * The context's lock is not taken for a claim that finds room, and is only tried for ACKs,
 * so CPUs do not wait for each other on a link that is not congested.
 */
#ifndef _KEEL_ROCE_SHARE_H
#define _KEEL_ROCE_SHARE_H

#include "congestion.h"

void roce_share_init(struct roce_share *share, void (*resume)(struct roce_share *share));
void roce_share_join(struct roce_share *share, struct roce_congestion *context);

/* Sending. Whoever has claimed, has reported an ACK or has been resumed must then yield. */
u32 roce_share_claim(struct roce_share *share, u32 wanted);
void roce_share_sent(struct roce_share *share, u32 packets);
void roce_share_yield(struct roce_share *share);

/* What became of the packets. An age is the time since one was sent, or 0 if that is unknown. */
void roce_share_acked(struct roce_share *share, u32 packets);
void roce_share_write_off(struct roce_share *share, u32 packets);
void roce_share_congested(struct roce_share *share, u64 age, u32 stale);
bool roce_share_timed_out(struct roce_share *share, u64 age);
void roce_share_answered_late(struct roce_share *share, u64 age);

/* Call it before roce_share_acked(), which passes the sample on. */
static inline void roce_share_measured(struct roce_share *share, u64 rtt)
{
	share->rtt = rtt;
}

unsigned long roce_share_rto(const struct roce_share *share, bool first);
unsigned long roce_share_probe_interval(const struct roce_share *share, unsigned int probes);
unsigned long roce_share_book_probe(struct roce_share *share);
u64 roce_share_rtt_bound(const struct roce_share *share);

void roce_shares_describe(const struct roce_share *shares, struct keel_description *out);

#endif
