// SPDX-License-Identifier: GPL-2.0

#include "mw.h"

int soft_mw_create(struct keel_mw *base, struct keel_udata *udata)
{
	struct soft_mw *mw = container_of(base, struct soft_mw, base);
	struct soft_keys *keys = soft_keys_of(&base->obj);
	int err;

	spin_lock_init(&mw->lock);
	mw->key.kind = SOFT_KEY_WINDOW;
	err = base->type == KEEL_MW_TYPE_2 ? soft_key_add_untagged(keys, &mw->key) :
					     soft_key_add(keys, &mw->key);
	if (err)
		return err;
	base->rkey = mw->key.value;

	/* Until it has a PD, nothing matches it. */
	guard(spinlock_bh)(&mw->lock);
	mw->key.pd = base->obj.pd;
	return 0;
}
EXPORT_SYMBOL_GPL(soft_mw_create);

static void unbind(struct soft_mw *mw)
{
	lockdep_assert_held(&mw->lock);
	if (mw->mr)
		keel_object_unuse(&mw->mr->base.obj);
	mw->mr = NULL;
}

void soft_mw_destroy(struct keel_mw *base)
{
	struct soft_mw *mw = container_of(base, struct soft_mw, base);

	soft_key_remove(soft_keys_of(&base->obj), base->rkey);
	guard(spinlock_bh)(&mw->lock);
	unbind(mw);
	mw->key.pd = NULL;
}
EXPORT_SYMBOL_GPL(soft_mw_destroy);

static enum soft_problem check_bound(const struct soft_mw *mw, const struct soft_asker *asker,
				     u32 value)
{
	enum soft_problem problem = soft_key_check_owner(&mw->key, asker, value);

	if (problem)
		return problem;
	if (!mw->mr)
		return SOFT_NOT_BOUND;
	if (mw->base.type == KEEL_MW_TYPE_2 && mw->qpn != asker->qpn)
		return SOFT_OTHER_QP;
	return SOFT_OK;
}

/* The span keeps the lock, so no copy is still under way when an invalidation completes. */
enum soft_problem soft_mw_open(struct soft_mw *mw, const struct soft_asker *asker, u32 value,
			       u64 address, u64 length, struct soft_span *span)
{
	enum soft_problem problem;

	if (!(asker->access & SOFT_REMOTE_ACCESS))
		return SOFT_NOT_LOCAL;
	spin_lock(&mw->lock);
	problem = check_bound(mw, asker, value) ?:
		  soft_key_check_range(&mw->key, asker->access, address, length);
	if (problem) {
		spin_unlock(&mw->lock);
		return problem;
	}
	soft_mr_span(mw->mr, &mw->key, mw->mr_offset + (address - mw->key.iova), span);
	__release(&mw->lock);
	return SOFT_OK;
}

void soft_mw_close(struct soft_mw *mw)
{
	__acquire(&mw->lock);
	spin_unlock(&mw->lock);
}

/* A window may grant any access that the region grants its owner. */
static enum soft_problem attach(struct soft_mw *mw, const struct soft_asker *asker,
				const struct soft_bind *bind)
{
	struct soft_key *key = soft_key_find(asker->keys, bind->mr_key);
	struct soft_asker owner = *asker;
	enum soft_problem problem;
	struct soft_span span;
	struct soft_mr *mr;

	if (!key || key->kind != SOFT_KEY_REGION)
		return key && key->kind == SOFT_KEY_WINDOW ? SOFT_NOT_LOCAL : SOFT_NO_SUCH_KEY;
	mr = to_soft_mr(key);

	owner.access = IB_UVERBS_ACCESS_MW_BIND;
	if (bind->access & SOFT_REMOTE_CHANGE)
		owner.access |= IB_UVERBS_ACCESS_LOCAL_WRITE;
	problem = soft_mr_open(mr, &owner, bind->mr_key, bind->address, bind->length, &span);
	if (problem)
		return problem;

	if (key->access & IB_UVERBS_ACCESS_ZERO_BASED) {
		problem = SOFT_ZERO_BASED_REGION;
	} else if (keel_object_use(&mr->base.obj)) {
		unbind(mw);
		mw->mr = mr;
		mw->mr_offset = bind->address - key->iova;
	} else {
		problem = SOFT_NO_SUCH_KEY;
	}
	soft_mr_close(mr);
	return problem;
}

enum soft_problem soft_mw_bind(const struct soft_asker *asker, u32 value, u32 new_value,
			       const struct soft_bind *bind)
{
	bool zero_based = bind->access & IB_UVERBS_ACCESS_ZERO_BASED;
	struct soft_key *key = soft_key_find(asker->keys, value);
	enum soft_problem problem;
	struct soft_mw *mw;

	if (!key || key->kind != SOFT_KEY_WINDOW)
		return SOFT_NO_SUCH_WINDOW;
	mw = to_soft_mw(key);

	/* Programs do not all keep the tag of a type 2 window up to date, so it is not compared. */
	guard(spinlock)(&mw->lock);
	problem = soft_key_check_owner(key, asker, key->value);
	if (problem)
		return problem;
	if (mw->base.type == KEEL_MW_TYPE_1 && zero_based)
		return SOFT_ZERO_BASED_WINDOW;
	if (mw->base.type == KEEL_MW_TYPE_2 && (mw->mr || !bind->length))
		return SOFT_STILL_BOUND;

	if (bind->length)
		problem = attach(mw, asker, bind);
	else
		unbind(mw);
	if (problem)
		return problem;

	key->value = (key->value & ~SOFT_TAG_MASK) | (new_value & SOFT_TAG_MASK);
	key->access = bind->access & SOFT_REMOTE_ACCESS;
	key->iova = zero_based ? 0 : bind->address;
	key->length = bind->length;
	mw->qpn = asker->qpn;
	return SOFT_OK;
}

enum soft_problem soft_mw_invalidate(struct soft_mw *mw, const struct soft_asker *asker, u32 value)
{
	enum soft_problem problem;

	if (mw->base.type != KEEL_MW_TYPE_2)
		return SOFT_NOT_INVALIDATABLE;

	guard(spinlock)(&mw->lock);
	problem = mw->mr ? check_bound(mw, asker, value) :
			   soft_key_check_owner(&mw->key, asker, value);
	if (!problem)
		unbind(mw);
	return problem;
}
