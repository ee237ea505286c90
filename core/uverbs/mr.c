// SPDX-License-Identifier: GPL-2.0
/* Commands on memory regions and windows. */

#include "command.h"

enum rereg_flags {
	REREG_PAGES	= BIT(0),
	REREG_PD	= BIT(1),
	REREG_ACCESS	= BIT(2),
};

static int pin(struct uverbs_call *call, u64 address, u64 length, u64 iova, u32 access)
{
	struct keel_umem *umem = keel_mr_get_memory(call->dev, address, length, iova, access);

	if (IS_ERR(umem))
		return PTR_ERR(umem);
	call->umem = umem;
	return 0;
}

int uverbs_pin_for_reg(struct uverbs_call *call)
{
	const struct ib_uverbs_reg_mr *in = &call->in.reg_mr;

	return pin(call, in->start, in->length, in->hca_va, in->access_flags);
}

void *uverbs_reg_mr(struct uverbs_call *call)
{
	const struct ib_uverbs_reg_mr *in = &call->in.reg_mr;
	const struct keel_mr_attr attr = { call->umem, in->hca_va, in->access_flags };
	struct keel_mr *mr = keel_mr_create_user(call->arg[0].pd, &attr, &call->udata);

	if (IS_ERR(mr))
		return mr;
	call->umem = NULL;
	call->out.reg_mr.lkey = mr->lkey;
	call->out.reg_mr.rkey = mr->rkey;
	return mr;
}

/* Fills in what the request leaves as it is. Returns whether it needs new memory. */
static bool complete_rereg(struct ib_uverbs_rereg_mr *in, struct keel_mr *mr)
{
	const struct keel_umem *umem;

	guard(mutex)(&mr->obj.lock);
	umem = mr->attr.umem;
	if (!(in->flags & REREG_ACCESS))
		in->access_flags = mr->attr.access;
	if (in->flags & REREG_PAGES)
		return true;

	/* Pages pinned for reading may be shared copy-on-write: writing needs its own pin. */
	in->start = umem->address;
	in->length = umem->length;
	in->hca_va = keel_mr_given_iova(&mr->attr);
	return !keel_access_suits(in->access_flags, umem) && umem->mm == current->mm;
}

int uverbs_pin_for_rereg(struct uverbs_call *call)
{
	struct ib_uverbs_rereg_mr *in = &call->in.rereg_mr;
	struct keel_object *obj;
	bool needs_pages;

	if (!in->flags)
		return keel_refuse(-EINVAL, "the request changes nothing of the region");
	if (in->flags & ~(REREG_PAGES | REREG_PD | REREG_ACCESS))
		return keel_refuse(-EOPNOTSUPP, "the change flags %#x are not all known",
				   in->flags);

	obj = uverbs_handle_enter(call->file, KEEL_OBJECT_MR, in->mr_handle);
	if (IS_ERR(obj))
		return PTR_ERR(obj);
	needs_pages = complete_rereg(in, container_of(obj, struct keel_mr, obj));
	keel_object_leave(obj);
	return needs_pages ? pin(call, in->start, in->length, in->hca_va, in->access_flags) : 0;
}

int uverbs_rereg_mr(struct uverbs_call *call)
{
	const struct ib_uverbs_rereg_mr *in = &call->in.rereg_mr;
	const struct keel_mr_attr attr = { call->umem, in->hca_va, in->access_flags };
	struct keel_mr *mr = call->arg[0].mr;
	struct keel_pd *pd = NULL;
	int err;

	if (in->flags & REREG_PD)
		pd = uverbs_call_enter(call, KEEL_OBJECT_PD, in->pd_handle);
	err = PTR_ERR_OR_ZERO(pd) ?: keel_mr_modify(mr, pd, &attr, in->flags & REREG_ACCESS);
	if (err)
		return err;
	call->umem = NULL;
	call->out.rereg_mr.lkey = mr->lkey;
	call->out.rereg_mr.rkey = mr->rkey;
	return 0;
}

void *uverbs_alloc_mw(struct uverbs_call *call)
{
	struct keel_mw *mw = keel_mw_create(call->arg[0].pd, call->in.alloc_mw.mw_type,
					    &call->udata);

	if (IS_ERR(mw))
		return mw;
	call->out.alloc_mw.rkey = mw->rkey;
	return mw;
}
