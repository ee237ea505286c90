// SPDX-License-Identifier: GPL-2.0
/* The commands, by the numbers that write() and the INVOKE_WRITE ioctl share. */

#include <linux/nospec.h>

#include "command.h"

#define IN(name)		.in_min = sizeof(struct ib_uverbs_##name), \
				.in_size = sizeof(struct ib_uverbs_##name)
#define OUT(name)		.out_min = sizeof(struct ib_uverbs_##name), \
				.out_size = sizeof(struct ib_uverbs_##name)
#define IN_FROM(name, last)	.in_min = offsetofend(struct ib_uverbs_##name, last), \
				.in_size = sizeof(struct ib_uverbs_##name)
#define OUT_FROM(name)		.out_min = offsetofend(struct ib_uverbs_##name, response_length), \
				.out_size = sizeof(struct ib_uverbs_##name)
#define HANDLE(name, field, type) { offsetof(struct ib_uverbs_##name, field), KEEL_OBJECT_##type }
#define ON(name, field, type)	.handle_count = 1, .handles = { HANDLE(name, field, type) }

/* Past its response address, the plain request is the start of the extended one. */
#define AS_EXTENDED		.skip = sizeof(u64)

#define QP_PARENTS		.handle_count = 3, .handles = {		\
	HANDLE(ex_create_qp, pd_handle, PD),				\
	HANDLE(ex_create_qp, send_cq_handle, CQ),			\
	HANDLE(ex_create_qp, recv_cq_handle, CQ),			\
}

static const struct uverbs_command plain[] = {
	[IB_USER_VERBS_CMD_GET_CONTEXT] = {
		uverbs_get_context, IN(get_context), OUT(get_context_resp), .without_context = true
	},
	[IB_USER_VERBS_CMD_QUERY_DEVICE] = {
		uverbs_query_device, IN(query_device), OUT(query_device_resp), AS_EXTENDED
	},
	[IB_USER_VERBS_CMD_QUERY_PORT] = {
		uverbs_query_port, IN(query_port), OUT(query_port_resp)
	},
	[IB_USER_VERBS_CMD_ALLOC_PD] = {
		.create = uverbs_alloc_pd, IN(alloc_pd), OUT(alloc_pd_resp)
	},
	[IB_USER_VERBS_CMD_DEALLOC_PD] = {
		IN(dealloc_pd), ON(dealloc_pd, pd_handle, PD)
	},
	[IB_USER_VERBS_CMD_CREATE_AH] = {
		.create = uverbs_create_ah, IN(create_ah), OUT(create_ah_resp),
		ON(create_ah, pd_handle, PD)
	},
	[IB_USER_VERBS_CMD_DESTROY_AH] = {
		IN(destroy_ah), ON(destroy_ah, ah_handle, AH)
	},
	[IB_USER_VERBS_CMD_REG_MR] = {
		.create = uverbs_reg_mr, .prepare = uverbs_pin_for_reg, IN(reg_mr),
		OUT(reg_mr_resp), ON(reg_mr, pd_handle, PD)
	},
	[IB_USER_VERBS_CMD_REREG_MR] = {
		uverbs_rereg_mr, .prepare = uverbs_pin_for_rereg, IN(rereg_mr), OUT(rereg_mr_resp),
		ON(rereg_mr, mr_handle, MR)
	},
	[IB_USER_VERBS_CMD_DEREG_MR] = {
		IN(dereg_mr), ON(dereg_mr, mr_handle, MR)
	},
	[IB_USER_VERBS_CMD_ALLOC_MW] = {
		.create = uverbs_alloc_mw, IN(alloc_mw), OUT(alloc_mw_resp),
		ON(alloc_mw, pd_handle, PD)
	},
	[IB_USER_VERBS_CMD_DEALLOC_MW] = {
		IN(dealloc_mw), ON(dealloc_mw, mw_handle, MW)
	},
	[IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL] = {
		uverbs_create_comp_channel, IN(create_comp_channel), OUT(create_comp_channel_resp)
	},
	[IB_USER_VERBS_CMD_CREATE_CQ] = {
		.create = uverbs_create_cq, IN(create_cq), OUT(create_cq_resp), AS_EXTENDED
	},
	[IB_USER_VERBS_CMD_RESIZE_CQ] = {
		uverbs_resize_cq, IN(resize_cq), OUT(resize_cq_resp), ON(resize_cq, cq_handle, CQ)
	},
	[IB_USER_VERBS_CMD_DESTROY_CQ] = {
		IN(destroy_cq), OUT(destroy_cq_resp), ON(destroy_cq, cq_handle, CQ)
	},
	[IB_USER_VERBS_CMD_REQ_NOTIFY_CQ] = {
		uverbs_req_notify_cq, IN(req_notify_cq), ON(req_notify_cq, cq_handle, CQ)
	},
	[IB_USER_VERBS_CMD_CREATE_QP] = {
		.create = uverbs_create_qp, IN(create_qp), OUT(create_qp_resp), AS_EXTENDED,
		QP_PARENTS
	},
	[IB_USER_VERBS_CMD_QUERY_QP] = {
		uverbs_query_qp, IN(query_qp), OUT(query_qp_resp), ON(query_qp, qp_handle, QP)
	},
	[IB_USER_VERBS_CMD_MODIFY_QP] = {
		uverbs_modify_qp, IN(modify_qp), ON(modify_qp, qp_handle, QP)
	},
	[IB_USER_VERBS_CMD_DESTROY_QP] = {
		IN(destroy_qp), OUT(destroy_qp_resp), ON(destroy_qp, qp_handle, QP)
	},
	[IB_USER_VERBS_CMD_ATTACH_MCAST] = {
		uverbs_attach_mcast, IN(attach_mcast), ON(attach_mcast, qp_handle, QP)
	},
	[IB_USER_VERBS_CMD_DETACH_MCAST] = {
		uverbs_detach_mcast, IN(detach_mcast), ON(detach_mcast, qp_handle, QP)
	},
	[IB_USER_VERBS_CMD_CREATE_SRQ] = {
		.create = uverbs_create_srq, IN(create_srq), OUT(create_srq_resp),
		ON(create_srq, pd_handle, PD)
	},
	[IB_USER_VERBS_CMD_MODIFY_SRQ] = {
		uverbs_modify_srq, IN(modify_srq), ON(modify_srq, srq_handle, SRQ)
	},
	[IB_USER_VERBS_CMD_QUERY_SRQ] = {
		uverbs_query_srq, IN(query_srq), OUT(query_srq_resp), ON(query_srq, srq_handle, SRQ)
	},
	[IB_USER_VERBS_CMD_DESTROY_SRQ] = {
		IN(destroy_srq), OUT(destroy_srq_resp), ON(destroy_srq, srq_handle, SRQ)
	},
};

static const struct uverbs_command extended[] = {
	[IB_USER_VERBS_EX_CMD_QUERY_DEVICE] = {
		uverbs_query_device, IN(ex_query_device),
		.out_min = offsetofend(struct ib_uverbs_ex_query_device_resp, response_length),
		.out_size = offsetofend(union uverbs_device_reply, jobs)
	},
	[IB_USER_VERBS_EX_CMD_CREATE_CQ] = {
		.create = uverbs_create_cq, IN_FROM(ex_create_cq, comp_mask),
		OUT_FROM(ex_create_cq_resp)
	},
	[IB_USER_VERBS_EX_CMD_CREATE_QP] = {
		.create = uverbs_create_qp, IN_FROM(ex_create_qp, comp_mask),
		OUT_FROM(ex_create_qp_resp), QP_PARENTS
	},
	[IB_USER_VERBS_EX_CMD_MODIFY_QP] = {
		uverbs_modify_qp, IN_FROM(ex_modify_qp, base), OUT_FROM(ex_modify_qp_resp),
		ON(modify_qp, qp_handle, QP)
	},
};

const struct uverbs_command *uverbs_command_find(u64 number)
{
	bool is_extended = number & IB_USER_VERBS_CMD_FLAG_EXTENDED;
	const struct uverbs_command *table = is_extended ? extended : plain;
	size_t count = is_extended ? ARRAY_SIZE(extended) : ARRAY_SIZE(plain);
	u64 index = number & ~(u64)IB_USER_VERBS_CMD_FLAG_EXTENDED;

	if (index > IB_USER_VERBS_CMD_COMMAND_MASK)
		return ERR_PTR(keel_refuse(-EINVAL, "the command %#llx has unknown flags", number));
	if (index < count) {
		table += array_index_nospec(index, count);
		if (table->in_size)
			return table;
	}
	return ERR_PTR(keel_refuse(-EOPNOTSUPP, "the command %#llx is not supported", number));
}
