// SPDX-License-Identifier: GPL-2.0
/*
 * Three clients that note each call they get. Writing a number to the parameter "clients"
 * registers or unregisters them until there are that many. Reading "calls" takes the notes,
 * such as "+1:r0 -1:r0". The second client declines every device.
 */

#include "test.h"

#include <keel/client.h>

static DEFINE_MUTEX(calls_lock);
static char calls[512];
static int used;
static unsigned int registered;

/* The device must work in both calls. A note says so if it does not. */
static void note(const char *call, struct keel_device *dev, struct keel_context *ctx)
{
	struct keel_pd *pd = IS_ERR(ctx) ? ERR_CAST(ctx) : keel_pd_create(ctx);

	guard(mutex)(&calls_lock);
	used += scnprintf(calls + used, sizeof(calls) - used, "%s%s:%s%s", used ? " " : "", call,
			  dev->name, IS_ERR(pd) || keel_pd_destroy(pd) ? ":broken" : "");
}

static void *take(const char *call, struct keel_device *dev)
{
	struct keel_context *ctx = keel_context_create(dev, KBUILD_MODNAME);

	note(call, dev, ctx);
	return ctx;
}

static void leave(const char *call, struct keel_device *dev, struct keel_context *ctx)
{
	note(call, dev, ctx);
	if (!IS_ERR(ctx))
		keel_context_destroy(ctx);
}

static void *first_add(struct keel_device *dev)
{
	return take("+1", dev);
}

static void first_remove(struct keel_device *dev, void *data)
{
	leave("-1", dev, data);
}

static void *second_add(struct keel_device *dev)
{
	leave("+2", dev, keel_context_create(dev, KBUILD_MODNAME));
	return ERR_PTR(-ENODEV);
}

static void second_remove(struct keel_device *dev, void *data)
{
	leave("-2", dev, data);
}

static void *third_add(struct keel_device *dev)
{
	return take("+3", dev);
}

static void third_remove(struct keel_device *dev, void *data)
{
	leave("-3", dev, data);
}

static struct keel_client clients[] = {
	{ .add = first_add, .remove = first_remove },
	{ .add = second_add, .remove = second_remove },
	{ .add = third_add, .remove = third_remove },
};

static void set_clients(unsigned int count)
{
	while (registered < count)
		keel_client_register(&clients[registered++]);
	while (registered > count)
		keel_client_unregister(&clients[--registered]);
}

void unregister_clients(void)
{
	set_clients(0);
}

static int verbs_test_set_clients(const char *text, const struct kernel_param *param)
{
	unsigned int count;

	if (kstrtouint(text, 10, &count) || count > ARRAY_SIZE(clients))
		return -EINVAL;
	set_clients(count);
	return 0;
}

static int verbs_test_take_calls(char *page, const struct kernel_param *param)
{
	int length;

	guard(mutex)(&calls_lock);
	length = sysfs_emit(page, "%.*s\n", used, calls);
	used = 0;
	return length;
}

module_param_call(clients, verbs_test_set_clients, NULL, NULL, 0200);
module_param_call(calls, NULL, verbs_test_take_calls, NULL, 0400);
