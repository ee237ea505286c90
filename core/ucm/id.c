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
struct ucm_id *ucm_id_alloc(enum keel_qp_type qp_type)
{
	struct ucm_id *id = kzalloc(sizeof(*id), GFP_KERNEL_ACCOUNT);

	if (!id)
		return NULL;
	id->qp_type = qp_type;
	INIT_LIST_HEAD(&id->node);
	INIT_LIST_HEAD(&id->events);
	INIT_LIST_HEAD(&id->groups);
	keel_gate_open(&id->gate);
	if (!xa_alloc(&handles, &id->handle, id, xa_limit_31b, GFP_KERNEL_ACCOUNT))
		return id;
	kfree(id);
	return NULL;
}

void ucm_id_adopt(struct ucm_file *file, struct ucm_id *id)
{
	lockdep_assert_held(&ucm_lock);
	id->file = file;
	list_move_tail(&id->node, &file->ids);
}

static struct ucm_id *find(struct ucm_file *file, u32 handle)
{
	struct ucm_id *id = xa_load(&handles, handle);

	lockdep_assert_held(&ucm_lock);
	if (!id || id->file != file || id->dying)
		return ERR_PTR(keel_refuse(-ENOENT, "this channel has no id %u", handle));
	return id;
}

struct ucm_id *ucm_id_enter(struct ucm_file *file, u32 handle)
{
	struct ucm_id *id;

	guard(mutex)(&ucm_lock);
	id = find(file, handle);
	if (!IS_ERR(id))
		WARN_ON(!keel_gate_enter(&id->gate));
	return id;
}

/* For an id that no command can find any more. Returns how many of its events were read. */
u32 ucm_id_destroy(struct ucm_id *id)
{
	u32 reported;

	keel_gate_close(&id->gate);
	if (id->cm)
		keel_cm_destroy(id->cm);
	ucm_drop_events(id);
	ucm_leave_groups(id);
	scoped_guard(mutex, &ucm_lock) {
		xa_erase(&handles, id->handle);
		list_del(&id->node);
	}
	reported = id->reported;
	kfree(id);
	return reported;
}

void ucm_ids_exit(void)
{
	keel_xa_finish(&handles);
}

int ucm_create_id(struct ucm_call *call)
{
	const struct rdma_ucm_create_id *in = &call->in.create;
	const struct keel_cm_site site = { current->nsproxy->net_ns, keel_vrf_of_caller() };
	enum keel_qp_type qp_type = in->ps == RDMA_PS_IB ? in->qp_type :
				    in->ps == RDMA_PS_TCP ? KEEL_QP_RC : KEEL_QP_UD;
	struct keel_cm_id *cm;
	struct ucm_id *id;

	if (site.vrf < 0)
		return site.vrf;
	id = ucm_id_alloc(qp_type);
	if (!id)
		return keel_refuse(-ENOMEM, "no memory for a new id");
	cm = keel_cm_create(&site, in->ps, qp_type, ucm_on_event, id);
	if (IS_ERR(cm)) {
		ucm_id_destroy(id);
		return PTR_ERR(cm);
	}
	id->cm = cm;
	id->uid = in->uid;
	call->out.handle = id->handle;

	guard(mutex)(&ucm_lock);
	ucm_id_adopt(call->file, id);
	return 0;
}

int ucm_destroy_id(struct ucm_call *call)
{
	struct ucm_id *id;

	scoped_guard(mutex, &ucm_lock) {
		id = find(call->file, call->in.destroy.id);
		if (IS_ERR(id))
			return PTR_ERR(id);
		id->dying = true;
	}
	call->out.reported = ucm_id_destroy(id);
	return 0;
}

static int migrate(struct ucm_call *call, struct ucm_file *from)
{
	struct ucm_id *id;

	guard(mutex)(&ucm_lock);
	id = find(from, call->in.migrate.id);
	if (IS_ERR(id))
		return PTR_ERR(id);
	ucm_id_adopt(call->file, id);
	ucm_move_events(id);
	call->out.reported = id->reported;
	return 0;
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
