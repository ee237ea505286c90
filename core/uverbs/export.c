// SPDX-License-Identifier: GPL-2.0
/*
 * The descriptors that hand a job to other processes.
 *
 * An export is on the list of the file that made it or, if detached, of the
 * device. When that list's owner goes, the export lets go of its job and its
 * descriptor answers EIO. The job is put under exports_lock, so that removing the
 * device waits for a close that is destroying one.
 */

#include <linux/cred.h>
#include <linux/fdtable.h>
#include <linux/file.h>
#include <linux/sched/task.h>

#include "export.h"
#include "verbs/job.h"

struct export {
	struct uverbs_device *udev;	/* counted */
	struct list_head node;
	struct keel_job *job;		/* NULL once it has ended */
	bool heritable;
	u64 birth;			/* on the clock of a task's start_time */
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

int uverbs_export(struct uverbs_file *file, struct keel_job *job, u32 flags, struct uverbs_fd *fd)
{
	struct export *export = uverbs_fd_reserve(fd, &export_type);
	struct uverbs_device *udev = file->udev;

	if (IS_ERR(export))
		return PTR_ERR(export);
	get_device(&udev->node);
	export->udev = udev;
	export->job = keel_job_get(job);
	export->heritable = flags & KEEL_UVERBS_EXPORT_HERITABLE;
	export->birth = ktime_get_ns();

	guard(mutex)(&udev->exports_lock);
	list_add(&export->node,
		 flags & KEEL_UVERBS_EXPORT_DETACHED ? &udev->exports : &file->exports);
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

/* The descriptor @fd of @task, if it is a heritable job that a fork at @forked passed on. */
static struct file *get_heritable(struct task_struct *task, unsigned int fd, u64 forked)
{
	const struct export *export;
	struct file *filp;

	guard(task_lock)(task);
	if (!task->files)
		return NULL;
	guard(spinlock)(&task->files->file_lock);
	filp = files_lookup_fd_locked(task->files, fd);
	if (!filp || filp->f_op != &export_fops || close_on_exec(fd, task->files))
		return NULL;
	export = filp->private_data;
	return export->heritable && export->birth <= forked ? get_file(filp) : NULL;
}

static bool is_of_same_user(struct task_struct *task)
{
	const struct cred *theirs = __task_cred(task), *ours = current_cred();

	return uid_eq(theirs->uid, ours->uid) && uid_eq(theirs->euid, ours->euid);
}

/*
 * Launchers such as mpirun close every descriptor between fork and exec, so their ranks do not
 * inherit the job. A rank may therefore have the descriptor that it would have inherited. Unlike
 * a token in the environment or a socket with a name, this opens the job to no other process of
 * the user. The search ends at a change of user, so dropping privilege still leaves a job behind.
 */
static struct file *get_inherited(unsigned int fd)
{
	struct file *filp = fget(fd);
	struct task_struct *task = current;

	if (filp && filp->f_op == &export_fops)
		return filp;
	if (filp)
		fput(filp);

	guard(rcu)();
	for (filp = NULL; !filp && task->pid && pid_alive(task);) {
		u64 forked = task->group_leader->start_time;

		task = rcu_dereference(task->real_parent);
		if (!is_of_same_user(task))
			break;
		filp = get_heritable(task, fd, forked);
	}
	return filp;
}

struct keel_job_handle *uverbs_import(struct uverbs_file *file, s64 fd, u32 flags)
{
	bool inherited = flags & KEEL_UVERBS_IMPORT_INHERITED;
	struct keel_job_handle *handle;
	struct file *filp = NULL;
	struct keel_job *job;

	if (fd >= 0 && fd <= INT_MAX)
		filp = inherited ? get_inherited(fd) : fget(fd);
	if (!filp)
		return ERR_PTR(keel_refuse(-EBADF, "descriptor %lld is not %s", fd, inherited ?
					   "a job, here or in an ancestor of this user" : "open"));
	job = get_job(file->udev, filp, fd);
	fput(filp);
	if (IS_ERR(job))
		return ERR_CAST(job);
	handle = keel_job_import(file->ctx, job);
	keel_job_put(job);
	return handle;
}
