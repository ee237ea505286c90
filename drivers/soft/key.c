// SPDX-License-Identifier: GPL-2.0
/* The one place that decides whether a key opens a range of memory. */

#include <linux/random.h>

#include "key.h"

#define TAG_BITS	8
#define TAG_MASK	GENMASK(TAG_BITS - 1, 0)
#define REMOTE_CHANGE	(IB_UVERBS_ACCESS_REMOTE_WRITE | IB_UVERBS_ACCESS_REMOTE_ATOMIC)
#define REMOTE_ACCESS	(REMOTE_CHANGE | IB_UVERBS_ACCESS_REMOTE_READ)

static const char no_such_key[] = "there is no such key";
const char *const soft_other_domain = "the key is of another protection domain";
const char *const soft_no_access = "the key does not grant that access";
const char *const soft_out_of_range = "the range is outside the key's";

/* Indexes go round, so a stale key is not soon a valid one again. */
static int add_key(struct soft_keys *keys, struct soft_key *key)
{
	u32 index;

	if (xa_alloc_cyclic(&keys->by_index, &index, key, XA_LIMIT(1, U32_MAX >> TAG_BITS),
			    &keys->next_index, GFP_KERNEL_ACCOUNT) < 0)
		return keel_refuse(-ENOMEM, "no memory for a key");
	key->value = index << TAG_BITS | get_random_u8();
	return 0;
}

/* Under RCU, which also frees the objects that keys are part of. */
static struct soft_key *find_key(struct soft_keys *keys, u32 value)
{
	return xa_load(&keys->by_index, value >> TAG_BITS);
}

static void open_region(struct soft_mr *mr, const struct keel_pd *pd,
			const struct keel_mr_attr *attr)
{
	mr->key.pd = pd;
	mr->key.job = attr->jkey ? attr->jkey->job : NULL;
	mr->key.access = attr->access;
	mr->key.iova = attr->iova;
	mr->key.length = attr->umem->length;
	mr->umem = attr->umem;
	mr->invalid = false;
	keel_gate_open(&mr->gate);
}

int soft_mr_create(struct keel_mr *base, struct keel_udata *udata)
{
	struct soft_mr *mr = container_of(base, struct soft_mr, base);
	int err;

	keel_gate_init(&mr->gate);
	err = add_key(soft_keys_of(&base->obj), &mr->key);
	if (err)
		return err;
	base->lkey = mr->key.value;
	base->rkey = mr->key.value;
	open_region(mr, base->obj.pd, &base->attr);
	return 0;
}

int soft_mr_modify(struct keel_mr *base, struct keel_pd *pd, const struct keel_mr_attr *attr)
{
	struct soft_mr *mr = container_of(base, struct soft_mr, base);

	/* Look twice: a refusal should not disturb traffic, and binding goes through the gate. */
	if (atomic_read(&base->obj.users) <= 0) {
		keel_gate_close(&mr->gate);
		if (atomic_read(&base->obj.users) <= 0) {
			open_region(mr, pd, attr);
			return 0;
		}
		keel_gate_open(&mr->gate);
	}
	return keel_refuse(-EBUSY, "MR %u has windows bound to it", base->obj.id);
}

void soft_mr_destroy(struct keel_mr *base)
{
	struct soft_mr *mr = container_of(base, struct soft_mr, base);

	xa_erase(&soft_keys_of(&base->obj)->by_index, mr->key.value >> TAG_BITS);
	keel_gate_close(&mr->gate);
}

int soft_mw_create(struct keel_mw *base, struct keel_udata *udata)
{
	struct soft_mw *mw = container_of(base, struct soft_mw, base);
	int err;

	spin_lock_init(&mw->lock);
	mw->key.is_window = true;
	err = add_key(soft_keys_of(&base->obj), &mw->key);
	if (err)
		return err;
	base->rkey = mw->key.value;

	/* Until it has a PD, nothing matches it. */
	guard(spinlock_bh)(&mw->lock);
	mw->key.pd = base->obj.pd;
	return 0;
}

static void unbind(struct soft_mw *mw)
{
	if (mw->mr)
		keel_object_unuse(&mw->mr->base.obj);
	mw->mr = NULL;
}

void soft_mw_destroy(struct keel_mw *base)
{
	struct soft_mw *mw = container_of(base, struct soft_mw, base);

	xa_erase(&soft_keys_of(&base->obj)->by_index, base->rkey >> TAG_BITS);
	guard(spinlock_bh)(&mw->lock);
	unbind(mw);
	mw->key.pd = NULL;
}

static const char *check_owner(const struct soft_key *key, const struct soft_asker *asker,
			       u32 value)
{
	if (key->value != value)
		return no_such_key;
	if (key->pd != asker->pd)
		return soft_other_domain;
	return !key->job || key->job == asker->job ? NULL : "the key is for another job's QPs";
}

static const char *check_range(const struct soft_key *key, u32 access, u64 address, u64 length)
{
	if (access & ~key->access)
		return soft_no_access;
	if (address < key->iova || length > key->length ||
	    address - key->iova > key->length - length)
		return soft_out_of_range;
	return NULL;
}

static void set_span(struct soft_span *span, struct soft_key *key, const struct soft_mr *mr,
		     u64 offset)
{
	*span = (struct soft_span){ key, mr->umem->pages,
				    offset_in_page(mr->umem->address) + offset };
}

static const char *open_region_span(struct soft_mr *mr, const struct soft_asker *asker, u32 value,
				    u64 address, u64 length, struct soft_span *span)
{
	const char *problem;

	if (!keel_gate_enter(&mr->gate))
		return no_such_key;
	problem = check_owner(&mr->key, asker, value) ?:
		  (READ_ONCE(mr->invalid) ? "the key has been invalidated" : NULL) ?:
		  check_range(&mr->key, asker->access, address, length);
	if (problem)
		keel_gate_leave(&mr->gate);
	else
		set_span(span, &mr->key, mr, address - mr->key.iova);
	return problem;
}

static const char *check_bound(const struct soft_mw *mw, const struct soft_asker *asker, u32 value)
{
	const char *problem = check_owner(&mw->key, asker, value);

	if (problem)
		return problem;
	if (!mw->mr)
		return "the window is not bound";
	if (mw->base.type == KEEL_MW_TYPE_2 && mw->qpn != asker->qpn)
		return "the window is bound to another QP";
	return NULL;
}

/* The span keeps the lock, so no copy is still under way when an invalidation completes. */
static const char *open_window_span(struct soft_mw *mw, const struct soft_asker *asker, u32 value,
				    u64 address, u64 length, struct soft_span *span)
{
	const char *problem;

	if (!(asker->access & REMOTE_ACCESS))
		return "a window's key is not a local key";
	spin_lock(&mw->lock);
	problem = check_bound(mw, asker, value) ?:
		  check_range(&mw->key, asker->access, address, length);
	if (problem) {
		spin_unlock(&mw->lock);
		return problem;
	}
	set_span(span, &mw->key, mw->mr, mw->mr_offset + (address - mw->key.iova));
	__release(&mw->lock);
	return NULL;
}

const char *soft_span_open(const struct soft_asker *asker, u32 value, u64 address, u64 length,
			   struct soft_span *span)
{
	struct soft_key *key;

	guard(rcu)();
	key = find_key(asker->keys, value);
	if (!key)
		return no_such_key;
	if (key->is_window)
		return open_window_span(container_of(key, struct soft_mw, key), asker, value,
					address, length, span);
	return open_region_span(container_of(key, struct soft_mr, key), asker, value, address,
				length, span);
}

void soft_span_close(struct soft_span *span)
{
	if (!span->key)
		return;
	if (span->key->is_window) {
		struct soft_mw *mw = container_of(span->key, struct soft_mw, key);

		__acquire(&mw->lock);
		spin_unlock(&mw->lock);
	} else {
		keel_gate_leave(&container_of(span->key, struct soft_mr, key)->gate);
	}
	span->key = NULL;
}

static struct soft_mw *find_window(struct soft_keys *keys, u32 value)
{
	struct soft_key *key = find_key(keys, value);

	return key && key->is_window ? container_of(key, struct soft_mw, key) : NULL;
}

/* A window grants what it likes, up to what the region lets its owner do. */
static const char *attach(struct soft_mw *mw, const struct soft_asker *asker,
			  const struct soft_bind *bind)
{
	struct soft_asker owner = *asker;
	struct soft_span span = {};
	const char *problem;
	struct soft_mr *mr;

	owner.access = IB_UVERBS_ACCESS_MW_BIND;
	if (bind->access & REMOTE_CHANGE)
		owner.access |= IB_UVERBS_ACCESS_LOCAL_WRITE;
	problem = soft_span_open(&owner, bind->mr_key, bind->address, bind->length, &span);
	if (problem)
		return problem;

	mr = container_of(span.key, struct soft_mr, key);
	if (keel_object_use(&mr->base.obj)) {
		unbind(mw);
		mw->mr = mr;
		mw->mr_offset = bind->address - mr->key.iova;
	} else {
		problem = no_such_key;
	}
	soft_span_close(&span);
	return problem;
}

const char *soft_mw_bind(const struct soft_asker *asker, const struct soft_bind *bind)
{
	bool zero_based = bind->access & IB_UVERBS_ACCESS_ZERO_BASED;
	const char *problem;
	struct soft_mw *mw;

	guard(rcu)();
	mw = find_window(asker->keys, bind->window_key);
	if (!mw)
		return "there is no such window";

	/* Programs do not all keep the tag of a type 2 window up to date, so it is not compared. */
	guard(spinlock)(&mw->lock);
	problem = check_owner(&mw->key, asker, mw->key.value);
	if (problem)
		return problem;
	if (mw->base.type == KEEL_MW_TYPE_1 && zero_based)
		return "a type 1 window cannot be zero-based";
	if (mw->base.type == KEEL_MW_TYPE_2 && (mw->mr || !bind->length))
		return "a type 2 window is unbound only by invalidating it";

	if (bind->length)
		problem = attach(mw, asker, bind);
	else
		unbind(mw);
	if (problem)
		return problem;

	mw->key.value = (mw->key.value & ~TAG_MASK) | (bind->new_key & TAG_MASK);
	mw->key.access = bind->access & REMOTE_ACCESS;
	mw->key.iova = zero_based ? 0 : bind->address;
	mw->key.length = bind->length;
	mw->qpn = asker->qpn;
	return NULL;
}

const char *soft_mw_invalidate(const struct soft_asker *asker, u32 key)
{
	const char *problem;
	struct soft_mw *mw;

	guard(rcu)();
	mw = find_window(asker->keys, key);
	if (!mw || mw->base.type != KEEL_MW_TYPE_2)
		return "it is not the key of a type 2 window";

	guard(spinlock)(&mw->lock);
	problem = mw->mr ? check_bound(mw, asker, key) : check_owner(&mw->key, asker, key);
	if (!problem)
		unbind(mw);
	return problem;
}

/* For a peer, which can take back only a key that it could use. It waits for no other QP's copy. */
const char *soft_mr_invalidate(const struct soft_asker *asker, u32 value)
{
	const char *problem;
	struct soft_key *key;
	struct soft_mr *mr;

	guard(rcu)();
	key = find_key(asker->keys, value);
	mr = key && !key->is_window ? container_of(key, struct soft_mr, key) : NULL;
	if (!mr || !keel_gate_enter(&mr->gate))
		return no_such_key;
	problem = check_owner(key, asker, value);
	if (!problem && !(key->access & REMOTE_ACCESS))
		problem = "the key grants no remote access";
	if (!problem)
		WRITE_ONCE(mr->invalid, true);
	keel_gate_leave(&mr->gate);
	return problem;
}
