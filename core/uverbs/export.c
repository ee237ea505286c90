// SPDX-License-Identifier: GPL-2.0
/*
 * The descriptors that hand a job to other processes.
 *
 * An export is on the list of the file that made it or, if detached, of the
 * device. When that list's owner goes, the export lets go of its job and its
 * descriptor answers EIO. The job is put under exports_lock, so that removing the
 * device waits for a close that is destroying one.
 */

#include <linux/file.h>

#include "export.h"
#include "verbs/job.h"

struct export {
	struct uverbs_device *udev;	/* counted */
	struct list_head node;
	struct keel_job *job;		/* NULL once it has ended */
};

static void end(struct export *export)
{
	list_del(&export->node);
	keel_job_put(export->job);
	export->job = NULL;
}

void uverbs_exports_end(struct uverbs_device *udev, struct list_head *exports)
{
	struct export *export, *next;

	guard(mutex)(&udev->exports_lock);
	list_for_each_entry_safe(export, next, exports, node)
		end(export);
}

static int uverbs_export_release(struct inode *inode, struct file *filp)
{
	struct export *export = filp->private_data;

	scoped_guard(mutex, &export->udev->exports_lock) {
		if (export->job)
			end(export);
	}
	put_device(&export->udev->node);
	kfree(export);
	return 0;
}

static const struct file_operations export_fops = {
	.owner		= THIS_MODULE,
	.release	= uverbs_export_release,
};

static const struct uverbs_fd_type export_type = {
	.name		= "[keel-job]",
	.purpose	= "a job",
	.fops		= &export_fops,
	.size		= sizeof(struct export),
};

int uverbs_export(struct uverbs_file *file, struct keel_job *job, bool detached,
		  struct uverbs_fd *fd)
{
	struct export *export = uverbs_fd_reserve(fd, &export_type);
	struct uverbs_device *udev = file->udev;

	if (IS_ERR(export))
		return PTR_ERR(export);
	get_device(&udev->node);
	export->udev = udev;
	export->job = keel_job_get(job);

	guard(mutex)(&udev->exports_lock);
	list_add(&export->node, detached ? &udev->exports : &file->exports);
	return 0;
}

static struct keel_job *get_job(struct uverbs_device *udev, struct file *filp, int fd)
{
	struct export *export = filp->private_data;

	if (filp->f_op != &export_fops)
		return ERR_PTR(keel_refuse(-EINVAL, "descriptor %d is not a job", fd));
	if (export->udev != udev)
		return ERR_PTR(keel_refuse(-EINVAL, "descriptor %d is a job of %s, not of %s", fd,
					   export->udev->dev->name, udev->dev->name));

	guard(mutex)(&udev->exports_lock);
	if (!export->job)
		return ERR_PTR(keel_refuse(-EIO, "the exporter of descriptor %d has closed", fd));
	return keel_job_get(export->job);
}

struct keel_job_handle *uverbs_import(struct uverbs_file *file, s64 fd)
{
	struct file *filp = fd >= 0 && fd <= INT_MAX ? fget(fd) : NULL;
	struct keel_job_handle *handle;
	struct keel_job *job;

	if (!filp)
		return ERR_PTR(keel_refuse(-EBADF, "descriptor %lld is not open", fd));
	job = get_job(file->udev, filp, fd);
	fput(filp);
	if (IS_ERR(job))
		return ERR_CAST(job);
	handle = keel_job_import(file->ctx, job);
	keel_job_put(job);
	return handle;
}
