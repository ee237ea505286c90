// SPDX-License-Identifier: MIT
/* Talking to the kernel, and what can be asked of a device as a whole. */

#include <sys/ioctl.h>
#include <unistd.h>

#include "command.h"

/* By write(), which unlike an ioctl is the same for every driver. */
static int query_device(struct ibv_context *context, struct keel_device_attr *attr)
{
	union {
		struct ib_uverbs_ex_query_device_resp known;
		struct {
			uint8_t before[KEEL_UVERBS_JOB_LIMITS_OFFSET];
			struct keel_uverbs_job_limits jobs;
		};
	} out = {};
	const struct {
		struct ib_uverbs_cmd_hdr header;
		struct ib_uverbs_ex_cmd_hdr extended;
		struct ib_uverbs_ex_query_device query;
	} in = {
		.header = {
			IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_QUERY_DEVICE,
			sizeof(in.query) / 8, sizeof(out) / 8,
		},
		.extended.response = (uintptr_t)&out,
	};
	uint64_t flags;

	if (write(context->cmd_fd, &in, sizeof(in)) < 0)
		return errno;
	flags = out.known.device_cap_flags_ex;
	*attr = (struct keel_device_attr){};
	if (flags & KEEL_UVERBS_DEVICE_RU)
		*attr = (struct keel_device_attr){
			KEEL_DEVICE_RU, out.jobs.max_job_ids, out.jobs.max_job_keys,
			out.jobs.max_addr_entries,
		};
	if (flags & KEEL_UVERBS_DEVICE_MR_UNRESTRICTED)
		attr->flags |= KEEL_DEVICE_MR_UNRESTRICTED;
	if (flags & KEEL_UVERBS_DEVICE_MR_JOB_RESTRICTED)
		attr->flags |= KEEL_DEVICE_MR_JOB_RESTRICTED;
	return 0;
}

int keel__call(struct ibv_context *context, struct method *method)
{
	size_t size = method->count * sizeof(*method->attrs);
	struct keel_device_attr device;
	union {
		struct ib_uverbs_ioctl_hdr header;
		uint8_t room[sizeof(struct ib_uverbs_ioctl_hdr) + sizeof(method->attrs)];
	} request;
	int err;

	request.header = (struct ib_uverbs_ioctl_hdr){
		.length		= sizeof(request.header) + size,
		.object_id	= method->object,
		.method_id	= method->id,
		.num_attrs	= method->count,
		.driver_id	= RDMA_DRIVER_RXE,
	};
	memcpy(request.header.attrs, method->attrs, size);
	err = ioctl(context->cmd_fd, RDMA_VERBS_IOCTL, &request) ? errno : 0;
	memcpy(method->attrs, request.header.attrs, size);

	/* Another driver finds the header wrong, and another stack does not know the method. */
	if (err == EPROTONOSUPPORT ||
	    (err == EINVAL && !query_device(context, &device) && !device.flags))
		err = EOPNOTSUPP;
	return err;
}

/* A method whose only attribute is a handle. */
int keel__call_on(struct ibv_context *context, uint16_t object, uint16_t id, uint32_t handle)
{
	struct method method = { .object = object, .id = id };

	add_object(&method, 0, handle);
	return keel__call(context, &method);
}

/* A write command, through the ioctl that tunnels them. */
int keel__command(struct ibv_context *context, uint32_t number, const void *in, size_t in_size,
		  void *out, size_t out_size)
{
	struct method method = { .object = UVERBS_OBJECT_DEVICE, .id = UVERBS_METHOD_INVOKE_WRITE };

	add_u64(&method, UVERBS_ATTR_WRITE_CMD, number);
	add_input(&method, UVERBS_ATTR_CORE_IN, in, in_size);
	if (out)
		add_output(&method, UVERBS_ATTR_CORE_OUT, out, out_size);
	return keel__call(context, &method);
}

/* The caller's structure may be of an older or a newer version. */
static void copy_out(void *to, size_t room, const void *from, size_t size)
{
	memset(to, 0, room);
	memcpy(to, from, size < room ? size : room);
}

int keel_query_device(struct ibv_context *context, struct keel_device_attr *attr, size_t size)
{
	struct keel_device_attr all;
	int err = query_device(context, &all);

	if (!err)
		copy_out(attr, size, &all, sizeof(all));
	return err;
}

/* The answer is the same for every GID. */
int keel_query_qp_semantics(struct ibv_context *context, enum ibv_qp_type qp_type, uint32_t port,
			    uint8_t sgid_index, struct keel_qp_semantics *semantics, size_t size)
{
	struct method method = {
		.object = UVERBS_OBJECT_DEVICE, .id = KEEL_METHOD_DEVICE_QUERY_QP_SEMANTICS,
	};
	struct keel_uverbs_qp_semantics out;
	int err;

	add_u64(&method, KEEL_SEMANTICS_ATTR_QP_TYPE,
		qp_type == KEEL_QPT_RU ? KEEL_UVERBS_QPT_RU : qp_type);
	add_output(&method, KEEL_SEMANTICS_ATTR_RESP, &out, sizeof(out));
	err = port > 1 ? EINVAL : keel__call(context, &method);
	if (!err) {
		const struct keel_qp_semantics all = {
			out.comp_mask, out.msg_order, out.max_rdma_raw_size, out.max_rdma_war_size,
			out.max_rdma_waw_size, out.max_pdu, out.imm_data_size, out.usage_flags,
		};

		copy_out(semantics, size, &all, sizeof(all));
	}
	return err;
}
