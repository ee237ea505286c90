// SPDX-License-Identifier: GPL-2.0
/* The multicast groups that a process has joined through an id. */

#include <keel/xarray.h>

#include "addr/group.h"
#include "base/quota.h"
#include "file.h"

#define MAX_GROUPS 1024	/* for each id */

static DEFINE_XARRAY_FLAGS(handles, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);

static int list_group(struct ucm_group *group, struct ucm_event *joined)
{
	CLASS(ucm_file_of, file)(group->id);

	if (list_count_nodes(&group->id->groups) == MAX_GROUPS)
		return keel_refuse(-ENOMEM, "an id can join at most %d groups", MAX_GROUPS);
	/* The handle is reserved, so this allocates nothing. */
	xa_store(&handles, group->handle, group, GFP_NOWAIT);
	list_add(&group->node, &group->id->groups);
	ucm_queue_event(group->id, joined);
	return 0;
}

static int add_group(struct ucm_call *call, struct ucm_group *group,
		     const struct keel_destination *dest)
{
	struct ucm_event *joined;
	int err;

	if (xa_alloc(&handles, &group->handle, NULL, xa_limit_31b, GFP_KERNEL_ACCOUNT))
		return -ENOMEM;
	call->out.handle = group->handle;
	joined = ucm_join_event(group, call->in.join.uid, dest);
	err = list_group(group, joined);
	if (err) {
		kfree(joined);
		xa_erase(&handles, group->handle);
	}
	return err;
}

static void free_group(struct ucm_group *group)
{
	keel_cm_leave(group->membership);
	keel_memory_return(&group->payer, KEEL_MEMBERSHIP_COST);
	kfree_rcu(group, rcu);
}

static struct ucm_group *alloc_group(struct ucm_id *id)
{
	struct ucm_group *group = kzalloc(sizeof(*group), GFP_KERNEL_ACCOUNT);

	if (!group)
		return NULL;
	group->id = id;
	group->payer = keel_payer_of_caller();
	if (!keel_memory_take(&group->payer, KEEL_MEMBERSHIP_COST, "membership"))
		return group;
	kfree(group);
	return NULL;
}

int ucm_join(struct ucm_call *call)
{
	const struct rdma_ucm_join_mcast *in = &call->in.join;
	struct keel_destination dest;
	struct keel_endpoint address;
	struct socket *membership;
	struct ucm_group *group;
	int err = ucm_read_address(&in->addr, in->addr_size, &address);

	if (err)
		return err;
	if (in->join_flags >= RDMA_MC_JOIN_FLAG_RESERVED)
		return keel_refuse(-EINVAL, "the way of joining %u is not known", in->join_flags);
	group = alloc_group(call->id);
	if (!group)
		return -ENOMEM;

	membership = keel_cm_join(call->id->cm, &address.addr,
				  in->join_flags == RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER, &dest);
	err = PTR_ERR_OR_ZERO(membership);
	if (!err) {
		group->membership = membership;
		err = add_group(call, group, &dest);
	}
	if (err)
		free_group(group);
	return err;
}

int ucm_leave(struct ucm_call *call)
{
	u32 handle = call->in.destroy.id;
	struct ucm_group *group;

	scoped_guard(spinlock, &call->file->lock) {
		guard(rcu)();
		group = xa_load(&handles, handle);
		if (!group || READ_ONCE(group->id->dying))
			return keel_refuse(-ENOENT, "there is no group %u", handle);
		if (READ_ONCE(group->id->file) != call->file)
			return keel_refuse(-EINVAL, "group %u is in another channel", handle);
		xa_erase(&handles, handle);
		list_del(&group->node);
		ucm_drop_join(group);
	}
	call->out.reported = group->reported;
	free_group(group);
	return 0;
}

/* For an id that is being destroyed, and has no events left. */
void ucm_leave_groups(struct ucm_id *id)
{
	struct ucm_group *group, *next;

	list_for_each_entry_safe(group, next, &id->groups, node) {
		xa_erase(&handles, group->handle);
		free_group(group);
	}
}

void ucm_groups_exit(void)
{
	keel_xa_finish(&handles);
}
