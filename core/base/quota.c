// SPDX-License-Identifier: GPL-2.0
/*
 * Users' shares of a limit, and of the kernel's memory.
 *
 * The memory cgroup is charged as well, but a host need not have set one up, and
 * the OOM killer cannot tell who holds queues that nobody has mapped.
 */

#include <linux/cred.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/user_namespace.h>
#include <keel/provider.h>

#include "subsystem.h"
#include "quota.h"

static struct keel_quota memory;	/* in KiB */

/*
 * A user namespace has many uids, and counts as one user: the one who made it or,
 * if that was root, its own root.
 */
static kuid_t paying_uid(void)
{
	struct user_namespace *ns = current_user_ns();
	kuid_t root;

	if (!ns->parent)
		return current_euid();
	while (ns->parent->parent)
		ns = ns->parent;
	root = make_kuid(ns, 0);
	return uid_eq(ns->owner, GLOBAL_ROOT_UID) && uid_valid(root) ? root : ns->owner;
}

struct keel_payer keel_payer_of_caller(void)
{
	bool privileged = ns_capable_noaudit(&init_user_ns, CAP_SYS_RESOURCE);

	return (struct keel_payer){
		.uid		= paying_uid(),
		.privileged	= privileged,
		/*
		 * A process that may lock any amount of memory can already exhaust it, so
		 * limiting its queues would protect nobody.
		 */
		.unmetered	= privileged || rlimit(RLIMIT_MEMLOCK) == RLIM_INFINITY ||
				  ns_capable_noaudit(&init_user_ns, CAP_IPC_LOCK),
	};
}

void keel_quota_init(struct keel_quota *quota, const char *holder, unsigned long limit,
		     size_t cost)
{
	*quota = (struct keel_quota){ .holder = holder, .limit = limit, .cost = cost };
	xa_init(&quota->by_user);
}
EXPORT_SYMBOL_GPL(keel_quota_init);

void keel_quota_destroy(struct keel_quota *quota)
{
	WARN_ON(quota->used);
	xa_destroy(&quota->by_user);
}
EXPORT_SYMBOL_GPL(keel_quota_destroy);

static int take_for_privileged(struct keel_quota *quota, const char *what,
			       const struct keel_owner *asker)
{
	bool room;

	xa_lock(&quota->by_user);
	room = quota->used < quota->limit;
	WRITE_ONCE(quota->used, quota->used + room);
	xa_unlock(&quota->by_user);
	if (room)
		return 0;
	return keel_refuse_for(asker, -ENOMEM, "no new %s: %s has its limit of %lu", what,
			       quota->holder, quota->limit);
}

static int take_from_share(struct keel_quota *quota, kuid_t uid, unsigned long amount,
			   const char *what, const struct keel_owner *asker)
{
	XA_STATE(xas, &quota->by_user, __kuid_val(uid));
	unsigned long held, share;

	do {
		xas_lock(&xas);
		held = xa_to_value(xas_load(&xas));
		share = mult_frac(quota->limit - quota->used + held, 7, 8);
		if (held + amount <= share) {
			xas_store(&xas, xa_mk_value(held + amount));
			if (!xas_error(&xas))
				WRITE_ONCE(quota->used, quota->used + amount);
		}
		xas_unlock(&xas);
	} while (xas_nomem(&xas, GFP_KERNEL));

	if (xas_error(&xas))
		return keel_refuse_for(asker, -ENOMEM, "no memory to count a new %s", what);
	if (held + amount <= share)
		return 0;
	return keel_refuse_for(asker, -ENOMEM,
			       "no new %s: of %s's limit of %lu%s, this user's share is %lu, %lu in use, %lu asked",
			       what, quota->holder, quota->limit, quota->unit ?: "", share, held,
			       amount);
}

/* This cannot fail: the user has an entry already, and replacing one allocates nothing. */
static void uncharge(struct keel_quota *quota, const struct keel_payer *payer, unsigned long amount)
{
	XA_STATE(xas, &quota->by_user, __kuid_val(payer->uid));

	xas_lock(&xas);
	WRITE_ONCE(quota->used, quota->used - amount);
	if (!payer->privileged) {
		unsigned long held = xa_to_value(xas_load(&xas)) - amount;

		xas_store(&xas, held ? xa_mk_value(held) : NULL);
	}
	xas_unlock(&xas);
}

static unsigned long in_kib(size_t size)
{
	return DIV_ROUND_UP(size, SZ_1K);
}

static int take_memory(const struct keel_payer *payer, size_t size, const char *what,
		       const struct keel_owner *asker)
{
	if (payer->unmetered || !size)
		return 0;
	return take_from_share(&memory, payer->uid, in_kib(size), what, asker);
}

int keel_memory_take(const struct keel_payer *payer, size_t size, const char *what)
{
	return take_memory(payer, size, what, NULL);
}

void keel_memory_return(const struct keel_payer *payer, size_t size)
{
	if (!payer->unmetered && size)
		uncharge(&memory, payer, in_kib(size));
}

int keel_quota_take(struct keel_quota *quota, const struct keel_payer *payer, const char *what,
		    const struct keel_owner *asker)
{
	int err = take_memory(payer, quota->cost, what, asker);

	if (err)
		return err;
	err = payer->privileged ? take_for_privileged(quota, what, asker) :
				  take_from_share(quota, payer->uid, 1, what, asker);
	if (err)
		keel_memory_return(payer, quota->cost);
	return err;
}
EXPORT_SYMBOL_GPL(keel_quota_take);

void keel_quota_return(struct keel_quota *quota, const struct keel_payer *payer)
{
	uncharge(quota, payer, 1);
	keel_memory_return(payer, quota->cost);
}
EXPORT_SYMBOL_GPL(keel_quota_return);

static int keel_quotas_add(struct keel_device *dev)
{
	for (int type = 0; type < KEEL_OBJECT_TYPES; type++)
		keel_quota_init(&dev->objects[type].quota, dev->name, dev->attr.max_objects[type],
				dev->ops->object_size[type]);
	return 0;
}

static void keel_quotas_remove(struct keel_device *dev)
{
	for (int type = 0; type < KEEL_OBJECT_TYPES; type++)
		keel_quota_destroy(&dev->objects[type].quota);
}

/* The first subsystem, as the others make objects. */
static struct keel_subsystem subsystem = { .add = keel_quotas_add, .remove = keel_quotas_remove };

int __init keel_quotas_init(void)
{
	/*
	 * The limit is only a quarter of memory, because a provider's private state for a queue
	 * is not counted and can be as large as the queue.
	 */
	keel_quota_init(&memory, "the host", totalram_pages() / 4 * in_kib(PAGE_SIZE), 0);
	memory.unit = " KiB";
	keel_subsystem_register(&subsystem);
	return 0;
}

void keel_quotas_exit(void)
{
	keel_subsystem_unregister(&subsystem);
	keel_quota_destroy(&memory);
}
