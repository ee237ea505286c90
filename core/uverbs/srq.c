// SPDX-License-Identifier: GPL-2.0
/* Commands on shared receive queues. */

#include "command.h"

void *uverbs_create_srq(struct uverbs_call *call)
{
	const struct ib_uverbs_create_srq *in = &call->in.create_srq;
	const struct keel_srq_attr attr = { .max_wr = in->max_wr, .max_sge = in->max_sge };
	struct ib_uverbs_create_srq_resp *out = &call->out.create_srq;
	int err = uverbs_subscribe(call->file, in->user_handle, -1, call->event_fd,
				   &call->callbacks);
	struct keel_srq *srq;

	if (err)
		return ERR_PTR(err);
	srq = keel_srq_create_user(call->arg[0].pd, &attr, &call->callbacks, &call->udata);
	if (IS_ERR(srq))
		return srq;
	out->max_wr = srq->attr.max_wr;
	out->max_sge = srq->attr.max_sge;
	return srq;
}

int uverbs_modify_srq(struct uverbs_call *call)
{
	const struct ib_uverbs_modify_srq *in = &call->in.modify_srq;
	const struct keel_srq_attr attr = { .max_wr = in->max_wr, .limit = in->srq_limit };

	return keel_srq_modify_user(call->arg[0].srq, &attr, in->attr_mask, &call->udata);
}

int uverbs_query_srq(struct uverbs_call *call)
{
	struct ib_uverbs_query_srq_resp *out = &call->out.query_srq;
	struct keel_srq *srq = call->arg[0].srq;

	guard(mutex)(&srq->obj.lock);
	out->max_wr = srq->attr.max_wr;
	out->max_sge = srq->attr.max_sge;
	out->srq_limit = READ_ONCE(srq->attr.limit);
	return 0;
}
