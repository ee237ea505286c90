// SPDX-License-Identifier: GPL-2.0
/* Commands that make and end connections. */

#include "file.h"

static struct keel_conn_param conn_param_in(const struct rdma_ucm_conn_param *param,
					    const struct rdma_ucm_ece *ece)
{
	return (struct keel_conn_param){
		.private_data		= param->private_data,
		.private_data_len	= param->private_data_len,
		.qpn			= param->qp_num,
		.qkey			= param->qkey,
		.initiator_depth	= param->initiator_depth,
		.responder_resources	= param->responder_resources,
		.retry_cnt		= param->retry_count,
		.rnr_retry		= param->rnr_retry_count,
		.srq			= param->srq,
		.flow_control		= param->flow_control,
		.vendor_id		= ece->vendor_id,
		.options		= ece->attr_mod,
	};
}

int ucm_connect(struct ucm_call *call)
{
	const struct rdma_ucm_connect *in = &call->in.connect;
	const struct keel_conn_param param = conn_param_in(&in->conn_param, &in->ece);

	if (!in->conn_param.valid)
		return keel_refuse(-EINVAL, "connecting needs its parameters");
	return keel_cm_connect(call->id->cm, &param);
}

static void set_uid(struct ucm_id *id, u64 uid)
{
	CLASS(ucm_file_of, file)(id);

	id->uid = uid;
}

/* With no parameters it is the active side, saying that its QP is ready. */
int ucm_accept(struct ucm_call *call)
{
	const struct rdma_ucm_accept *in = &call->in.accept;
	const struct keel_conn_param param = conn_param_in(&in->conn_param, &in->ece);

	if (!in->conn_param.valid)
		return keel_cm_accept(call->id->cm, NULL);

	/* First, for the peer may answer before the call returns. */
	set_uid(call->id, in->uid);
	keel_cm_set_owner(call->id->cm);
	return keel_cm_accept(call->id->cm, &param);
}

int ucm_reject(struct ucm_call *call)
{
	const struct rdma_ucm_reject *in = &call->in.reject;
	u16 reason = in->reason ?: KEEL_CM_REJECT_CONSUMER;

	if (reason != KEEL_CM_REJECT_CONSUMER && reason != KEEL_CM_REJECT_VENDOR_OPTION)
		return keel_refuse(-EINVAL, "a program cannot reject with reason %u", reason);
	return keel_cm_reject(call->id->cm, reason, in->private_data, in->private_data_len);
}

int ucm_notify(struct ucm_call *call)
{
	if (call->in.notify.event != KEEL_EVENT_QP_ESTABLISHED)
		return keel_refuse(-EINVAL, "event %u is not IBV_EVENT_COMM_EST",
				   call->in.notify.event);
	return keel_cm_established(call->id->cm);
}

int ucm_disconnect(struct ucm_call *call)
{
	return keel_cm_disconnect(call->id->cm);
}

int ucm_init_qp_attr(struct ucm_call *call)
{
	struct keel_qp_attr attr;
	u32 mask;
	int err = keel_cm_qp_attr(call->id->cm, call->in.qp_attr.qp_state, &attr, &mask);

	if (err)
		return err;
	call->out.qp_attr = (struct ib_uverbs_qp_attr){
		.qp_attr_mask		= mask,
		.qp_state		= attr.state,
		.qp_access_flags	= attr.access,
		.port_num		= attr.port,
		.qkey			= attr.qkey,
		.path_mtu		= attr.mtu,
		.dest_qp_num		= attr.dest_qpn,
		.rq_psn			= attr.rq_psn,
		.sq_psn			= attr.sq_psn,
		.max_rd_atomic		= attr.max_rd_atomic,
		.max_dest_rd_atomic	= attr.max_dest_rd_atomic,
		.min_rnr_timer		= attr.min_rnr_timer,
		.timeout		= attr.timeout,
		.retry_cnt		= attr.retry_cnt,
		.rnr_retry		= attr.rnr_retry,
	};
	if (mask & KEEL_QP_PATH)
		ucm_write_destination(&attr.path.dest, &call->out.qp_attr.ah_attr);
	return 0;
}
