// SPDX-License-Identifier: GPL-2.0

#include "counter_set.h"

struct soft_counter_set {
	struct keel_counter_set base;
	u64 __percpu *values;		/* the same list as the device's */
};

DEFINE_STATIC_KEY_FALSE(soft_sets_key);
EXPORT_SYMBOL_GPL(soft_sets_key);

static struct soft_counter_set *to_soft_set(const struct keel_counter_set *set)
{
	return container_of(set, struct soft_counter_set, base);
}

void soft_set_count(const struct keel_qp *qp, unsigned int counter, u32 amount)
{
	const struct keel_counter_set *set;

	guard(rcu)();
	set = rcu_dereference(qp->counter_set);
	if (set)
		this_cpu_add(to_soft_set(set)->values[counter], amount);
}
EXPORT_SYMBOL_GPL(soft_set_count);

static int soft_set_create(struct keel_counter_set *base)
{
	struct soft_counter_set *set = to_soft_set(base);

	base->counter_count = base->dev->ops->counter_count;
	set->values = __alloc_percpu_gfp(base->counter_count * sizeof(u64), sizeof(u64),
					 GFP_KERNEL_ACCOUNT);
	if (!set->values)
		return keel_refuse(-ENOMEM, "no memory for a counter set");
	static_branch_inc(&soft_sets_key);
	return 0;
}

static void soft_set_destroy(struct keel_counter_set *set)
{
	static_branch_dec(&soft_sets_key);
	synchronize_rcu();
	free_percpu(to_soft_set(set)->values);
}

static void soft_set_read(struct keel_counter_set *set, u64 *values)
{
	soft_sum_counters(to_soft_set(set)->values, set->counter_count, values);
}

const struct keel_counter_set_ops soft_counter_set_ops = {
	.size		= sizeof(struct soft_counter_set),
	.create		= soft_set_create,
	.destroy	= soft_set_destroy,
	.read		= soft_set_read,
};
EXPORT_SYMBOL_GPL(soft_counter_set_ops);
