// SPDX-License-Identifier: GPL-2.0

#include "fast.h"

int soft_fast_create(struct keel_mr *mr, struct soft_fast **made)
{
	u32 max_pages = mr->pages->capacity;
	struct soft_fast *fast = kvzalloc(struct_size(fast, addresses, max_pages), GFP_KERNEL);
	int err;

	if (!fast)
		return keel_refuse(-ENOMEM, "no memory for a list of %u pages", max_pages);
	fast->key.kind = SOFT_KEY_FAST;
	fast->mr = mr;
	rwlock_init(&fast->lock);
	err = soft_key_add(soft_keys_of(&mr->obj), &fast->key);
	if (err) {
		kvfree(fast);
		return err;
	}
	mr->lkey = fast->key.value;
	mr->rkey = fast->key.value;
	*made = fast;

	/* Until it has a PD, nothing matches it. */
	write_lock_bh(&fast->lock);
	fast->key.pd = mr->obj.pd;
	write_unlock_bh(&fast->lock);
	return 0;
}

void soft_fast_destroy(struct soft_fast *fast)
{
	soft_key_remove(soft_keys_of(&fast->mr->obj), READ_ONCE(fast->key.value));
	WRITE_ONCE(fast->valid, false);
	write_lock_bh(&fast->lock);
	fast->key.pd = NULL;
	write_unlock_bh(&fast->lock);
	kvfree_rcu(fast, rcu);
}

/* Success leaves the lock held, until soft_fast_close(). */
enum soft_problem soft_fast_open(struct soft_fast *fast, const struct soft_asker *asker, u32 value,
				 u64 address, u64 length, struct soft_span *span)
{
	enum soft_problem problem;

	/* Readers in a softirq overtake a writer, so a stream of them could keep it waiting. */
	if (!READ_ONCE(fast->valid))
		return SOFT_INVALIDATED;

	read_lock(&fast->lock);
	problem = soft_key_check_owner(&fast->key, asker, value) ?:
		  (READ_ONCE(fast->valid) ? SOFT_OK : SOFT_INVALIDATED) ?:
		  soft_key_check_range(&fast->key, asker->access, address, length);
	if (problem) {
		read_unlock(&fast->lock);
		return problem;
	}
	*span = (struct soft_span){
		.key		= &fast->key,
		.kind		= SOFT_SPAN_ADDRESSES,
		.addresses	= fast->addresses,
		.page_shift	= fast->page_shift,
		.offset		= fast->offset + (address - fast->key.iova),
	};
	__release(&fast->lock);
	return SOFT_OK;
}

void soft_fast_close(struct soft_fast *fast)
{
	__acquire(&fast->lock);
	read_unlock(&fast->lock);
}

/*
 * Clients map the next I/O's pages while the region is still valid, and then post its
 * invalidation and registration in one chain. So the list that keel_mr_map_sg() fills must not
 * be the one that copies go by, and it is copied only now.
 */
static enum soft_problem take_pages(struct soft_fast *fast, u64 length)
{
	const struct keel_page_list *list = fast->mr->pages;
	u64 mapped = (u64)list->count << list->page_shift;

	lockdep_assert_held_write(&fast->lock);
	if (length > (mapped ? mapped - list->offset : 0))
		return SOFT_NOT_MAPPED;
	memcpy(fast->addresses, list->addresses, list->count * sizeof(*list->addresses));
	fast->page_shift = list->page_shift;
	fast->offset = list->offset;
	return SOFT_OK;
}

enum soft_problem soft_fast_register(const struct soft_asker *asker, u32 value,
				     const struct soft_registration *registration)
{
	struct soft_key *key = soft_key_find(asker->keys, value);
	enum soft_problem problem;
	struct soft_fast *fast;

	if (!key || key->kind != SOFT_KEY_FAST)
		return SOFT_NO_SUCH_KEY;
	fast = to_soft_fast(key);

	guard(write_lock)(&fast->lock);
	problem = soft_key_check_owner(key, asker, key->value) ?:
		  (fast->valid ? SOFT_STILL_VALID : take_pages(fast, registration->length));
	if (problem)
		return problem;
	WRITE_ONCE(key->value, value);
	key->access = registration->access;
	key->iova = registration->iova;
	key->length = registration->length;
	WRITE_ONCE(fast->valid, true);
	return SOFT_OK;
}

/*
 * A peer can give back only a key that it could use. The owner may invalidate a region that is
 * invalid already, by any of its tags: it does not always know whether the peer has done so.
 */
static enum soft_problem mark_invalid(struct soft_fast *fast, const struct soft_asker *asker,
				      u32 value, bool by_peer)
{
	enum soft_problem problem;

	guard(read_lock)(&fast->lock);
	if (!by_peer && !READ_ONCE(fast->valid))
		value = fast->key.value;
	problem = soft_key_check_owner(&fast->key, asker, value);
	if (!problem && by_peer && !(fast->key.access & SOFT_REMOTE_ACCESS))
		problem = SOFT_NOT_REMOTE;
	if (!problem)
		WRITE_ONCE(fast->valid, false);
	return problem;
}

enum soft_problem soft_fast_invalidate(struct soft_fast *fast, const struct soft_asker *asker,
				       u32 value, bool by_peer)
{
	enum soft_problem problem = mark_invalid(fast, asker, value, by_peer);

	if (!problem) {
		/* No new copy starts, and this waits for those that are under way. */
		write_lock(&fast->lock);
		write_unlock(&fast->lock);
	}
	return problem;
}
