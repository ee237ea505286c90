// SPDX-License-Identifier: GPL-2.0
/*
 * Counter sets, which count the traffic of some of a port's QPs.
 *
 * The administrator binds QPs to them by hand, or has every new QP of a process bound to the set
 * for its type, its process, or both. A set ends with its last QP. The port's own counters go on
 * counting everything.
 *
 * A QP's mutex nests outside the device's counter_sets.lock, and binding takes both.
 */

#include "counter_set.h"

#define ALL_CRITERIA (RDMA_COUNTER_MASK_QP_TYPE | RDMA_COUNTER_MASK_PID)

static int check_device(const struct keel_device *dev)
{
	if (dev->ops->counter_sets)
		return 0;
	return keel_refuse(-EOPNOTSUPP, "%s counts per port, not per QP", dev->name);
}

static struct keel_counter_set *set_of(const struct keel_qp *qp)
{
	return rcu_dereference_protected(qp->counter_set,
					 lockdep_is_held(&qp->obj.dev->counter_sets.lock));
}

/* For QPs like @qp. It has one user, the caller. */
static struct keel_counter_set *create_set(struct keel_qp *qp)
{
	struct keel_device *dev = qp->obj.dev;
	const struct keel_counter_set_ops *ops = dev->ops->counter_sets;
	struct keel_counter_set *set = kzalloc(ops->size, GFP_KERNEL_ACCOUNT);
	struct keel_counter_sets *sets = &dev->counter_sets;
	int err;

	if (!set || xa_alloc_cyclic(&sets->by_id, &set->id, set, XA_LIMIT(1, INT_MAX),
				    &sets->next_id, GFP_KERNEL_ACCOUNT) < 0) {
		kfree(set);
		return ERR_PTR(keel_refuse(-ENOMEM, "no memory for a counter set"));
	}
	set->dev = dev;
	err = ops->create(set);
	if (err) {
		xa_erase(&sets->by_id, set->id);
		kfree(set);
		return ERR_PTR(err);
	}
	set->criteria = sets->criteria;
	set->type = qp->config.type;
	set->owner = (struct keel_owner){ get_pid(qp->obj.owner.pid), qp->obj.owner.uid };
	set->users = 1;
	xa_init_flags(&set->qps, XA_FLAGS_ACCOUNT);
	return set;
}

/* Without the lock. NULL is allowed. */
void keel_counter_set_put(struct keel_counter_set *set)
{
	if (!set)
		return;
	scoped_guard(mutex, &set->dev->counter_sets.lock) {
		if (--set->users)
			return;
		xa_erase(&set->dev->counter_sets.by_id, set->id);
	}
	set->dev->ops->counter_sets->destroy(set);
	put_pid(set->owner.pid);
	xa_destroy(&set->qps);
	kfree(set);
}

/* Success makes the QP one more user. */
static int attach(struct keel_qp *qp, struct keel_counter_set *set)
{
	const struct keel_counter_set_ops *ops = qp->obj.dev->ops->counter_sets;
	int err;

	lockdep_assert_held(&qp->obj.lock);
	if (xa_insert(&set->qps, qp->obj.id, qp, GFP_KERNEL_ACCOUNT))
		return keel_refuse(-ENOMEM, "no memory to list a QP in a counter set");
	err = ops->bind ? ops->bind(qp, set) : 0;
	if (err) {
		xa_erase(&set->qps, qp->obj.id);
		return err;
	}
	set->users++;
	rcu_assign_pointer(qp->counter_set, set);
	return 0;
}

static bool is_for(const struct keel_counter_set *set, const struct keel_qp *qp)
{
	return (!(set->criteria & RDMA_COUNTER_MASK_QP_TYPE) || set->type == qp->config.type) &&
	       (!(set->criteria & RDMA_COUNTER_MASK_PID) || set->owner.pid == qp->obj.owner.pid);
}

/* The set that the criteria choose for @qp, with one more user. */
static struct keel_counter_set *choose_set(struct keel_qp *qp)
{
	struct keel_counter_sets *sets = &qp->obj.dev->counter_sets;
	struct keel_counter_set *set;
	unsigned long id;

	xa_for_each(&sets->by_id, id, set) {
		if (is_for(set, qp)) {
			set->users++;
			return set;
		}
	}
	return create_set(qp);
}

/* With the QP's mutex, before it leaves RESET. A QP that gets no set works all the same. */
void keel_counter_set_join(struct keel_qp *qp)
{
	struct keel_counter_sets *sets = &qp->obj.dev->counter_sets;
	struct keel_counter_set *set;

	if (!READ_ONCE(sets->criteria) || keel_object_is_kernel(&qp->obj))
		return;
	mutex_lock(&sets->lock);
	set = sets->criteria && !set_of(qp) ? choose_set(qp) : NULL;
	if (!IS_ERR_OR_NULL(set))
		attach(qp, set);
	mutex_unlock(&sets->lock);
	if (!IS_ERR(set))
		keel_counter_set_put(set);
}

static struct keel_counter_set *detach(struct keel_qp *qp)
{
	struct keel_counter_set *set = set_of(qp);

	xa_erase(&set->qps, qp->obj.id);
	RCU_INIT_POINTER(qp->counter_set, NULL);
	return set;
}

/*
 * For a QP that is about to be destroyed, after which its number may be another's. Returns its
 * set or NULL, which the caller puts once the provider is done with the QP.
 */
struct keel_counter_set *keel_counter_set_unlist(struct keel_qp *qp)
{
	if (!rcu_access_pointer(qp->counter_set))
		return NULL;
	guard(mutex)(&qp->obj.dev->counter_sets.lock);
	return detach(qp);
}

enum rdma_nl_counter_mode keel_counter_sets_mode(struct keel_device *dev, u32 *criteria)
{
	guard(mutex)(&dev->counter_sets.lock);
	*criteria = dev->counter_sets.criteria;
	if (*criteria)
		return RDMA_COUNTER_MODE_AUTO;
	return xa_empty(&dev->counter_sets.by_id) ? RDMA_COUNTER_MODE_NONE :
						    RDMA_COUNTER_MODE_MANUAL;
}

/* With no criteria it stops. The sets that there are then stay, and can be changed by hand. */
int keel_counter_sets_automate(struct keel_device *dev, u32 criteria)
{
	struct keel_counter_sets *sets = &dev->counter_sets;
	int err = criteria ? check_device(dev) : 0;

	if (err)
		return err;
	if (criteria & ~ALL_CRITERIA)
		return keel_refuse(-EINVAL, "QPs are bound by type and by pid, not by %#x",
				   criteria);

	guard(mutex)(&sets->lock);
	if (criteria && criteria != sets->criteria && !xa_empty(&sets->by_id))
		return keel_refuse(-EBUSY, "%s has QPs that are bound by other criteria",
				   dev->name);
	WRITE_ONCE(sets->criteria, criteria);
	return 0;
}

/* Enters the QP and takes both locks, if it succeeds. */
static struct keel_qp *lock_qp(struct keel_device *dev, u32 qpn)
{
	struct keel_object *obj;
	int err = check_device(dev);

	if (err)
		return ERR_PTR(err);
	obj = keel_object_enter(dev, KEEL_OBJECT_QP, qpn);
	if (!obj)
		return ERR_PTR(keel_refuse(-ENOENT, "%s has no QP %u", dev->name, qpn));
	mutex_lock(&obj->lock);
	mutex_lock(&dev->counter_sets.lock);
	return container_of(obj, struct keel_qp, obj);
}

static void unlock_qp(struct keel_qp *qp)
{
	mutex_unlock(&qp->obj.dev->counter_sets.lock);
	mutex_unlock(&qp->obj.lock);
	keel_object_leave(&qp->obj);
}

static int check_by_hand(const struct keel_device *dev)
{
	if (!dev->counter_sets.criteria)
		return 0;
	return keel_refuse(-EINVAL, "%s binds QPs automatically: turn that off first", dev->name);
}

/* The set that the administrator has named for @qp, with one more user. */
static struct keel_counter_set *named_set(struct keel_qp *qp, u32 id, bool is_new)
{
	struct keel_device *dev = qp->obj.dev;
	struct keel_counter_set *set;
	int err = check_by_hand(dev);

	if (err)
		return ERR_PTR(err);
	if (set_of(qp))
		return ERR_PTR(keel_refuse(-EINVAL, "QP %u is bound to the counter set %u",
					   qp->obj.id, set_of(qp)->id));
	if (is_new)
		return create_set(qp);
	set = xa_load(&dev->counter_sets.by_id, id);
	if (!set)
		return ERR_PTR(keel_refuse(-ENOENT, "%s has no counter set %u", dev->name, id));
	set->users++;
	return set;
}

/* To the set *@id, or @to_new one, whose id it stores there. */
int keel_counter_set_bind(struct keel_device *dev, u32 qpn, u32 *id, bool to_new)
{
	struct keel_qp *qp = lock_qp(dev, qpn);
	struct keel_counter_set *set;
	int err;

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	set = named_set(qp, *id, to_new);
	err = PTR_ERR_OR_ZERO(set) ?: attach(qp, set);
	unlock_qp(qp);
	if (!IS_ERR(set)) {
		*id = set->id;
		keel_counter_set_put(set);
	}
	return err;
}

int keel_counter_set_unbind(struct keel_device *dev, u32 qpn, u32 id)
{
	struct keel_qp *qp = lock_qp(dev, qpn);
	struct keel_counter_set *set = NULL;
	int err;

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	err = check_by_hand(dev);
	if (!err && (!set_of(qp) || set_of(qp)->id != id))
		err = keel_refuse(-EINVAL, "QP %u is not bound to the counter set %u", qpn, id);
	if (!err && dev->ops->counter_sets->bind)
		err = dev->ops->counter_sets->bind(qp, NULL);
	if (!err)
		set = detach(qp);
	unlock_qp(qp);
	keel_counter_set_put(set);
	return err;
}
