// SPDX-License-Identifier: GPL-2.0
/* The one place that decides whether a key opens a range of memory. */

#include "access.h"
#include "fast.h"
#include "mw.h"

/*
 * The local DMA key opens all of the kernel's memory, so two things must never get it: a
 * process, whose PD has none, and a peer, who always asks for some remote access.
 */
static enum soft_problem open_dma(const struct soft_asker *asker, const struct keel_sge *range,
				  struct soft_span *span)
{
	if (!asker->pd->local_dma_lkey || range->lkey != asker->pd->local_dma_lkey ||
	    (asker->access & ~IB_UVERBS_ACCESS_LOCAL_WRITE))
		return SOFT_NO_SUCH_KEY;
	*span = (struct soft_span){ .kind = SOFT_SPAN_FLAT, .offset = range->addr };
	return SOFT_OK;
}

static enum soft_problem open_key(const struct soft_asker *asker, const struct keel_sge *range,
				  struct soft_span *span)
{
	u32 value = range->lkey, length = range->length;
	u64 address = range->addr;
	struct soft_key *key;

	guard(rcu)();
	key = soft_key_find(asker->keys, value);
	if (!key)
		return open_dma(asker, range, span);
	if (likely(key->kind == SOFT_KEY_REGION))
		return soft_mr_open(to_soft_mr(key), asker, value, address, length, span);
	if (key->kind == SOFT_KEY_FAST)
		return soft_fast_open(to_soft_fast(key), asker, value, address, length, span);
	return soft_mw_open(to_soft_mw(key), asker, value, address, length, span);
}

enum soft_problem soft_span_open(const struct soft_asker *asker, const struct keel_sge *range,
				 struct soft_span *span)
{
	enum soft_problem problem = open_key(asker, range, span);

	if (!problem && span->kind == SOFT_SPAN_ON_DEMAND)
		keel_odp_begin_copy(&span->copy);
	return problem;
}

void soft_span_close(struct soft_span *span)
{
	struct soft_key *key = span->key;

	if (!key)
		return;
	span->key = NULL;
	if (span->kind == SOFT_SPAN_ON_DEMAND)
		keel_odp_end_copy(&span->copy);
	if (likely(key->kind == SOFT_KEY_REGION))
		soft_mr_close(to_soft_mr(key));
	else if (key->kind == SOFT_KEY_FAST)
		soft_fast_close(to_soft_fast(key));
	else
		soft_mw_close(to_soft_mw(key));
}
EXPORT_SYMBOL_GPL(soft_span_close);

static enum soft_problem check_flush(const struct soft_asker *asker, const struct keel_sge *range,
				     bool whole_region)
{
	enum soft_problem problem;
	struct soft_span span;
	struct soft_key *key;

	guard(rcu)();
	key = soft_key_find(asker->keys, range->lkey);
	if (!key || key->kind != SOFT_KEY_REGION)
		return key ? SOFT_NO_ACCESS : SOFT_NO_SUCH_KEY;
	problem = soft_mr_open(to_soft_mr(key), asker, range->lkey,
			       whole_region ? READ_ONCE(key->iova) : range->addr,
			       whole_region ? 0 : range->length, &span);
	if (!problem)
		soft_mr_close(to_soft_mr(key));
	return problem;
}

/*
 * For the peer's KEEL_WR_FLUSH, which needs only the right to it. The writes before it were made
 * under the QP's lock, and so are visible. If the region is persistent, each has also been written
 * back at once: flushing a range now could keep a softirq busy for minutes.
 */
bool soft_flush(const struct keel_qp *qp, u32 access, const struct keel_sge *range,
		bool whole_region)
{
	const struct soft_asker asker = soft_qp_asker(qp, access);
	enum soft_problem problem = check_flush(&asker, range, whole_region);

	if (problem)
		soft_qp_explain(qp, -EACCES, "the peer cannot flush with key %#x: %s", range->lkey,
				soft_problem_text(problem));
	return !problem;
}
EXPORT_SYMBOL_GPL(soft_flush);

static enum soft_problem invalidate(const struct keel_qp *qp, u32 value, bool by_peer)
{
	const struct soft_asker asker = soft_qp_asker(qp, 0);
	struct soft_key *key;

	guard(rcu)();
	key = soft_key_find(asker.keys, value);
	if (!key)
		return SOFT_NO_SUCH_KEY;
	if (key->kind == SOFT_KEY_FAST)
		return soft_fast_invalidate(to_soft_fast(key), &asker, value, by_peer);
	if (key->kind == SOFT_KEY_WINDOW)
		return soft_mw_invalidate(to_soft_mw(key), &asker, value);
	/* Only iWARP lets a peer invalidate an ordinary region. */
	if (by_peer && qp->obj.dev->attr.protocol == KEEL_PROTOCOL_IWARP)
		return soft_mr_invalidate(to_soft_mr(key), &asker, value);
	return SOFT_NOT_INVALIDATABLE;
}

/* For KEEL_WR_LOCAL_INV and KEEL_WR_RDMA_READ_WITH_INV. */
bool soft_invalidate_local(const struct keel_qp *qp, u32 key)
{
	enum soft_problem problem = invalidate(qp, key, false);

	if (problem)
		soft_qp_explain(qp, -EACCES, "the invalidation of key %#x failed: %s", key,
				soft_problem_text(problem));
	return !problem;
}
EXPORT_SYMBOL_GPL(soft_invalidate_local);

/* For the peer's KEEL_WR_SEND_WITH_INV, before its receive completes. */
bool soft_invalidate_remote(const struct keel_qp *qp, u32 key)
{
	enum soft_problem problem = invalidate(qp, key, true);

	if (problem)
		soft_qp_explain(qp, -EACCES, "the peer cannot invalidate key %#x: %s", key,
				soft_problem_text(problem));
	return !problem;
}
EXPORT_SYMBOL_GPL(soft_invalidate_remote);
