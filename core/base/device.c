// SPDX-License-Identifier: GPL-2.0
/* The set of devices, and the order in which one comes and goes. */

#include <linux/ctype.h>
#include <linux/slab.h>
#include <keel/xarray.h>

#include "cgroup.h"
#include "client.h"
#include "device.h"
#include "event.h"
#include "gid.h"
#include "guid.h"
#include "netdev.h"
#include "netns.h"

DECLARE_RWSEM(keel_devices_lock);
DEFINE_XARRAY_ALLOC(keel_devices);
static struct workqueue_struct *removal_workqueue;

static void keel_device_remove_work(struct work_struct *work);

struct keel_device *keel_device_alloc(size_t size, const struct keel_device_ops *ops)
{
	struct keel_device *dev = kzalloc(size, GFP_KERNEL);

	if (!dev)
		return NULL;
	dev->ops = ops;
	dev->port.dev = dev;
	kref_init(&dev->ref);
	mutex_init(&dev->client_lock);
	INIT_LIST_HEAD(&dev->clients);
	keel_gate_init(&dev->kernel_users);
	INIT_WORK(&dev->remove_work, keel_device_remove_work);
	spin_lock_init(&dev->event_lock);
	INIT_LIST_HEAD(&dev->event_handlers);
	for (int type = 0; type < KEEL_OBJECT_TYPES; type++)
		xa_init_flags(&dev->objects[type].by_id, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	mutex_init(&dev->counter_sets.lock);
	xa_init_flags(&dev->counter_sets.by_id, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	xa_init_flags(&dev->jobs, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	xa_init_flags(&dev->job_ids, XA_FLAGS_ACCOUNT);
	return dev;
}
EXPORT_SYMBOL_GPL(keel_device_alloc);

static void keel_device_free(struct kref *ref)
{
	struct keel_device *dev = container_of(ref, struct keel_device, ref);

	kvfree(dev->port.gids);
	kfree(dev);
}

/* An open file can make this the last put long after the provider has unloaded. */
void keel_device_put(struct keel_device *dev)
{
	kref_put(&dev->ref, keel_device_free);
}
EXPORT_SYMBOL_GPL(keel_device_put);

const char *keel_device_firmware(const struct keel_device *dev, char text[KEEL_FIRMWARE_SIZE])
{
	u64 version = dev->attr.firmware;

	strscpy(text, dev->attr.firmware_text, KEEL_FIRMWARE_SIZE);
	if (version && !*text)
		snprintf(text, KEEL_FIRMWARE_SIZE, "%u.%u.%u", (u16)(version >> 32),
			 (u16)(version >> 16), (u16)version);
	return text;
}

struct keel_device *keel_device_named(const char *name)
{
	struct keel_device *dev;
	unsigned long index;

	lockdep_assert_held(&keel_devices_lock);
	xa_for_each(&keel_devices, index, dev) {
		if (!strcmp(dev->name, name))
			break;
	}
	return dev;
}

/* A name is a file in sysfs and a word in rdma.max, and is unique across namespaces. */
static int check_name(const char *name)
{
	if (!*name || strlen(name) >= IB_DEVICE_NAME_MAX || !strcmp(name, ".") ||
	    !strcmp(name, ".."))
		return keel_refuse(-EINVAL, "a device name has 1 to %d bytes and is not . or ..",
				   IB_DEVICE_NAME_MAX - 1);
	for (const char *c = name; *c; c++) {
		if (*c == '/' || *c == '%' || (isascii(*c) && !isgraph(*c)))
			return keel_refuse(-EINVAL, "a name has no space, control, / or %%");
	}
	if (keel_device_named(name))
		return keel_refuse(-EEXIST, "a device named %s exists", name);
	return 0;
}

static int add(struct keel_device *dev, const char *name, struct net_device *netdev)
{
	static u32 next_index;	/* libraries take a known index for a known device */
	int err;

	lockdep_assert_held_write(&keel_devices_lock);
	if (WARN_ON(dev->attr.gid_count > KEEL_MAX_GIDS ||
		    (dev->attr.roce_v1 && dev->attr.gid_count % 2) ||
		    dev->ops->counter_count > KEEL_MAX_COUNTERS))
		return -EINVAL;

	err = check_name(name) ?: keel_guid_make_unique(dev, netdev) ?:
	      keel_gid_table_init(&dev->port);
	if (err)
		return err;
	strscpy(dev->name, name);
	err = keel_netdev_attach(&dev->port, netdev);
	if (err)
		return err;

	err = xa_alloc_cyclic(&keel_devices, &dev->index, dev, xa_limit_31b, &next_index,
			      GFP_KERNEL);
	if (err < 0)
		goto detach;
	keel_cgroup_add(dev);
	err = keel_netns_add_device(dev);
	if (!err)
		return 0;

	keel_cgroup_remove(dev);
	xa_erase(&keel_devices, dev->index);
detach:
	keel_netdev_detach(&dev->port);
	return err;
}

static void release(struct keel_device *dev)
{
	dev->ops->release(dev);
	WRITE_ONCE(dev->ops, NULL);
	keel_device_put(dev);
}

/* A failure ends with the provider's release and a put. */
int keel_device_add(struct keel_device *dev, const char *name, struct net_device *netdev)
{
	int err = add(dev, name, netdev);

	if (err)
		release(dev);
	return err;
}

/*
 * A kernel client may take long to let go, and every program that lists devices needs
 * keel_devices_lock. So that is dropped meanwhile. Returns false if somebody else has
 * used the chance to remove the device.
 */
static bool stop_clients(struct keel_device *dev)
{
	bool present;

	keel_device_get(dev);
	up_write(&keel_devices_lock);
	keel_clients_stop(dev);
	down_write(&keel_devices_lock);
	present = !keel_device_is_gone(dev);
	keel_device_put(dev);
	return present;
}

/* Drops keel_devices_lock for a while, and ends with the provider's release and a put. */
void keel_device_remove(struct keel_device *dev)
{
	lockdep_assert_held_write(&keel_devices_lock);
	if (!stop_clients(dev))
		return;

	xa_erase(&keel_devices, dev->index);
	keel_netns_remove_device(dev);
	for (int type = 0; type < KEEL_OBJECT_TYPES; type++)
		keel_xa_finish(&dev->objects[type].by_id);
	keel_xa_finish(&dev->counter_sets.by_id);
	keel_xa_finish(&dev->jobs);
	keel_xa_finish(&dev->job_ids);
	keel_cgroup_remove(dev);
	keel_netdev_detach(&dev->port);
	release(dev);
}

int keel_device_rename(struct keel_device *dev, const char *name)
{
	int err;

	lockdep_assert_held_write(&keel_devices_lock);
	if (!strcmp(dev->name, name))
		return 0;
	err = check_name(name);
	if (err)
		return err;
	/* The last byte stays zero, so a message printed meanwhile is still a string. */
	strscpy(dev->name, name);
	keel_netns_renamed(dev);
	keel_device_renamed(dev);
	return 0;
}

/*
 * Removes a link whose netdev is going. Each link has a work item of its own, so that a slow
 * kernel client of one link does not delay the unregistering of another link's netdev.
 */
static void keel_device_remove_work(struct work_struct *work)
{
	struct keel_device *dev = container_of(work, struct keel_device, remove_work);

	scoped_guard(rwsem_write, &keel_devices_lock) {
		if (!keel_device_is_gone(dev))
			keel_device_remove(dev);
	}
	keel_device_put(dev);
}

/* A device moves with its netdev, and a link dies with it. */
static void keel_devices_follow_work(struct work_struct *work)
{
	struct keel_device *dev;
	unsigned long index;

	guard(rwsem_write)(&keel_devices_lock);
	xa_for_each(&keel_devices, index, dev) {
		if (READ_ONCE(dev->port.netdev->reg_state) == NETREG_REGISTERED)
			keel_netns_follow(dev);
		else if (dev->link_type && queue_work(removal_workqueue, &dev->remove_work))
			keel_device_get(dev);
	}
}

static DECLARE_DELAYED_WORK(follow_work, keel_devices_follow_work);

/* For callers that hold RTNL, and so cannot take keel_devices_lock. */
void keel_devices_follow_netdevs(void)
{
	mod_delayed_work(system_long_wq, &follow_work, 0);
}

void keel_devices_follow_netdevs_later(void)
{
	queue_delayed_work(system_long_wq, &follow_work, HZ);
}

int __init keel_devices_init(void)
{
	removal_workqueue = alloc_workqueue("keel_removal", WQ_UNBOUND, 0);
	return removal_workqueue ? 0 : -ENOMEM;
}

void keel_devices_exit(void)
{
	cancel_delayed_work_sync(&follow_work);
	destroy_workqueue(removal_workqueue);
	keel_xa_finish(&keel_devices);
}
