// SPDX-License-Identifier: GPL-2.0
/*
 * A job's table of peers. Each entry is an allocation of its own in an xarray, so
 * the memory follows the use and not the size, and is charged to whoever inserts.
 */

#include <linux/etherdevice.h>

#include "addr/path.h"
#include "base/gid.h"
#include "job.h"

int keel_job_check_range(const struct keel_job *job, u32 index, u32 count)
{
	if ((u64)index + count > job->attr.max_addresses)
		return keel_refuse(-EINVAL, "the table of job %u has %u entries, and no index %llu",
				   job->attr.id, job->attr.max_addresses, (u64)index + count - 1);
	return keel_job_check_live(job);
}

/* With the job's lock. */
static int exchange(struct keel_job *job, u32 index, struct keel_job_address *new)
{
	struct keel_job_address *old = xa_store(&job->addresses, index, new, GFP_KERNEL_ACCOUNT);

	if (xa_is_err(old))
		return keel_refuse(-ENOMEM, "no memory for entry %u of a job's table", index);
	WRITE_ONCE(job->address_count, job->address_count + !!new - !!old);
	if (old)
		kfree_rcu(old, rcu);
	return 0;
}

static int store(struct keel_job *job, u32 index, const struct keel_path *path, u32 qpn)
{
	struct keel_job_address *new;
	int err;

	if (path->kind == KEEL_PATH_MULTICAST)
		return keel_refuse(-EINVAL, "the multicast group %pISc cannot be a peer",
				   keel_printable(&path->dest.dgid));
	new = kmalloc(sizeof(*new), GFP_KERNEL_ACCOUNT);
	if (!new)
		return keel_refuse(-ENOMEM, "no memory for entry %u of a job's table", index);
	*new = (struct keel_job_address){ path->dest, qpn, path->uid, .kind = path->kind };
	ether_addr_copy(new->dmac, path->dmac);

	guard(mutex)(&job->lock);
	/* Once for the job's life, so that a provider may go on using a copy of any entry. */
	if (!__test_and_set_bit(path->sgid->index, job->gids))
		keel_gid_hold(path->sgid);
	err = keel_job_check_live(job) ?: exchange(job, index, new);
	if (err)
		kfree(new);
	return err;
}

/* Replaces what is there. It may wait for a neighbour, but not with the job's lock. */
int keel_job_insert(struct keel_job_handle *handle, u32 index, const struct keel_destination *dest,
		    u32 qpn)
{
	struct keel_job *job = handle->job;
	struct keel_path path;
	int err;

	err = keel_job_check_range(job, index, 1) ?: keel_ru_check_qpn(qpn) ?:
	      keel_path_resolve(&job->dev->port, handle->obj.ctx->net, dest, &path);
	/* The resolver has given the reason. For a job an empty GID is a bad index. */
	if (err)
		return err == -ENODATA ? -EINVAL : err;
	err = store(job, index, &path, qpn);
	keel_path_release(&path);
	return err;
}

/* An entry that is empty already stays so. */
int keel_job_remove(struct keel_job *job, u32 index)
{
	guard(mutex)(&job->lock);
	return keel_job_check_range(job, index, 1) ?: exchange(job, index, NULL);
}

int keel_job_look_up(struct keel_job *job, u32 index, struct keel_job_address *copy)
{
	const struct keel_job_address *address;
	int err = keel_job_check_range(job, index, 1);

	if (err)
		return err;
	guard(rcu)();
	address = keel_job_address_rcu(job, index);
	if (!address)
		return keel_refuse(-ENOENT, "entry %u of job %u is empty", index, job->attr.id);
	*copy = *address;
	return 0;
}

/* With the job's lock, or its last reference. */
void keel_job_clear(struct keel_job *job)
{
	struct keel_job_address *address;
	unsigned long index;

	xa_for_each(&job->addresses, index, address) {
		exchange(job, index, NULL);
		cond_resched();
	}
}
