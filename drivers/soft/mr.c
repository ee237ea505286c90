// SPDX-License-Identifier: GPL-2.0

#include <linux/ioport.h>

#include "fast.h"
#include "mr.h"

/* A device's pages, since persistent memory can also have been made ordinary RAM. */
static bool is_persistent(const struct page *page)
{
	return IS_ENABLED(CONFIG_ARCH_HAS_PMEM_API) && is_zone_device_page(page) &&
	       region_intersects(PFN_PHYS(page_to_pfn(page)), PAGE_SIZE, IORESOURCE_MEM,
				 IORES_DESC_PERSISTENT_MEMORY) == REGION_INTERSECTS;
}

static int check_persistence(const struct keel_mr_attr *attr)
{
	const struct keel_umem *umem = attr->umem;

	if (!(attr->access & IB_UVERBS_ACCESS_FLUSH_PERSISTENT))
		return 0;
	if (umem->odp)
		return keel_refuse(-EOPNOTSUPP, "an on-demand region cannot promise persistence");
	for (size_t i = 0; i < umem->page_count; i++) {
		if (!is_persistent(umem->pages[i]))
			return keel_refuse(-EINVAL, "the page at %#lx is not persistent memory",
					   (umem->address & PAGE_MASK) + i * PAGE_SIZE);
		cond_resched();
	}
	return 0;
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

	if (base->kind == KEEL_MR_FAST)
		return soft_fast_create(base, &mr->fast);

	keel_gate_init(&mr->gate);
	err = check_persistence(&base->attr) ?: soft_key_add(soft_keys_of(&base->obj), &mr->key);
	if (err)
		return err;
	base->lkey = mr->key.value;
	base->rkey = mr->key.value;
	open_region(mr, base->obj.pd, &base->attr);
	return 0;
}
EXPORT_SYMBOL_GPL(soft_mr_create);

/*
 * A region that has windows cannot change. Binding one goes through the gate, so the count of
 * users is only certain with the gate closed. But closing it fails the copies that arrive
 * meanwhile, which a refusal should not do. So the count is read before and after.
 */
int soft_mr_modify(struct keel_mr *base, struct keel_pd *pd, const struct keel_mr_attr *attr)
{
	struct soft_mr *mr = container_of(base, struct soft_mr, base);
	int err = check_persistence(attr);

	if (err)
		return err;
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
EXPORT_SYMBOL_GPL(soft_mr_modify);

void soft_mr_destroy(struct keel_mr *base)
{
	struct soft_mr *mr = container_of(base, struct soft_mr, base);

	if (base->kind == KEEL_MR_FAST) {
		soft_fast_destroy(mr->fast);
		return;
	}
	soft_key_remove(soft_keys_of(&base->obj), mr->key.value);
	keel_gate_close(&mr->gate);
}
EXPORT_SYMBOL_GPL(soft_mr_destroy);

struct keel_mr *soft_mr_enter(struct keel_device *dev, u32 lkey)
{
	struct soft_key *key;
	struct keel_mr *mr;

	guard(rcu)();
	key = soft_key_find(&to_soft_device(dev)->keys, lkey);
	if (!key || key->kind != SOFT_KEY_REGION || READ_ONCE(key->value) != lkey)
		return NULL;
	mr = &to_soft_mr(key)->base;
	return keel_gate_enter(&mr->obj.gate) ? mr : NULL;
}
EXPORT_SYMBOL_GPL(soft_mr_enter);

enum soft_problem soft_mr_open(struct soft_mr *mr, const struct soft_asker *asker, u32 value,
			       u64 address, u64 length, struct soft_span *span)
{
	enum soft_problem problem;

	if (!keel_gate_enter(&mr->gate))
		return SOFT_NO_SUCH_KEY;
	problem = soft_key_check_owner(&mr->key, asker, value) ?:
		  (READ_ONCE(mr->invalid) ? SOFT_INVALIDATED : SOFT_OK) ?:
		  soft_key_check_range(&mr->key, asker->access, address, length);
	if (problem)
		keel_gate_leave(&mr->gate);
	else
		soft_mr_span(mr, &mr->key, address - mr->key.iova, span);
	return problem;
}

/*
 * For an iWARP peer, which can give back only a key that it could use. Another QP's copy that
 * is under way is not waited for: the pages stay pinned until the region is destroyed.
 */
enum soft_problem soft_mr_invalidate(struct soft_mr *mr, const struct soft_asker *asker, u32 value)
{
	enum soft_problem problem;

	if (!keel_gate_enter(&mr->gate))
		return SOFT_NO_SUCH_KEY;
	problem = soft_key_check_owner(&mr->key, asker, value);
	if (!problem && !(mr->key.access & SOFT_REMOTE_ACCESS))
		problem = SOFT_NOT_REMOTE;
	if (!problem)
		WRITE_ONCE(mr->invalid, true);
	keel_gate_leave(&mr->gate);
	return problem;
}
