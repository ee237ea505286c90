/* SPDX-License-Identifier: GPL-2.0 */
/* Where TCP will cut the stream into segments. All of these need the socket's lock. */
#ifndef _KEEL_IWARP_SEGMENT_H
#define _KEEL_IWARP_SEGMENT_H

#include <net/sock.h>

/* No frame is begun in less room than this, so a message that fits it is never split. */
#define IWARP_MIN_ROOM 128

struct iwarp_segment {
	u32 size;
	u32 room;			/* in the one that is being filled */
	bool is_first;			/* that one begins an skb */
};

struct iwarp_segment iwarp_segment_open(struct sock *sk, u32 pages);
void iwarp_segment_close(struct sock *sk);

u32 iwarp_segments_prepare(struct sock *sk, u32 length);
void iwarp_segments_queued(struct sock *sk);
bool iwarp_segments_may_uncork(struct sock *sk);

#endif
