// SPDX-License-Identifier: GPL-2.0
/* Commands on the device as a whole. */

#include "base/port.h"
#include "base/protocol.h"
#include "command.h"

#define ATOMIC_AMONG_QPS	1
#define ATOMIC_GLOBALLY		2
#define LINK_LAYER_ETHERNET	2

/* The bits of odp_caps. The oldest headers do not have them. */
enum { ODP_SUPPORTED = BIT(0), ODP_IMPLICIT = BIT(1) };

enum {
	ODP_SEND		= BIT(0),
	ODP_RECV		= BIT(1),
	ODP_WRITE		= BIT(2),
	ODP_READ		= BIT(3),
	ODP_ATOMIC		= BIT(4),
	ODP_SRQ_RECV		= BIT(5),
	ODP_FLUSH		= BIT(6),
	ODP_ATOMIC_WRITE	= BIT(7),

	ODP_OF_UD = ODP_SEND | ODP_RECV | ODP_SRQ_RECV,
	ODP_OF_UC = ODP_OF_UD | ODP_WRITE,
	ODP_OF_RC = ODP_OF_UC | ODP_READ | ODP_ATOMIC | ODP_FLUSH | ODP_ATOMIC_WRITE,
};

int uverbs_check_port(u64 port)
{
	if (port == KEEL_PORT_NUMBER)
		return 0;
	return keel_refuse(-EINVAL, "a device has only port %d, not %llu", KEEL_PORT_NUMBER, port);
}

int uverbs_open_context(struct uverbs_file *file, struct keel_udata *udata)
{
	struct keel_context *ctx;

	guard(mutex)(&file->lock);
	if (file->ctx)
		return keel_refuse(-EINVAL, "this file already has a context");
	ctx = keel_context_create_user(file->udev->dev, file->net, udata);
	if (IS_ERR(ctx))
		return PTR_ERR(ctx);
	/* Pairs with uverbs_context(), which takes no lock. */
	smp_store_release(&file->ctx, ctx);
	return 0;
}

int uverbs_get_context(struct uverbs_call *call)
{
	int err = uverbs_queue_create(call->file, UVERBS_ASYNC_EVENTS, &call->fd);

	call->out.get_context.async_fd = call->fd.number;
	call->out.get_context.num_comp_vectors = call->dev->attr.vector_count;
	return err ?: uverbs_open_context(call->file, &call->udata);
}

int uverbs_query_device(struct uverbs_call *call)
{
	struct ib_uverbs_ex_query_device_resp *out = &call->out.query_device.known;
	const struct keel_device_attr *attr = &call->dev->attr;
	/*
	 * The kernel uses a PD and a CQ for QP 1. They are left out of the limits that are
	 * reported, so that a program can create as many as it is told.
	 */
	u32 kept = attr->protocol == KEEL_PROTOCOL_ROCE;
	const u32 *max = attr->max_objects;

	if (call->in.query_device.comp_mask || call->in.query_device.reserved)
		return keel_refuse(-EINVAL, "the device query has unknown flags");

	out->base = (struct ib_uverbs_query_device_resp){
		.fw_ver			= attr->firmware,
		.node_guid		= attr->guid,
		.sys_image_guid		= attr->guid,
		.vendor_id		= attr->vendor_id,
		.vendor_part_id		= attr->part_id,
		.device_cap_flags	= lower_32_bits(attr->capabilities),
		.atomic_cap		= attr->global_atomics ? ATOMIC_GLOBALLY :
					  attr->atomics ? ATOMIC_AMONG_QPS : 0,
		.local_ca_ack_delay	= attr->ack_delay,
		.page_size_cap		= PAGE_MASK,
		.phys_port_cnt		= 1,
		.max_pkeys		= 1,
		.max_pd			= max[KEEL_OBJECT_PD] - kept,
		.max_ah			= max[KEEL_OBJECT_AH],
		.max_mw			= max[KEEL_OBJECT_MW],
		.max_mr			= max[KEEL_OBJECT_MR],
		.max_mr_size		= attr->max_mr_size,
		.max_cq			= max[KEEL_OBJECT_CQ] - kept,
		.max_cqe		= attr->max_cqe,
		.max_srq		= max[KEEL_OBJECT_SRQ],
		.max_srq_wr		= attr->max_srq_wr ?: attr->max_wr,
		.max_srq_sge		= attr->max_srq_sge ?: attr->max_sge,
		.max_qp			= max[KEEL_OBJECT_QP] - kept,
		.max_qp_wr		= attr->max_wr,
		.max_sge		= attr->max_sge,
		.max_sge_rd		= attr->max_sge,
		.max_qp_rd_atom		= attr->max_rd_atomic,
		.max_qp_init_rd_atom	= attr->max_rd_atomic,
		.max_res_rd_atom	= attr->max_rd_atomic * max[KEEL_OBJECT_QP],
		.max_mcast_grp		= attr->max_groups,
		.max_mcast_qp_attach	= attr->max_group_qps,
		.max_total_mcast_qp_attach = attr->max_groups * attr->max_group_qps,
	};
	out->device_cap_flags_ex = attr->capabilities;
	if (attr->on_demand_paging)
		out->odp_caps = (struct ib_uverbs_odp_caps){
			ODP_SUPPORTED | ODP_IMPLICIT, { ODP_OF_RC, ODP_OF_UC, ODP_OF_UD }
		};
	if (call->dev->ops->create_job)
		call->out.query_device.jobs = (struct keel_uverbs_job_limits){
			attr->max_jobs, max[KEEL_OBJECT_JKEY], attr->max_job_addresses
		};
	out->response_length = call->out_length;
	return 0;
}

int uverbs_query_port(struct uverbs_call *call)
{
	struct keel_port_status status;

	keel_port_query(&call->dev->port, &status);
	call->out.query_port = (struct ib_uverbs_query_port_resp){
		.port_cap_flags	= status.capabilities,
		.state		= status.state,
		.phys_state	= status.physical_state,
		.active_width	= status.width,
		.active_speed	= status.speed,
		.active_mtu	= status.mtu,
		.max_mtu	= KEEL_MTU_4096,
		.max_msg_sz	= call->dev->attr.max_message_size,
		.gid_tbl_len	= call->dev->attr.gid_count,
		.pkey_tbl_len	= 1,
		.max_vl_num	= 1,
		.link_layer	= LINK_LAYER_ETHERNET,
		.flags		= keel_protocol_of(call->dev)->port_flags,
	};
	return uverbs_check_port(call->in.query_port.port_num);
}

void *uverbs_alloc_pd(struct uverbs_call *call)
{
	return keel_pd_create_user(call->ctx, &call->udata);
}
