// SPDX-License-Identifier: GPL-2.0
/* A job's life, and the handles by which contexts hold it. */

#include <linux/cred.h>
#include <linux/sched/signal.h>
#include <keel/xarray.h>

#include "base/gid.h"
#include "base/netdev.h"
#include "job.h"

/* Undoes as much of alloc_job() as was done. */
static void free_job(struct keel_job *job)
{
	struct keel_device *dev = job->dev;
	unsigned int index;

	if (job->serial)
		xa_erase(&dev->jobs, job->serial);
	for_each_set_bit(index, job->gids, KEEL_MAX_GIDS)
		keel_gid_put(&dev->port.gids[index]);
	put_pid(job->owner.pid);
	mutex_destroy(&job->lock);
	memzero_explicit(job->attr.secret, sizeof(job->attr.secret));
	kfree_rcu(job, rcu);
}

static void keel_job_release(struct kref *ref)
{
	struct keel_job *job = container_of(ref, struct keel_job, ref);

	if (!job->revoked)
		xa_erase(&job->dev->job_ids, job->attr.id);
	job->dev->ops->destroy_job(job);
	keel_job_clear(job);
	keel_xa_finish(&job->addresses);
	free_job(job);
}

void keel_job_put(struct keel_job *job)
{
	kref_put(&job->ref, keel_job_release);
}

/* Gets the first job whose serial number is at least *@serial, and stores that number. */
struct keel_job *keel_job_get_next(struct keel_device *dev, unsigned long *serial)
{
	struct keel_job *job;

	guard(rcu)();
	xa_for_each_start(&dev->jobs, *serial, job, *serial) {
		if (kref_get_unless_zero(&job->ref))
			return job;
	}
	return NULL;
}

struct keel_job *keel_job_get_by_id(struct keel_device *dev, u32 id)
{
	struct keel_job *job;

	guard(rcu)();
	job = keel_job_find_rcu(dev, id);
	return job && kref_get_unless_zero(&job->ref) ? job : NULL;
}

static int check_attr(const struct keel_device *dev, const struct keel_job_attr *attr)
{
	if (!attr->max_addresses)
		return keel_refuse(-EINVAL, "a job's table needs at least one entry");
	return keel_check_limit("the job's id", attr->id, KEEL_JOB_MAX_ID) ?:
	       keel_check_limit("max_addr_entries", attr->max_addresses,
				dev->attr.max_job_addresses);
}

/* The GID ties the job to a namespace. */
static int hold_gid(struct keel_job *job, const struct net *net)
{
	struct keel_gid *gid;

	keel_netdev_settle();
	gid = keel_gid_get(&job->dev->port, job->attr.sgid_index);
	if (gid) {
		__set_bit(gid->index, job->gids);
		job->net_cookie = gid->net_cookie;
	}
	if (gid && job->net_cookie == net->net_cookie)
		return 0;
	return keel_refuse(-EINVAL, "%s has no GID %u in this network namespace", job->dev->name,
			   job->attr.sgid_index);
}

/* Both places stay empty to readers until the job is ready. */
static int reserve_places(struct keel_job *job)
{
	struct keel_device *dev = job->dev;
	int err = xa_alloc_cyclic(&dev->jobs, &job->serial, NULL, XA_LIMIT(1, dev->attr.max_jobs),
				  &dev->next_job_serial, GFP_KERNEL_ACCOUNT);

	if (err == -EBUSY)
		return keel_refuse(-ENOMEM, "no new job: %s has its limit of %u", dev->name,
				   dev->attr.max_jobs);
	if (err >= 0)
		err = xa_insert(&dev->job_ids, job->attr.id, NULL, GFP_KERNEL_ACCOUNT);
	if (err == -EBUSY)
		return keel_refuse(-EEXIST, "%s already has a job %u", dev->name, job->attr.id);
	return err ? keel_refuse(err, "no memory to index a job") : 0;
}

static struct keel_job *alloc_job(struct keel_context *ctx, const struct keel_job_attr *attr,
				  struct keel_udata *udata)
{
	struct keel_device *dev = ctx->obj.dev;
	struct keel_job *job = kzalloc(dev->ops->job_size, GFP_KERNEL_ACCOUNT);
	int err;

	if (!job)
		return ERR_PTR(keel_refuse(-ENOMEM, "no memory for a new job"));
	job->dev = dev;
	job->attr = *attr;
	job->owner = (struct keel_owner){ get_pid(task_tgid(current)), current_euid() };
	kref_init(&job->ref);
	mutex_init(&job->lock);
	xa_init_flags(&job->addresses, XA_FLAGS_ACCOUNT);

	err = hold_gid(job, ctx->net) ?: reserve_places(job);
	if (err)
		goto free;
	err = dev->ops->create_job(job, udata);
	if (err)
		goto release_id;
	xa_store(&dev->job_ids, attr->id, job, 0);
	xa_store(&dev->jobs, job->serial, job, 0);
	return job;

release_id:
	xa_release(&dev->job_ids, attr->id);
free:
	free_job(job);
	return ERR_PTR(err);
}

static void keel_job_handle_release(struct keel_object *obj)
{
	struct keel_job *job = container_of(obj, struct keel_job_handle, obj)->job;

	atomic_dec(&job->handles);
	keel_job_put(job);
}

/* For the context of a process. The handle has a reference of its own. */
struct keel_job_handle *keel_job_import(struct keel_context *ctx, struct keel_job *job)
{
	struct keel_job_handle *handle;
	int err = keel_job_check_live(job);

	if (!err && job->net_cookie != ctx->net->net_cookie)
		err = keel_refuse(-EINVAL, "job %u is of another network namespace", job->attr.id);
	if (err)
		return ERR_PTR(err);

	handle = keel_object_alloc(&(struct keel_object_request){
		.type = KEEL_OBJECT_JOB, .ctx = ctx, .destroy = keel_job_handle_release,
	});
	if (IS_ERR(handle))
		return handle;
	handle->job = keel_job_get(job);
	atomic_inc(&job->handles);
	return keel_object_publish(&handle->obj, 0);
}

struct keel_job_handle *keel_job_create(struct keel_context *ctx, const struct keel_job_attr *attr,
					struct keel_udata *udata)
{
	int err = keel_check_has_jobs(ctx->obj.dev) ?: check_attr(ctx->obj.dev, attr);
	struct keel_job *job = err ? ERR_PTR(err) : alloc_job(ctx, attr, udata);
	struct keel_job_handle *handle;

	if (IS_ERR(job))
		return ERR_CAST(job);
	handle = keel_job_import(ctx, job);
	keel_job_put(job);
	return handle;
}

/*
 * When this returns the job moves no more data, and its id is free. So those who
 * still hold it keep nothing from anybody. Revoking twice is the same as once.
 */
void keel_job_revoke(struct keel_job *job)
{
	guard(mutex)(&job->lock);
	if (job->revoked)
		return;
	WRITE_ONCE(job->revoked, true);
	job->dev->ops->revoke_job(job);
	xa_erase(&job->dev->job_ids, job->attr.id);
	keel_job_clear(job);
}
