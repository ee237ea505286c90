// SPDX-License-Identifier: GPL-2.0
/*
 * The methods that create CQs, SRQs and QPs. Each states its attributes as the write command that
 * does the same, and runs that. They add only a descriptor for the object's events. A process that
 * has imported a context has one of its own, and so libibverbs insists on these methods there.
 */

#include <linux/uaccess.h>

#include "ioctl.h"

#define CQ_ATTR(name)	UVERBS_ATTR_CREATE_CQ_##name
#define SRQ_ATTR(name)	UVERBS_ATTR_CREATE_SRQ_##name
#define QP_ATTR(name)	UVERBS_ATTR_CREATE_QP_##name

#define EXTENDED(name)	(IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##name)

/* Runs the command @number, and delivers what every creation has. */
static int run(struct uverbs_request *request, struct uverbs_call *call, u64 number,
	       const struct uverbs_attr *event_fd)
{
	const struct uverbs_attr *attr = request->attr;

	call->event_fd = uverbs_attr_fd(event_fd);
	return uverbs_udata_fetch(&call->udata, &attr[UVERBS_PROVIDER_IN].buffer,
				  &attr[UVERBS_PROVIDER_OUT].buffer) ?:
	       uverbs_call_run(call, uverbs_command_find(number)) ?:
	       uverbs_udata_deliver(&call->udata) ?:
	       put_user(call->out.handle, &attr[0].origin->data);
}

static int uverbs_cq_create(struct uverbs_request *request)
{
	struct uverbs_call *call = uverbs_call_alloc(request->file, GFP_KERNEL);
	const struct uverbs_attr *attr = request->attr;

	if (!call)
		return -ENOMEM;
	call->in.create_cq = (struct ib_uverbs_ex_create_cq){
		.user_handle	= attr[CQ_ATTR(USER_HANDLE)].number,
		.cqe		= attr[CQ_ATTR(CQE)].number,
		.comp_vector	= attr[CQ_ATTR(COMP_VECTOR)].number,
		.comp_channel	= uverbs_attr_fd(&attr[CQ_ATTR(COMP_CHANNEL)]),
		.flags		= uverbs_attr_u32(&attr[CQ_ATTR(FLAGS)]),
	};
	return uverbs_call_finish(call,
		run(request, call, EXTENDED(CREATE_CQ), &attr[CQ_ATTR(EVENT_FD)]) ?:
		uverbs_attr_deliver(&attr[CQ_ATTR(RESP_CQE)], &call->out.create_cq.base.cqe,
				    sizeof(u32)));
}

static int uverbs_srq_create(struct uverbs_request *request)
{
	const struct uverbs_attr *attr = request->attr;
	const struct ib_uverbs_create_srq_resp *out;
	struct uverbs_call *call;

	if (attr[SRQ_ATTR(TYPE)].number != IB_UVERBS_SRQT_BASIC)
		return keel_refuse(-EOPNOTSUPP, "SRQs for XRC or tag matching are not supported");
	call = uverbs_call_alloc(request->file, GFP_KERNEL);
	if (!call)
		return -ENOMEM;
	out = &call->out.create_srq;
	call->in.create_srq.user_handle = attr[SRQ_ATTR(USER_HANDLE)].number;
	call->in.create_srq.pd_handle = uverbs_attr_u32(&attr[SRQ_ATTR(PD_HANDLE)]);
	call->in.create_srq.max_wr = attr[SRQ_ATTR(MAX_WR)].number;
	call->in.create_srq.max_sge = attr[SRQ_ATTR(MAX_SGE)].number;
	return uverbs_call_finish(call,
		run(request, call, IB_USER_VERBS_CMD_CREATE_SRQ, &attr[SRQ_ATTR(EVENT_FD)]) ?:
		uverbs_attr_deliver(&attr[SRQ_ATTR(RESP_MAX_WR)], &out->max_wr, sizeof(u32)) ?:
		uverbs_attr_deliver(&attr[SRQ_ATTR(RESP_MAX_SGE)], &out->max_sge, sizeof(u32)));
}

static void state_qp(const struct uverbs_attr *attr, const struct ib_uverbs_qp_cap *cap,
		     struct ib_uverbs_ex_create_qp *in)
{
	u32 flags = uverbs_attr_u32(&attr[QP_ATTR(FLAGS)]);

	*in = (struct ib_uverbs_ex_create_qp){
		.user_handle	= attr[QP_ATTR(USER_HANDLE)].number,
		.pd_handle	= uverbs_attr_u32(&attr[QP_ATTR(PD_HANDLE)]),
		.send_cq_handle	= uverbs_attr_u32(&attr[QP_ATTR(SEND_CQ_HANDLE)]),
		.recv_cq_handle	= uverbs_attr_u32(&attr[QP_ATTR(RECV_CQ_HANDLE)]),
		.srq_handle	= uverbs_attr_u32(&attr[QP_ATTR(SRQ_HANDLE)]),
		.is_srq		= !!attr[QP_ATTR(SRQ_HANDLE)].origin,
		.max_send_wr	= cap->max_send_wr,
		.max_recv_wr	= cap->max_recv_wr,
		.max_send_sge	= cap->max_send_sge,
		.max_recv_sge	= cap->max_recv_sge,
		.max_inline_data = cap->max_inline_data,
		.qp_type	= attr[QP_ATTR(TYPE)].number,
		.sq_sig_all	= !!(flags & IB_UVERBS_QP_CREATE_SQ_SIG_ALL),
		.create_flags	= (flags & ~IB_UVERBS_QP_CREATE_SQ_SIG_ALL) |
				  (attr[QP_ATTR(SOURCE_QPN)].origin ? QP_CREATE_SOURCE_QPN : 0),
	};
}

static int deliver_qp(const struct uverbs_attr *attr, const struct ib_uverbs_create_qp_resp *out)
{
	const struct ib_uverbs_qp_cap cap = {
		out->max_send_wr, out->max_recv_wr, out->max_send_sge, out->max_recv_sge,
		out->max_inline_data
	};

	return uverbs_attr_deliver(&attr[QP_ATTR(RESP_CAP)], &cap, sizeof(cap)) ?:
	       uverbs_attr_deliver(&attr[QP_ATTR(RESP_QP_NUM)], &out->qpn, sizeof(out->qpn));
}

static int uverbs_qp_create(struct uverbs_request *request)
{
	const struct uverbs_attr *attr = request->attr;
	u64 type = attr[QP_ATTR(TYPE)].number;
	struct ib_uverbs_qp_cap cap;
	struct uverbs_call *call;
	int err;

	if (type == KEEL_QP_RU)
		return uverbs_ru_create(request);
	if (type > U8_MAX)
		return keel_refuse(-EINVAL, "there is no QP type %llu", type);
	for (int id = KEEL_QP_ATTR_SRC_ID; id <= KEEL_QP_ATTR_ATTR; id++) {
		if (attr[id].origin)
			return keel_refuse(-EOPNOTSUPP, "only an RU QP has attribute %d", id);
	}
	err = uverbs_attr_fetch(&attr[QP_ATTR(CAP)], &cap, sizeof(cap));
	if (err)
		return err;

	call = uverbs_call_alloc(request->file, GFP_KERNEL);
	if (!call)
		return -ENOMEM;
	state_qp(attr, &cap, &call->in.create_qp);
	return uverbs_call_finish(call,
		run(request, call, EXTENDED(CREATE_QP), &attr[QP_ATTR(EVENT_FD)]) ?:
		deliver_qp(attr, &call->out.create_qp.base));
}

const struct uverbs_method uverbs_create_methods[] = {
	{
		UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE, uverbs_cq_create,
		.required = GENMASK(CQ_ATTR(USER_HANDLE), 0) | BIT(CQ_ATTR(COMP_VECTOR)) |
			    BIT(CQ_ATTR(RESP_CQE)),
		.kinds = {
			[CQ_ATTR(HANDLE)]		= UVERBS_NEW_HANDLE,
			[CQ_ATTR(CQE)]			= UVERBS_U32,
			[CQ_ATTR(USER_HANDLE)]		= UVERBS_NUMBER,
			[CQ_ATTR(COMP_CHANNEL)]		= UVERBS_FD,
			[CQ_ATTR(COMP_VECTOR)]		= UVERBS_U32,
			[CQ_ATTR(FLAGS)]		= UVERBS_NUMBER,
			[CQ_ATTR(RESP_CQE)]		= UVERBS_OUTPUT,
			[CQ_ATTR(EVENT_FD)]		= UVERBS_FD,
			[UVERBS_PROVIDER_IN]		= UVERBS_INPUT,
			[UVERBS_PROVIDER_OUT]		= UVERBS_OUTPUT,
		},
	}, {
		UVERBS_OBJECT_SRQ, UVERBS_METHOD_SRQ_CREATE, uverbs_srq_create,
		.required = GENMASK(SRQ_ATTR(PD_HANDLE), 0) | BIT(SRQ_ATTR(TYPE)) |
			    GENMASK(SRQ_ATTR(MAX_SGE), SRQ_ATTR(USER_HANDLE)) |
			    GENMASK(SRQ_ATTR(RESP_MAX_SGE), SRQ_ATTR(RESP_MAX_WR)),
		.kinds = {
			[SRQ_ATTR(HANDLE)]		= UVERBS_NEW_HANDLE,
			[SRQ_ATTR(PD_HANDLE)]		= UVERBS_HANDLE_OF(PD),
			[SRQ_ATTR(CQ_HANDLE)]		= UVERBS_HANDLE_OF(CQ),
			[SRQ_ATTR(USER_HANDLE)]		= UVERBS_NUMBER,
			[SRQ_ATTR(MAX_WR)]		= UVERBS_U32,
			[SRQ_ATTR(MAX_SGE)]		= UVERBS_U32,
			[SRQ_ATTR(LIMIT)]		= UVERBS_U32,	/* creating never arms it */
			[SRQ_ATTR(MAX_NUM_TAGS)]	= UVERBS_U32,
			[SRQ_ATTR(TYPE)]		= UVERBS_NUMBER,
			[SRQ_ATTR(EVENT_FD)]		= UVERBS_FD,
			[SRQ_ATTR(RESP_MAX_WR)]		= UVERBS_OUTPUT,
			[SRQ_ATTR(RESP_MAX_SGE)]	= UVERBS_OUTPUT,
			[UVERBS_PROVIDER_IN]		= UVERBS_INPUT,
			[UVERBS_PROVIDER_OUT]		= UVERBS_OUTPUT,
		},
	}, {
		UVERBS_OBJECT_QP, UVERBS_METHOD_QP_CREATE, uverbs_qp_create,
		.required = BIT(QP_ATTR(HANDLE)) | BIT(QP_ATTR(PD_HANDLE)) | BIT(QP_ATTR(CAP)) |
			    BIT(QP_ATTR(TYPE)) | BIT(QP_ATTR(RESP_CAP)) | BIT(QP_ATTR(RESP_QP_NUM)),
		.kinds = {
			[QP_ATTR(HANDLE)]		= UVERBS_NEW_HANDLE,
			[QP_ATTR(PD_HANDLE)]		= UVERBS_HANDLE_OF(PD),
			[QP_ATTR(SRQ_HANDLE)]		= UVERBS_HANDLE_OF(SRQ),
			[QP_ATTR(SEND_CQ_HANDLE)]	= UVERBS_HANDLE_OF(CQ),
			[QP_ATTR(RECV_CQ_HANDLE)]	= UVERBS_HANDLE_OF(CQ),
			[QP_ATTR(USER_HANDLE)]		= UVERBS_NUMBER,
			[QP_ATTR(CAP)]			= UVERBS_INPUT,
			[QP_ATTR(TYPE)]			= UVERBS_NUMBER,
			[QP_ATTR(FLAGS)]		= UVERBS_NUMBER,
			[QP_ATTR(SOURCE_QPN)]		= UVERBS_U32,
			[QP_ATTR(EVENT_FD)]		= UVERBS_FD,
			[QP_ATTR(RESP_CAP)]		= UVERBS_OUTPUT,
			[QP_ATTR(RESP_QP_NUM)]		= UVERBS_OUTPUT,
			[KEEL_QP_ATTR_SRC_ID]		= UVERBS_U32,
			[KEEL_QP_ATTR_SEMANTICS]	= UVERBS_INPUT,
			[KEEL_QP_ATTR_JOB_KEY]		= UVERBS_HANDLE_OF(JKEY),
			[KEEL_QP_ATTR_ATTR]		= UVERBS_INPUT,
			[UVERBS_PROVIDER_IN]		= UVERBS_INPUT,
			[UVERBS_PROVIDER_OUT]		= UVERBS_OUTPUT,
		},
	},
	{}
};
