/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A position in a scatter list. Keys are checked as it reaches them, and it
 * holds one region open at a time. Use it with bottom halves off, and close it
 * before they come back on.
 *
 * On a device with on-demand paging, whoever moves data gives the cursor a waiter. At an absent
 * page it then stops with SOFT_ABSENT, and the copy is to be repeated when that has been woken.
 */
#ifndef _KEEL_SOFT_CURSOR_H
#define _KEEL_SOFT_CURSOR_H

#include <linux/libnvdimm.h>
#include <linux/skbuff.h>

#include "access.h"

struct soft_cursor {
	struct soft_asker asker;
	const struct keel_sge *next;	/* the entry after the open one */
	const struct keel_sge *end;
	u32 skip;			/* bytes still to pass over */
	u32 left;			/* in the open entry */
	u32 needed;			/* no page beyond so many bytes is brought in */
	bool on_demand;			/* it has opened such a region */
	struct keel_waiter *waiter;
	struct soft_span span;
	enum soft_problem problem;	/* why it stopped, at the entry before next */
};

static inline u64 soft_list_bytes(const struct keel_sge *list, u32 count)
{
	u64 bytes = 0;

	for (u32 i = 0; i < count; i++)
		bytes += list[i].length;
	return bytes;
}

static inline void soft_cursor_init(struct soft_cursor *cursor, const struct soft_asker *asker,
				    const struct keel_sge *list, u32 count, u32 offset)
{
	cursor->asker = *asker;
	cursor->next = list;
	cursor->end = list + count;
	cursor->skip = offset;
	cursor->left = 0;
	cursor->needed = U32_MAX;
	cursor->on_demand = false;
	cursor->waiter = NULL;
	cursor->span.key = NULL;
	cursor->problem = SOFT_OK;
}

static inline void soft_cursor_init_flat(struct soft_cursor *cursor, void *buffer, u32 length)
{
	cursor->next = NULL;
	cursor->end = NULL;
	cursor->left = length;
	cursor->needed = length;
	cursor->span.key = NULL;
	cursor->span.kind = SOFT_SPAN_FLAT;
	cursor->span.persistent = false;
	cursor->span.offset = (uintptr_t)buffer;
	cursor->problem = SOFT_OK;
}

static inline bool soft_cursor_is_open(const struct soft_cursor *cursor)
{
	return cursor->span.key;
}

static inline void soft_cursor_close(struct soft_cursor *cursor)
{
	if (soft_cursor_is_open(cursor))
		soft_span_close(&cursor->span);
}

static inline bool soft_cursor_waits(const struct soft_cursor *cursor)
{
	return unlikely(cursor->problem == SOFT_ABSENT);
}

/* Whoever writes to what soft_cursor_take() has returned calls this afterwards. */
static inline void soft_cursor_wrote(const struct soft_cursor *cursor, void *bytes, u32 length)
{
	if (unlikely(cursor->span.persistent)) {
		arch_wb_cache_pmem(bytes, length);
		pmem_wmb();
	}
}

/* These return false, or NULL, after setting the problem of the cursor that has one. */
void *soft_cursor_take(struct soft_cursor *cursor, u32 *length);
bool soft_cursor_check(struct soft_cursor *cursor);
bool soft_cursor_read(struct soft_cursor *from, void *to, u32 length);
bool soft_cursor_write(struct soft_cursor *to, const void *from, u32 length);
bool soft_cursor_write_skb(struct soft_cursor *to, const struct sk_buff *from, u32 offset,
			   u32 length);
bool soft_cursor_copy(struct soft_cursor *to, struct soft_cursor *from, u32 length);

u32 soft_cursor_reach(struct soft_cursor *cursor, u32 length);
enum keel_wc_status soft_cursor_admit(struct soft_cursor *cursor, const struct keel_qp *qp,
				      u32 *length);
void soft_cursor_explain(const struct soft_cursor *cursor, const struct keel_qp *qp);

#endif
