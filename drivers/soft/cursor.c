// SPDX-License-Identifier: GPL-2.0

#include <linux/mm.h>

#include "cursor.h"

/* The whole entry is checked, so a request that is partly out of range touches nothing. */
static bool open_next(struct soft_cursor *cursor)
{
	soft_cursor_close(cursor);

	while (cursor->next != cursor->end) {
		const struct keel_sge *entry = cursor->next++;

		if (entry->length <= cursor->skip) {
			cursor->skip -= entry->length;
			continue;
		}
		cursor->problem = soft_span_open(&cursor->asker, entry, &cursor->span);
		if (cursor->problem)
			return false;
		cursor->on_demand |= cursor->span.kind == SOFT_SPAN_ON_DEMAND;
		cursor->span.offset += cursor->skip;
		cursor->left = entry->length - cursor->skip;
		cursor->skip = 0;
		return true;
	}
	return false;
}

/* The page at the cursor is absent. The rest of the entry is asked for along with it. */
static __cold void ask_for_page(struct soft_cursor *cursor, bool write)
{
	const struct soft_span *span = &cursor->span;
	u64 bytes = (u64)offset_in_page(span->offset) + min(cursor->left, cursor->needed);
	int err = keel_waiter_ask(cursor->waiter, span->copy.odp, PFN_DOWN(span->offset),
				  PFN_UP(bytes), write);

	cursor->problem = !err ? SOFT_ABSENT :
			  err == -EFAULT ? SOFT_UNMAPPED :
			  err == -EACCES ? SOFT_PROTECTED :
			  err == -ESRCH ? SOFT_ORPHANED : SOFT_UNOBTAINABLE;
}

static struct page *page_at(struct soft_cursor *cursor)
{
	struct soft_span *span = &cursor->span;
	bool write = cursor->asker.access & SOFT_WRITING;
	struct page *page;

	if (likely(span->kind == SOFT_SPAN_PAGES))
		return span->pages[PFN_DOWN(span->offset)];
	page = keel_odp_page(&span->copy, PFN_DOWN(span->offset), write);
	if (unlikely(!page))
		ask_for_page(cursor, write);
	return page;
}

/* The address of the cursor's position, or NULL. It shortens *@length to the end of that page. */
static void *locate(struct soft_cursor *cursor, u32 *length)
{
	const struct soft_span *span = &cursor->span;
	u64 offset = span->offset, within;

	if (likely(span->kind <= SOFT_SPAN_ON_DEMAND)) {
		const struct page *page = page_at(cursor);

		*length = min_t(u32, *length, PAGE_SIZE - offset_in_page(offset));
		return page ? page_address(page) + offset_in_page(offset) : NULL;
	}
	if (span->kind == SOFT_SPAN_FLAT)
		return (void *)(uintptr_t)offset;

	within = offset & (BIT_ULL(span->page_shift) - 1);
	*length = min_t(u64, *length, BIT_ULL(span->page_shift) - within);
	return (void *)(uintptr_t)(span->addresses[offset >> span->page_shift] + within);
}

/* Returns the next bytes that are contiguous, and shortens *@length to their number. */
void *soft_cursor_take(struct soft_cursor *cursor, u32 *length)
{
	struct soft_span *span = &cursor->span;
	void *bytes;

	if (!cursor->left && !open_next(cursor)) {
		/* Callers compare lengths first, so only a key can be at fault. */
		WARN_ON_ONCE(!cursor->problem);
		return NULL;
	}

	*length = min(*length, cursor->left);
	bytes = locate(cursor, length);
	span->offset += *length;
	cursor->needed -= *length;
	cursor->left -= *length;
	return bytes;
}
EXPORT_SYMBOL_GPL(soft_cursor_take);

/* Tries every key, and leaves the cursor closed and at the end. */
bool soft_cursor_check(struct soft_cursor *cursor)
{
	while (open_next(cursor))
		;
	return !cursor->problem;
}
EXPORT_SYMBOL_GPL(soft_cursor_check);

/* Returns how many of the next @length bytes are present, and leaves the cursor closed. */
u32 soft_cursor_reach(struct soft_cursor *cursor, u32 length)
{
	u32 reached = 0, piece;

	while ((piece = length - reached) && soft_cursor_take(cursor, &piece))
		reached += piece;
	soft_cursor_close(cursor);
	return reached;
}
EXPORT_SYMBOL_GPL(soft_cursor_reach);

bool soft_cursor_read(struct soft_cursor *from, void *to, u32 length)
{
	for (u32 piece; (piece = length); length -= piece, to += piece) {
		const void *bytes = soft_cursor_take(from, &piece);

		if (!bytes)
			return false;
		memcpy(to, bytes, piece);
	}
	return true;
}
EXPORT_SYMBOL_GPL(soft_cursor_read);

bool soft_cursor_write(struct soft_cursor *to, const void *from, u32 length)
{
	for (u32 piece; (piece = length); length -= piece, from += piece) {
		void *bytes = soft_cursor_take(to, &piece);

		if (!bytes)
			return false;
		memcpy(bytes, from, piece);
		soft_cursor_wrote(to, bytes, piece);
	}
	return true;
}
EXPORT_SYMBOL_GPL(soft_cursor_write);

bool soft_cursor_write_skb(struct soft_cursor *to, const struct sk_buff *from, u32 offset,
			   u32 length)
{
	for (u32 piece; (piece = length); length -= piece, offset += piece) {
		void *bytes = soft_cursor_take(to, &piece);

		if (!bytes || WARN_ON_ONCE(skb_copy_bits(from, offset, bytes, piece)))
			return false;
		soft_cursor_wrote(to, bytes, piece);
	}
	return true;
}
EXPORT_SYMBOL_GPL(soft_cursor_write_skb);

bool soft_cursor_copy(struct soft_cursor *to, struct soft_cursor *from, u32 length)
{
	for (u32 piece; (piece = length); length -= piece) {
		const void *bytes = soft_cursor_take(from, &piece);

		if (!bytes || !soft_cursor_write(to, bytes, piece))
			return false;
	}
	return true;
}
EXPORT_SYMBOL_GPL(soft_cursor_copy);

/*
 * Measures a request's list and tries its keys before it starts, so that the peer sees
 * no part of one that cannot finish. Takes a new cursor, and leaves it closed.
 */
enum keel_wc_status soft_cursor_admit(struct soft_cursor *cursor, const struct keel_qp *qp,
				      u32 *length)
{
	u64 bytes = soft_list_bytes(cursor->next, cursor->end - cursor->next);
	u32 limit = qp->obj.dev->attr.max_message_size;

	if (bytes > limit) {
		soft_qp_explain(qp, -EMSGSIZE, "a request has %llu bytes, and the limit is %u",
				bytes, limit);
		return KEEL_WC_LOC_LEN_ERR;
	}
	*length = bytes;
	if (soft_cursor_check(cursor))
		return KEEL_WC_SUCCESS;
	soft_cursor_explain(cursor, qp);
	return KEEL_WC_LOC_PROT_ERR;
}
EXPORT_SYMBOL_GPL(soft_cursor_admit);

/* Tells the QP's owner why the cursor stopped, unless it only waits. */
void soft_cursor_explain(const struct soft_cursor *cursor, const struct keel_qp *qp)
{
	const struct keel_sge *entry = cursor->next - 1;

	if (cursor->problem && !soft_cursor_waits(cursor))
		keel_record_refusal(&qp->obj.owner, -EACCES,
				    "QP %u of %s: %s key %#x does not open %u bytes at %#llx: %s",
				    qp->obj.id, qp->obj.dev->name,
				    cursor->asker.access & ~IB_UVERBS_ACCESS_LOCAL_WRITE ?
				    "the peer's" : "the local",
				    entry->lkey, entry->length, entry->addr,
				    soft_problem_text(cursor->problem));
}
EXPORT_SYMBOL_GPL(soft_cursor_explain);
