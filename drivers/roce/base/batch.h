/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Puts packets for one route into as few frames as the route allows. batch.c has the forms.
 * The caller reserves room for a packet, fills it in and commits it, until one does not fit, and
 * then sends the batch. That leaves it empty, and ready for more.
 */
#ifndef _KEEL_ROCE_BASE_BATCH_H
#define _KEEL_ROCE_BASE_BATCH_H

#include "frame.h"
#include "segment.h"

enum roce_batch_form {
	ROCE_ALONE,
	ROCE_SEGMENTS,			/* payloads side by side, behind one set of headers */
	ROCE_LIST,			/* whole frames, which hang from the first */
};

/* It lives on the stack, under RCU and with bottom halves off. */
struct roce_batch {
	const struct roce_route *route;
	struct sk_buff *skb;		/* NULL until room has been reserved */
	unsigned int count;		/* of the packets that are committed */
	enum roce_counter drop;		/* why the route does not take the first, or 0 */

	enum roce_batch_form form;
	struct roce_segment segment;	/* the latest to be reserved */
	unsigned int full_size;		/* that of the first */
	unsigned int limit;		/* of count */

	/* Of segments. */
	unsigned int room;		/* in one piece, from the next segment on */
	struct page *page;		/* that piece, until the frame has it */

	/* Of a list. */
	struct sk_buff *member;		/* the latest to be reserved, until the list has it */
	struct sk_buff **end;
};

static inline void roce_batch_init(struct roce_batch *batch, const struct roce_route *route)
{
	batch->route = route;
	batch->skb = NULL;
	batch->count = 0;
	batch->drop = 0;
}

struct roce_segment *roce_batch_reserve(struct roce_batch *batch, unsigned int size,
					unsigned int expected);
void roce_batch_commit(struct roce_batch *batch);
bool roce_batch_send(struct roce_batch *batch, struct roce_device *dev);

#endif
