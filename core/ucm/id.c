// SPDX-License-Identifier: GPL-2.0
/* A process's ids: their handles, and the channel that each is in. */

#include <linux/file.h>
#include <linux/nsproxy.h>
#include <keel/xarray.h>

#include "addr/source.h"
#include "file.h"

/* Lowest first: librdmacm keeps a table of only 65,536. */
static DEFINE_XARRAY_FLAGS(handles, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);

/* No command finds it before ucm_id_adopt(). */
struct ucm_id *ucm_id_alloc(enum keel_qp_type qp_type, gfp_t gfp)
{
	struct ucm_id *id = kzalloc(sizeof(*id), gfp);

	if (!id)
		return NULL;
	id->qp_type = qp_type;
	INIT_LIST_HEAD(&id->node);
	INIT_LIST_HEAD(&id->events);
	INIT_LIST_HEAD(&id->groups);
	keel_gate_open(&id->gate);
	if (!xa_alloc(&handles, &id->handle, id, xa_limit_31b, gfp))
		return id;
	kfree(id);
	return NULL;
}

void ucm_id_adopt(struct ucm_file *file, struct ucm_id *id)
{
	lockdep_assert_held(&file->lock);
	WRITE_ONCE(id->file, file);
	list_move_tail(&id->node, &file->ids);
}

/* Returns the id's file, locked, or NULL if it has none yet. */
struct ucm_file *ucm_lock_file_of(struct ucm_id *id)
{
	struct ucm_file *file;

	guard(rcu)();
	while ((file = READ_ONCE(id->file))) {
		spin_lock(&file->lock);
		if (file == READ_ONCE(id->file))
			break;
		spin_unlock(&file->lock);
	}
	return file;
}

/* An id that turns out to be in @file stays there while that is locked. */
static struct ucm_id *find(struct ucm_file *file, u32 handle)
{
	struct ucm_id *id;

	lockdep_assert_held(&file->lock);
	guard(rcu)();
	id = xa_load(&handles, handle);
	if (!id || !READ_ONCE(id->file) || READ_ONCE(id->dying))
		return ERR_PTR(keel_refuse(-ENOENT, "there is no id %u", handle));
	if (READ_ONCE(id->file) != file)
		return ERR_PTR(keel_refuse(-EINVAL, "id %u is in another channel", handle));
	return id;
}

struct ucm_id *ucm_id_enter(struct ucm_file *file, u32 handle)
{
	struct ucm_id *id;

	guard(spinlock)(&file->lock);
	id = find(file, handle);
	if (!IS_ERR(id))
		WARN_ON(!keel_gate_enter(&id->gate));
	return id;
}

/* For an id that no command can find any more. Returns how many of its events were read. */
u32 ucm_id_destroy(struct ucm_id *id)
{
	struct ucm_file *file;
	u32 reported;

	keel_gate_close(&id->gate);
	if (id->cm)
		keel_cm_destroy(id->cm);
	ucm_drop_events(id);
	ucm_leave_groups(id);
	xa_erase(&handles, id->handle);
	file = ucm_lock_file_of(id);
	if (file) {
		list_del(&id->node);
		spin_unlock(&file->lock);
	}
	if (id->cm)
		keel_cm_put(id->cm);
	reported = id->reported;
	kfree_rcu(id, rcu);
	return reported;
}

void ucm_ids_exit(void)
{
	keel_xa_finish(&handles);
}

int ucm_create_id(struct ucm_call *call)
{
	const struct rdma_ucm_create_id *in = &call->in.create;
	struct keel_cm_config config = {
		.net		= current->nsproxy->net_ns,
		.vrf		= keel_vrf_of_caller(),
		.space		= in->ps,
		.qp_type	= in->ps == RDMA_PS_IB ? in->qp_type :
				  in->ps == RDMA_PS_TCP ? KEEL_QP_RC : KEEL_QP_UD,
		.handler	= ucm_on_event,
	};
	struct keel_cm_id *cm;
	struct ucm_id *id;

	if (config.vrf < 0)
		return config.vrf;
	id = ucm_id_alloc(config.qp_type, GFP_KERNEL_ACCOUNT);
	if (!id)
		return keel_refuse(-ENOMEM, "no memory for a new id");
	config.context = id;
	cm = keel_cm_create_user(&config);
	if (IS_ERR(cm)) {
		ucm_id_destroy(id);
		return PTR_ERR(cm);
	}
	id->cm = keel_cm_get(cm);
	id->uid = in->uid;
	call->out.handle = id->handle;

	guard(spinlock)(&call->file->lock);
	ucm_id_adopt(call->file, id);
	return 0;
}

int ucm_destroy_id(struct ucm_call *call)
{
	struct ucm_id *id;

	scoped_guard(spinlock, &call->file->lock) {
		id = find(call->file, call->in.destroy.id);
		if (IS_ERR(id))
			return PTR_ERR(id);
		WRITE_ONCE(id->dying, true);
	}
	call->out.reported = ucm_id_destroy(id);
	return 0;
}

static int move_id(struct ucm_call *call, struct ucm_file *from)
{
	struct ucm_id *id = find(from, call->in.migrate.id);

	if (IS_ERR(id))
		return PTR_ERR(id);
	ucm_id_adopt(call->file, id);
	ucm_move_events(id);
	call->out.reported = id->reported;
	return 0;
}

/* The two files are locked in the order of their addresses. */
static int migrate(struct ucm_call *call, struct ucm_file *from)
{
	struct ucm_file *first = min(from, call->file), *second = max(from, call->file);
	int err;

	guard(spinlock)(&first->lock);
	if (second == first)
		return move_id(call, from);
	spin_lock_nested(&second->lock, SINGLE_DEPTH_NESTING);
	err = move_id(call, from);
	spin_unlock(&second->lock);
	return err;
}

/* Written to the new channel. Having the old one's descriptor is the right to take from it. */
int ucm_migrate_id(struct ucm_call *call)
{
	struct file *from = fget(call->in.migrate.fd);
	int err;

	if (from && from->f_op == &ucm_fops)
		err = migrate(call, from->private_data);
	else
		err = keel_refuse(from ? -EINVAL : -ENOENT,
				  "descriptor %d is not an rdma_cm channel", call->in.migrate.fd);
	if (from)
		fput(from);
	return err;
}
