// SPDX-License-Identifier: GPL-2.0
/*
 * Reads the segments of a batch where they lie. Besides Keel, GRO and any program with a UDP
 * socket can make a batch, so nothing is assumed of how it is laid out.
 */

#include <kunit/visibility.h>

#include "segment.h"

/* @skb starts at its IP header, and has that and UDP's linear. False if it is malformed. */
bool roce_segments_begin(struct roce_segments *segments, const struct sk_buff *skb,
			 unsigned int ip_size)
{
	unsigned int start = ip_size + sizeof(struct udphdr);

	if (skb->len <= start ||
	    (skb->protocol == htons(ETH_P_IP) && ip_size != sizeof(struct iphdr)))
		return false;
	memcpy(segments->headers, skb->data, start);
	segments->segment = (struct roce_segment){ .ip = segments->headers, .ip_size = ip_size };
	segments->skb = skb;
	segments->offset = start;
	segments->adjoining = 0;
	segments->copy = NULL;
	return true;
}
EXPORT_SYMBOL_IF_KUNIT(roce_segments_begin);

/* Returns where the byte at @offset is, and sets *@length to the bytes in one piece from there. */
static u8 *locate(const struct sk_buff *skb, unsigned int offset, unsigned int *length)
{
	const struct skb_shared_info *shared = skb_shinfo(skb);

	if (offset < skb_headlen(skb)) {
		*length = skb_headlen(skb) - offset;
		return skb->data + offset;
	}
	offset -= skb_headlen(skb);
	for (int i = 0; i < shared->nr_frags && skb_frags_readable(skb); i++) {
		const skb_frag_t *frag = &shared->frags[i];

		if (offset < skb_frag_size(frag)) {
			*length = skb_frag_size(frag) - offset;
			return skb_frag_address(frag) + offset;
		}
		offset -= skb_frag_size(frag);
	}
	*length = 0;
	return NULL;
}

/* Finds the next segment, of @size bytes, and those that adjoin it. NULL without memory. */
static u8 *find_piece(struct roce_segments *segments, unsigned int size)
{
	const struct sk_buff *skb = segments->skb;
	unsigned int full = skb_shinfo(skb)->gso_size, length;
	u8 *bytes = locate(skb, segments->offset, &length);

	if (likely(length >= size)) {
		bool is_last = segments->offset + length == skb->len;

		segments->adjoining = is_last ? length : rounddown(length, full);
		return bytes;
	}
	segments->copy = segments->copy ?: kmalloc(full, GFP_ATOMIC | __GFP_NOWARN);
	if (!segments->copy || skb_copy_bits(skb, segments->offset, segments->copy, size))
		return NULL;
	segments->adjoining = size;
	return segments->copy;
}

/* Moves on to the first segment, or the next. False if there is none, or it cannot be read. */
bool roce_segments_next(struct roce_segments *segments)
{
	struct roce_segment *segment = &segments->segment;
	const struct sk_buff *skb = segments->skb;
	unsigned int size = min_t(u32, skb->len - segments->offset, skb_shinfo(skb)->gso_size);

	if (!size)
		return false;
	segment->payload = segments->adjoining ? segment->payload + segment->size :
						 find_piece(segments, size);
	if (unlikely(!segment->payload))
		return false;
	if (segment->size)
		roce_segment_advance(segment, size);
	else
		roce_segment_resize(segment, size);
	segments->offset += size;
	segments->adjoining -= size;
	return true;
}
EXPORT_SYMBOL_IF_KUNIT(roce_segments_next);

/* Returns the number of segments that were not read. */
unsigned int roce_segments_end(struct roce_segments *segments)
{
	const struct sk_buff *skb = segments->skb;

	kfree(segments->copy);
	return DIV_ROUND_UP(skb->len - segments->offset, skb_shinfo(skb)->gso_size);
}
EXPORT_SYMBOL_IF_KUNIT(roce_segments_end);
