// SPDX-License-Identifier: GPL-2.0
/* Commands on completion queues and their channels. */

#include "command.h"

int uverbs_create_comp_channel(struct uverbs_call *call)
{
	int err = uverbs_queue_create(call->file, UVERBS_COMPLETION_EVENTS, &call->fd);

	call->out.create_comp_channel.fd = call->fd.number;
	return err;
}

void *uverbs_create_cq(struct uverbs_call *call)
{
	const struct ib_uverbs_ex_create_cq *in = &call->in.create_cq;
	struct ib_uverbs_ex_create_cq_resp *out = &call->out.create_cq;
	struct keel_cq *cq;
	int err;

	if (in->comp_mask || in->reserved)
		return ERR_PTR(keel_refuse(-EINVAL, "the CQ's request sets reserved fields"));
	err = uverbs_subscribe(call->file, in->user_handle, in->comp_channel, call->event_fd,
			       &call->callbacks);
	if (err)
		return ERR_PTR(err);

	cq = keel_cq_create_user(call->ctx, in->cqe, in->comp_vector, in->flags, &call->callbacks,
				 &call->udata);
	if (IS_ERR(cq))
		return cq;
	out->base.cqe = cq->entries;
	out->response_length = call->out_length;
	return cq;
}

int uverbs_resize_cq(struct uverbs_call *call)
{
	struct keel_cq *cq = call->arg[0].cq;
	int err = keel_cq_resize(cq, call->in.resize_cq.cqe, &call->udata);

	call->out.resize_cq.cqe = READ_ONCE(cq->entries);
	return err;
}

int uverbs_req_notify_cq(struct uverbs_call *call)
{
	keel_cq_arm(call->arg[0].cq, call->in.req_notify_cq.solicited_only);
	return 0;
}
