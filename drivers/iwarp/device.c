// SPDX-License-Identifier: GPL-2.0
/* The device: its limits, its counters and its table of operations. */

#include <linux/sizes.h>

#include "cq.h"
#include "qp.h"
#include "rq.h"
#include "soft/mr.h"
#include "stream.h"

static const struct keel_device_attr attributes = {
	.protocol	= KEEL_PROTOCOL_IWARP,
	.capabilities	= IB_UVERBS_DEVICE_PORT_ACTIVE_EVENT | IB_UVERBS_DEVICE_SYS_IMAGE_GUID,
	.hca_type	= KBUILD_MODNAME,
	.port_counters	= GENMASK(KEEL_PORT_RCV_ERRORS, 0),
	.max_objects	= { [KEEL_OBJECT_QP ... KEEL_OBJECT_TYPES - 1] = SZ_1M },
	.max_mr_size	= 512ULL * SZ_1G,
	.max_message_size = SZ_2G,
	.max_wr		= SZ_32K,
	.max_sge	= SIW_MAX_SGE,
	.max_inline	= SIW_MAX_INLINE,
	.max_cqe	= SZ_4M,
	.max_rd_atomic	= IWARP_MAX_READS,
	.kernel_verbs	= true,
};

static const char *const counter_names[IWARP_COUNTERS] = {
	[IWARP_SENT]			= "sent_frames",
	[IWARP_RECEIVED]		= "rcvd_frames",
	[IWARP_SENT_BYTES]		= "sent_bytes",
	[IWARP_RECEIVED_BYTES]		= "rcvd_bytes",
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

static const char *iwarp_counter_name(unsigned int index)
{
	return counter_names[index];
}

/* A packet is an MPA frame here, and TCP has no multicast. */
static u64 iwarp_read_port_counter(struct keel_device *dev, enum keel_port_counter counter)
{
	const u64 values[] = {
		[KEEL_PORT_XMIT_OCTETS]		 = soft_read_counter(dev, IWARP_SENT_BYTES),
		[KEEL_PORT_RCV_OCTETS]		 = soft_read_counter(dev, IWARP_RECEIVED_BYTES),
		[KEEL_PORT_XMIT_PACKETS]	 = soft_read_counter(dev, IWARP_SENT),
		[KEEL_PORT_RCV_PACKETS]		 = soft_read_counter(dev, IWARP_RECEIVED),
		[KEEL_PORT_UNICAST_XMIT_PACKETS] = soft_read_counter(dev, IWARP_SENT),
		[KEEL_PORT_UNICAST_RCV_PACKETS]	 = soft_read_counter(dev, IWARP_RECEIVED),
		[KEEL_PORT_RCV_ERRORS]		 = soft_read_counter(dev, IWARP_DROP_MALFORMED) +
						   soft_read_counter(dev, IWARP_DROP_BAD_CRC),
	};

	return values[counter];
}

static const struct keel_qp_ops qp_ops = {
	.create		= iwarp_create_qp,
	.modify		= iwarp_modify_qp,
	.describe	= iwarp_describe_qp,
	.destroy	= iwarp_destroy_qp,
	.doorbell	= iwarp_doorbell,
	.post_send	= iwarp_post_send,
	.post_recv	= iwarp_post_recv,
	.has_requests	= iwarp_has_requests,
};

static const struct keel_device_ops iwarp_device_ops = {
	.driver_id	= RDMA_DRIVER_SIW,
	.abi_version	= SIW_ABI_VERSION,
	.object_size	= {
		[KEEL_OBJECT_CONTEXT]	= sizeof(struct keel_context),
		[KEEL_OBJECT_PD]	= sizeof(struct keel_pd),
		[KEEL_OBJECT_MR]	= sizeof(struct soft_mr),
		[KEEL_OBJECT_CQ]	= sizeof(union iwarp_cq),
		[KEEL_OBJECT_SRQ]	= sizeof(struct iwarp_srq),
		[KEEL_OBJECT_QP]	= sizeof(struct iwarp_qp),
	},
	.counter_count	= IWARP_COUNTERS,
	.counter_sets	= &soft_counter_set_ops,
	.qp		= { [KEEL_QP_RC] = &qp_ops },
	.stream		= &iwarp_stream_ops,

	.release	= soft_device_release,
	.counter_name	= iwarp_counter_name,
	.read_counters	= soft_read_counters,
	.read_port_counter = iwarp_read_port_counter,
	.create_mr	= soft_mr_create,
	.modify_mr	= soft_mr_modify,
	.destroy_mr	= soft_mr_destroy,
	.create_cq	= iwarp_create_cq,
	.arm_cq		= iwarp_arm_cq,
	.poll_cq	= soft_cq_poll,
	.count_cq	= soft_cq_count,
	.destroy_cq	= iwarp_destroy_cq,
	.create_srq	= iwarp_create_srq,
	.modify_srq	= iwarp_modify_srq,
	.post_srq_recv	= iwarp_post_srq_recv,
	.destroy_srq	= iwarp_destroy_srq,
};

static struct keel_device *iwarp_create_link(struct net_device *netdev)
{
	return soft_device_alloc(sizeof(struct soft_device), &iwarp_device_ops, &attributes, netdev,
				 "Keel software iWARP");
}

struct keel_link_type iwarp_link_type = { .name = "siw", .create = iwarp_create_link };
