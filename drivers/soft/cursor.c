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
		cursor->span.offset += cursor->skip;
		cursor->left = entry->length - cursor->skip;
		cursor->skip = 0;
		return true;
	}
	return false;
}

/* The address of the span's position. It shortens *@length to the end of that page. */
static void *locate(const struct soft_span *span, u32 *length)
{
	u64 offset = span->offset, within;

	if (likely(span->kind == SOFT_SPAN_PAGES)) {
		*length = min_t(u32, *length, PAGE_SIZE - offset_in_page(offset));
		return page_address(span->pages[PFN_DOWN(offset)]) + offset_in_page(offset);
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
	bytes = locate(span, length);
	span->offset += *length;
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

/* Tells the QP's owner why the cursor stopped. */
void soft_cursor_explain(const struct soft_cursor *cursor, const struct keel_qp *qp)
{
	const struct keel_sge *entry = cursor->next - 1;

	if (cursor->problem)
		keel_record_refusal(&qp->obj.owner, -EACCES,
				    "QP %u of %s: %s key %#x does not open %u bytes at %#llx: %s",
				    qp->obj.id, qp->obj.dev->name,
				    cursor->asker.access & ~IB_UVERBS_ACCESS_LOCAL_WRITE ?
				    "the peer's" : "the local",
				    entry->lkey, entry->length, entry->addr,
				    soft_problem_text(cursor->problem));
}
EXPORT_SYMBOL_GPL(soft_cursor_explain);
