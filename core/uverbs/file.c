// SPDX-License-Identifier: GPL-2.0
/*
 * An open /dev/infiniband/uverbsN.
 *
 * Closing it and removing its device empty it in the same way. After a removal
 * the file stays open, and answers EIO to all but the commands that destroy.
 */

#include <linux/nsproxy.h>

#include "base/netns.h"
#include "base/shared.h"
#include "event.h"
#include "export.h"
#include "file.h"
#include "handle.h"
#include "odp/odp.h"

/* No command can run on @file, although its doorbell can. */
static void empty_file(struct uverbs_file *file)
{
	uverbs_registers_revoke(&file->registers, !keel_gate_is_open(&file->udev->gate));
	uverbs_handles_destroy(file);
	uverbs_exports_end(file->udev, &file->exports);
	if (file->ctx)
		WARN_ON(keel_destroy(&file->ctx->obj));
	uverbs_queues_disconnect(file);
	put_net(file->net);
}

void uverbs_evict_files(struct uverbs_device *udev)
{
	struct uverbs_file *file, *next;

	keel_gate_close(&udev->gate);
	list_for_each_entry_safe(file, next, &udev->files, node) {
		empty_file(file);
		/* From here on a close may free the file. */
		smp_store_release(&file->emptied, true);
		smp_mb();	/* the store, before the test for a waiter */
		wake_up_var(file);
	}
	uverbs_exports_end(udev, &udev->exports);
}

static int uverbs_open(struct inode *inode, struct file *filp)
{
	struct uverbs_device *udev = container_of(inode->i_cdev, struct uverbs_device, cdev);
	struct net *net = current->nsproxy->net_ns;
	struct uverbs_file *file;
	int err = 0;

	if (!keel_gate_enter(&udev->gate))
		return -ENXIO;
	if (!keel_netns_sees(net, udev->dev)) {
		err = keel_refuse(-EPERM, "%s belongs to another network namespace",
				  dev_name(&udev->node));
		goto leave;
	}
	file = kzalloc(sizeof(*file), GFP_KERNEL_ACCOUNT);
	if (!file) {
		err = -ENOMEM;
		goto leave;
	}

	get_device(&udev->node);
	file->udev = udev;
	file->net = get_net(net);
	mutex_init(&file->lock);
	xa_init_flags(&file->handles, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&file->queues);
	uverbs_registers_init(&file->registers);
	INIT_LIST_HEAD(&file->exports);
	scoped_guard(mutex, &udev->files_lock)
		list_add_tail(&file->node, &udev->files);
	filp->private_data = file;
	stream_open(inode, filp);
leave:
	keel_gate_leave(&udev->gate);
	return err;
}

static int uverbs_flush(struct file *filp, fl_owner_t owner)
{
	keel_odp_reap();
	return 0;
}

static int uverbs_release(struct inode *inode, struct file *filp)
{
	struct uverbs_file *file = filp->private_data;
	struct uverbs_device *udev = file->udev;

	if (keel_gate_enter(&udev->gate)) {
		scoped_guard(mutex, &udev->files_lock)
			list_del(&file->node);
		empty_file(file);
		keel_gate_leave(&udev->gate);
	} else {
		uverbs_await_eviction(file);
	}

	uverbs_registers_destroy(&file->registers);
	xa_destroy(&file->handles);
	mutex_destroy(&file->lock);
	kfree(file);
	put_device(&udev->node);
	return 0;
}

static int uverbs_mmap(struct file *filp, struct vm_area_struct *vma)
{
	struct uverbs_file *file = filp->private_data;
	struct keel_context *ctx;
	int err = uverbs_enter(file);

	if (err)
		return err;
	ctx = uverbs_context(file);
	err = PTR_ERR_OR_ZERO(ctx) ?: uverbs_registers_mmap(ctx, vma);
	if (err == -ENOENT)
		err = keel_shared_mmap(ctx, vma);
	uverbs_leave(file);
	return err;
}

const struct file_operations uverbs_fops = {
	.owner		= THIS_MODULE,
	.open		= uverbs_open,
	.flush		= uverbs_flush,
	.release	= uverbs_release,
	.write		= uverbs_write,
	.unlocked_ioctl	= uverbs_ioctl,
	.compat_ioctl	= compat_ptr_ioctl,
	.mmap		= uverbs_mmap,
};
