// SPDX-License-Identifier: GPL-2.0
/* The device: its limits, its counters and its table of operations. */

#include <linux/sizes.h>

#include "cq.h"
#include "qp.h"
#include "rq.h"
#include "stream.h"

static const struct keel_device_attr attributes = {
	.protocol	= KEEL_PROTOCOL_IWARP,
	.capabilities	= IB_UVERBS_DEVICE_PORT_ACTIVE_EVENT | IB_UVERBS_DEVICE_SYS_IMAGE_GUID,
	.max_objects	= { [KEEL_OBJECT_QP ... KEEL_OBJECT_TYPES - 1] = SZ_1M },
	.max_mr_size	= 512ULL * SZ_1G,
	.max_message_size = SZ_2G,
	.max_wr		= SZ_32K,
	.max_sge	= SIW_MAX_SGE,
	.max_inline	= SIW_MAX_INLINE,
	.max_cqe	= SZ_4M,
	.max_reads	= IWARP_MAX_READS,
};

static const char *const counter_names[IWARP_COUNTERS] = {
	[IWARP_SENT]			= "sent_frames",
	[IWARP_RECEIVED]		= "rcvd_frames",
	[IWARP_TERMINATES_RECEIVED]	= "rcvd_terminates",
	[IWARP_RECEIVE_WAITS]		= "receive_waits",
	[IWARP_CQ_OVERRUNS]		= "cq_overruns",
	[IWARP_DROP_BAD_CRC]		= "drop_bad_crc",
	[IWARP_DROP_MALFORMED]		= "drop_malformed",
	[IWARP_DROP_SEQUENCE]		= "drop_sequence",
	[IWARP_DROP_NO_RECEIVE]		= "drop_no_receive",
	[IWARP_DROP_TOO_LONG]		= "drop_too_long",
	[IWARP_DROP_ACCESS]		= "drop_access",
	[IWARP_DROP_STALLED]		= "drop_stalled",
	[IWARP_DROP_LOCAL]		= "drop_local_error",
};

static const char *counter_name(unsigned int index)
{
	return counter_names[index];
}

/* The verbs have no way yet for the kernel to post to a connected QP. */
static int create_context(struct keel_context *ctx, struct keel_udata *udata)
{
	if (!udata)
		return keel_refuse(-EOPNOTSUPP, "%s serves only processes", ctx->obj.dev->name);
	return 0;
}

static const struct keel_device_ops operations = {
	.driver_id	= RDMA_DRIVER_SIW,
	.abi_version	= SIW_ABI_VERSION,
	.object_size	= {
		[KEEL_OBJECT_CONTEXT]	= sizeof(struct keel_context),
		[KEEL_OBJECT_PD]	= sizeof(struct keel_pd),
		[KEEL_OBJECT_MR]	= sizeof(struct soft_mr),
		[KEEL_OBJECT_CQ]	= sizeof(struct iwarp_cq),
		[KEEL_OBJECT_SRQ]	= sizeof(struct iwarp_srq),
		[KEEL_OBJECT_QP]	= sizeof(struct iwarp_qp),
	},
	.counter_count	= IWARP_COUNTERS,
	.stream		= &iwarp_stream_ops,

	.release	= soft_device_release,
	.counter_name	= counter_name,
	.read_counters	= soft_read_counters,
	.describe	= { [KEEL_OBJECT_QP] = iwarp_describe_qp },
	.create_context	= create_context,
	.create_mr	= soft_mr_create,
	.modify_mr	= soft_mr_modify,
	.destroy_mr	= soft_mr_destroy,
	.create_cq	= iwarp_create_cq,
	.arm_cq		= iwarp_arm_cq,
	.destroy_cq	= iwarp_destroy_cq,
	.create_srq	= iwarp_create_srq,
	.modify_srq	= iwarp_modify_srq,
	.destroy_srq	= iwarp_destroy_srq,
	.create_qp	= iwarp_create_qp,
	.modify_qp	= iwarp_modify_qp,
	.destroy_qp	= iwarp_destroy_qp,
	.doorbell	= iwarp_doorbell,
};

static struct keel_device *create_link(struct net_device *netdev)
{
	return soft_device_alloc(sizeof(struct soft_device), &operations, &attributes, netdev,
				 "Keel software iWARP");
}

struct keel_link_type iwarp_link_type = { .name = "siw", .create = create_link };
