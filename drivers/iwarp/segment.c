// SPDX-License-Identifier: GPL-2.0
/*
 * Makes each TCP segment begin with a frame, as MPA (RFC 5044) intends, so that a card
 * can place a segment without waiting for its neighbours.
 *
 * Handing TCP one frame at a time would do that, but would give up segmentation offload
 * and most of the speed. Instead this relies on how TCP cuts: at every multiple of the MSS
 * from the start of an skb. The transmitter sizes its frames so that one ends at each such
 * place. Where it cannot, the skb is marked as the end of a record, and TCP starts another.
 *
 * Data that is already queued loses its alignment if the MSS shrinks, as it does with the
 * path's MTU or while segments carry SACK blocks. That is allowed, and lasts for one skb.
 */

#include <net/tcp.h>

#include "segment.h"

/* What is sent next begins a segment. */
void iwarp_segment_close(struct sock *sk)
{
	struct sk_buff *tail = tcp_write_queue_tail(sk);

	if (tail)
		TCP_SKB_CB(tail)->eor = 1;
}

/* Finds the segment that the next bytes go into. They will lie in at most @pages pages. */
struct iwarp_segment iwarp_segment_open(struct sock *sk, u32 pages)
{
	struct sk_buff *tail = tcp_write_queue_tail(sk);
	struct tcp_sock *tp = tcp_sk(sk);
	struct iwarp_segment segment;

	if (unlikely(tp->mss_cache < IWARP_MIN_ROOM))
		return (struct iwarp_segment){ .size = IWARP_MIN_ROOM, .room = IWARP_MIN_ROOM };

	/*
	 * Frames are whole words, so they could not fill an MSS that is not, such as a
	 * tunnel's. TCP computes the MSS again whenever the peer's window reaches a new
	 * height, so the peer's limit, from which it does that, is rounded too.
	 */
	if (unlikely(tp->mss_cache % 4)) {
		WRITE_ONCE(tp->mss_cache, round_down(tp->mss_cache, 4));
		WRITE_ONCE(tp->rx_opt.mss_clamp, round_down(tp->rx_opt.mss_clamp, 4));
	}
	segment = (struct iwarp_segment){ tp->mss_cache, tp->mss_cache, .is_first = true };
	if (!tail || TCP_SKB_CB(tail)->eor)
		return segment;

	/* An skb that ran out of fragments would end at a page's boundary, in mid-frame. */
	segment.room -= tail->len % segment.size;
	if (segment.room < IWARP_MIN_ROOM || segment.room % 4 ||
	    skb_shinfo(tail)->nr_frags + pages > MAX_SKB_FRAGS) {
		iwarp_segment_close(sk);
		segment.room = segment.size;
	} else {
		segment.is_first = false;
	}
	return segment;
}

/*
 * Returns how many of @length bytes to give TCP in one call.
 *
 * TCP fills the peer's window to the last byte, and so cuts a frame there, unless the socket
 * is corked: then it sends only whole segments. It ignores the cork for an skb that fills up
 * in the middle of a call, so beyond the window it is given no more than one skb takes.
 */
u32 iwarp_segments_prepare(struct sock *sk, u32 length)
{
	struct sk_buff *tail = tcp_write_queue_tail(sk);
	struct tcp_sock *tp = tcp_sk(sk);
	u32 room;

	if (likely(!after(tp->write_seq + length, tcp_wnd_end(tp))))
		return length;

	tp->nonagle |= TCP_NAGLE_CORK;
	room = max(tp->gso_segs, 1) * tp->mss_cache;
	if (tail && !TCP_SKB_CB(tail)->eor && tail->len < room)
		room -= tail->len;
	return min(length, room);
}

/*
 * After bytes have been queued. TCP tops up a short skb from the next one, which would
 * carry one misplaced cut through the whole queue. So each is sealed once it has a successor.
 */
void iwarp_segments_queued(struct sock *sk)
{
	struct sk_buff *tail = tcp_write_queue_tail(sk);

	if (tail && !skb_queue_is_first(&sk->sk_write_queue, tail))
		TCP_SKB_CB(skb_queue_prev(&sk->sk_write_queue, tail))->eor = 1;
}

/*
 * A cork also holds back the short segment at the end of the queue, so it must come out as
 * soon as the window covers everything. Until then this has ACKs wake the stream.
 */
bool iwarp_segments_may_uncork(struct sock *sk)
{
	struct tcp_sock *tp = tcp_sk(sk);

	if (likely(!(tp->nonagle & TCP_NAGLE_CORK)))
		return false;
	if (!after(tp->write_seq, tcp_wnd_end(tp)))
		return true;
	set_bit(SOCK_NOSPACE, &sk->sk_socket->flags);
	return false;
}
