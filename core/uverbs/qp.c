// SPDX-License-Identifier: GPL-2.0
/* Commands on queue pairs, and on the addresses that they send to. */

#include <linux/capability.h>

#include "command.h"

static int decode_destination(const struct ib_uverbs_qp_dest *in, struct keel_destination *dest)
{
	if (!in->is_global)
		return keel_refuse(-EINVAL, "an address on Ethernet needs a GID: set is_global");

	memcpy(&dest->dgid, in->dgid, sizeof(dest->dgid));
	dest->flow_label = in->flow_label;
	dest->sgid_index = in->sgid_index;
	dest->hop_limit = in->hop_limit;
	dest->traffic_class = in->traffic_class;
	dest->service_level = in->sl;
	return uverbs_check_port(in->port_num);
}

static void encode_destination(const struct keel_destination *dest, struct ib_uverbs_qp_dest *out)
{
	if (ipv6_addr_any(&dest->dgid))
		return;
	memcpy(out->dgid, &dest->dgid, sizeof(out->dgid));
	out->flow_label = dest->flow_label;
	out->sgid_index = dest->sgid_index;
	out->hop_limit = dest->hop_limit;
	out->traffic_class = dest->traffic_class;
	out->sl = dest->service_level;
	out->is_global = true;
	out->port_num = KEEL_PORT_NUMBER;
}

int uverbs_decode_ah_attr(const struct ib_uverbs_ah_attr *attr, struct keel_destination *dest)
{
	struct ib_uverbs_qp_dest in = {
		.flow_label	= attr->grh.flow_label,
		.sgid_index	= attr->grh.sgid_index,
		.hop_limit	= attr->grh.hop_limit,
		.traffic_class	= attr->grh.traffic_class,
		.sl		= attr->sl,
		.is_global	= attr->is_global,
		.port_num	= attr->port_num,
	};

	memcpy(in.dgid, attr->grh.dgid, sizeof(in.dgid));
	return decode_destination(&in, dest);
}

void *uverbs_create_ah(struct uverbs_call *call)
{
	struct keel_destination dest;
	int err = uverbs_decode_ah_attr(&call->in.create_ah.attr, &dest);

	return err ? ERR_PTR(err) : keel_ah_create_user(call->arg[0].pd, &dest, &call->udata);
}

#define QP_CREATE_FLAGS		(IB_UVERBS_QP_CREATE_BLOCK_MULTICAST_LOOPBACK | \
				 IB_UVERBS_QP_CREATE_PCI_WRITE_END_PADDING | QP_CREATE_SOURCE_QPN)

/* Programs probe for features, and tell one that is missing from a mistake by the errno. */
static int check_qp_extensions(const struct ib_uverbs_ex_create_qp *in)
{
	u32 valid = in->qp_type == KEEL_QP_UD ? QP_CREATE_FLAGS : 0;

	if ((in->comp_mask & ~IB_UVERBS_CREATE_QP_SUP_COMP_MASK) || in->reserved)
		return keel_refuse(-EINVAL, "the QP's request sets reserved fields");
	if (in->qp_type == IB_UVERBS_QPT_RAW_PACKET)
		return keel_refuse(capable(CAP_NET_RAW) ? -EOPNOTSUPP : -EPERM,
				   "raw packet QPs are not supported, even with CAP_NET_RAW");
	if (in->create_flags & ~valid)
		return keel_refuse(-EINVAL, "a QP of type %u has no flags %#x", in->qp_type,
				   in->create_flags & ~valid);
	if (in->comp_mask || in->create_flags)
		return keel_refuse(-EOPNOTSUPP,
				   "the QP's comp_mask %#x and flags %#x are not supported",
				   in->comp_mask, in->create_flags);
	return 0;
}

void *uverbs_create_qp(struct uverbs_call *call)
{
	const struct ib_uverbs_ex_create_qp *in = &call->in.create_qp;
	struct ib_uverbs_create_qp_resp *out = &call->out.create_qp.base;
	struct keel_qp_config config = {
		.type		= in->qp_type,
		.send_cq	= call->arg[1].cq,
		.recv_cq	= call->arg[2].cq,
		.cap		= { in->max_send_wr, in->max_recv_wr, in->max_send_sge,
				    in->max_recv_sge, in->max_inline_data },
		.signal_all	= in->sq_sig_all,
	};
	struct keel_qp *qp;
	int err = check_qp_extensions(in);

	if (err)
		return ERR_PTR(err);
	if (in->is_srq)
		config.srq = uverbs_call_enter(call, KEEL_OBJECT_SRQ, in->srq_handle);
	err = PTR_ERR_OR_ZERO(config.srq) ?:
	      uverbs_subscribe(call->file, in->user_handle, -1, call->event_fd, &call->callbacks);
	if (err)
		return ERR_PTR(err);

	qp = keel_qp_create_user(call->arg[0].pd, &config, &call->callbacks, &call->udata);
	if (IS_ERR(qp))
		return qp;
	out->qpn = qp->obj.id;
	out->max_send_wr = qp->config.cap.max_send_wr;
	out->max_recv_wr = qp->config.cap.max_recv_wr;
	out->max_send_sge = qp->config.cap.max_send_sge;
	out->max_recv_sge = qp->config.cap.max_recv_sge;
	out->max_inline_data = qp->config.cap.max_inline_data;
	call->out.create_qp.response_length = call->out_length;
	return qp;
}

int uverbs_modify_qp(struct uverbs_call *call)
{
	const struct ib_uverbs_modify_qp *in = &call->in.modify_qp.base;
	struct keel_qp_attr attr = {
		.state			= in->qp_state,
		.current_state		= in->cur_qp_state,
		.notify_drained		= in->en_sqd_async_notify,
		.access			= in->qp_access_flags,
		.pkey_index		= in->pkey_index,
		.port			= in->port_num,
		.qkey			= in->qkey,
		.mtu			= in->path_mtu,
		.timeout		= in->timeout,
		.retry_cnt		= in->retry_cnt,
		.rnr_retry		= in->rnr_retry,
		.min_rnr_timer		= in->min_rnr_timer,
		.rq_psn			= in->rq_psn,
		.sq_psn			= in->sq_psn,
		.max_rd_atomic		= in->max_rd_atomic,
		.max_dest_rd_atomic	= in->max_dest_rd_atomic,
		.migration_state	= in->path_mig_state,
		.dest_qpn		= in->dest_qp_num,
	};
	int err = 0;

	if (in->attr_mask > 2 * KEEL_QP_DEST_QPN - 1)
		return keel_refuse(-EOPNOTSUPP, "the QP attribute mask %#x is not supported",
				   in->attr_mask);
	if (in->attr_mask & KEEL_QP_PATH)
		err = decode_destination(&in->dest, &attr.path.dest);
	call->out.modify_qp.response_length = call->out_length;
	return err ?: keel_qp_modify_user(call->arg[0].qp, &attr, in->attr_mask, &call->udata);
}

int uverbs_query_qp(struct uverbs_call *call)
{
	struct keel_qp *qp = call->arg[0].qp;
	const struct ib_uverbs_qp_cap *cap = &qp->config.cap;
	struct keel_qp_attr attr;

	keel_qp_query(qp, &attr);
	call->out.query_qp = (struct ib_uverbs_query_qp_resp){
		.qp_state		= attr.state,
		.cur_qp_state		= attr.current_state,
		.sq_draining		= attr.draining,
		.qp_access_flags	= attr.access,
		.port_num		= attr.port,
		.qkey			= attr.qkey,
		.path_mtu		= attr.mtu,
		.timeout		= attr.timeout,
		.retry_cnt		= attr.retry_cnt,
		.rnr_retry		= attr.rnr_retry,
		.min_rnr_timer		= attr.min_rnr_timer,
		.rq_psn			= attr.rq_psn,
		.sq_psn			= attr.sq_psn,
		.max_rd_atomic		= attr.max_rd_atomic,
		.max_dest_rd_atomic	= attr.max_dest_rd_atomic,
		.dest_qp_num		= attr.dest_qpn,
		.max_send_wr		= cap->max_send_wr,
		.max_recv_wr		= cap->max_recv_wr,
		.max_send_sge		= cap->max_send_sge,
		.max_recv_sge		= cap->max_recv_sge,
		.max_inline_data	= cap->max_inline_data,
		.sq_sig_all		= qp->config.signal_all,
	};
	encode_destination(&attr.path.dest, &call->out.query_qp.dest);
	return 0;
}

/* The request is aligned, and the two that use this have the same layout. */
static const struct in6_addr *group_of(const struct uverbs_call *call)
{
	return (const struct in6_addr *)call->in.mcast.gid;
}

int uverbs_attach_mcast(struct uverbs_call *call)
{
	return keel_mcast_attach(call->arg[0].qp, group_of(call));
}

int uverbs_detach_mcast(struct uverbs_call *call)
{
	return keel_mcast_detach(call->arg[0].qp, group_of(call));
}
