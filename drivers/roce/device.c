// SPDX-License-Identifier: GPL-2.0
/* The device: its limits, its counters and its table of operations. */

#include <linux/sizes.h>

#include "ah.h"
#include "device.h"
#include "hook.h"
#include "mcast.h"
#include "qp_ops.h"
#include "roce/base/cq.h"
#include "ru/qp_ops.h"
#include "srq.h"

static const struct keel_device_attr attributes = {
	.capabilities	= IB_UVERBS_DEVICE_UD_AV_PORT_ENFORCE | IB_UVERBS_DEVICE_PORT_ACTIVE_EVENT |
			  IB_UVERBS_DEVICE_SYS_IMAGE_GUID | IB_UVERBS_DEVICE_RC_RNR_NAK_GEN |
			  IB_UVERBS_DEVICE_SRQ_RESIZE | IB_UVERBS_DEVICE_MEM_WINDOW |
			  IB_UVERBS_DEVICE_MEM_WINDOW_TYPE_2B | IB_UVERBS_DEVICE_ATOMIC_WRITE |
			  IB_UVERBS_DEVICE_FLUSH_GLOBAL | IB_UVERBS_DEVICE_FLUSH_PERSISTENT |
			  KEEL_UVERBS_DEVICE_RU | KEEL_UVERBS_DEVICE_MR_UNRESTRICTED |
			  KEEL_UVERBS_DEVICE_MR_JOB_RESTRICTED,
	.hca_type	= KBUILD_MODNAME,
	.port_counters	= GENMASK(KEEL_PORT_RCV_CONSTRAINT_ERRORS, 0),
	.max_objects	= { [0 ... KEEL_OBJECT_TYPES - 1] = SZ_1M },
	.max_mr_size	= 512ULL * SZ_1G,
	.max_message_size = SZ_2G,
	.max_wr		= SZ_64K - 1,
	.max_sge	= ROCE_MAX_SGE,
	.max_inline	= ROCE_MAX_SGE * sizeof(struct keel_sge),
	.max_cqe	= SZ_512K - 1,
	.max_rd_atomic	= 128,
	.max_groups	= 1024,
	.max_group_qps	= 64,
	.max_jobs	= SZ_64K,
	.max_job_addresses = SZ_1M,
	.ack_delay	= 15,
	.atomics	= true,
	.kernel_verbs	= true,
	.on_demand_paging = IS_ENABLED(CONFIG_MMU_NOTIFIER),
};

/* For the exporters that know them, the first seventeen are rxe's and the last three mlx5's. */
static const char *const counter_names[ROCE_COUNTERS] = {
	[ROCE_SENT]			= "sent_pkts",
	[ROCE_RECEIVED]			= "rcvd_pkts",
	[ROCE_DUPLICATES]		= "duplicate_request",
	[ROCE_OUT_OF_SEQUENCE]		= "out_of_seq_request",
	[ROCE_RNR_RECEIVED]		= "rcvd_rnr_err",
	[ROCE_RNR_SENT]			= "send_rnr_err",
	[ROCE_SEQUENCE_NAKS]		= "rcvd_seq_err",
	[ROCE_ACKS_DEFERRED]		= "ack_deferred",
	[ROCE_RETRIES_EXCEEDED]		= "retry_exceeded_err",
	[ROCE_RNR_RETRIES_EXCEEDED]	= "retry_rnr_exceeded_err",
	[ROCE_RETRIES]			= "completer_retry_err",
	[ROCE_SEND_ERRORS]		= "send_err",
	[ROCE_LINK_DOWNED]		= "link_downed",
	[ROCE_SENDS]			= "rdma_sends",
	[ROCE_RECEIVES]			= "rdma_recvs",
	[ROCE_SENT_BYTES]		= "sent_bytes",
	[ROCE_RECEIVED_BYTES]		= "rcvd_bytes",
	[ROCE_RETRANSMITTED]		= "retransmitted_pkts",
	[ROCE_LOCAL_COPIES]		= "local_copies",
	[ROCE_CQ_OVERRUNS]		= "cq_overruns",
	[ROCE_DROP_MALFORMED]		= "drop_malformed",
	[ROCE_DROP_BAD_ICRC]		= "drop_bad_icrc",
	[ROCE_DROP_BAD_OPCODE]		= "drop_bad_opcode",
	[ROCE_DROP_BAD_PKEY]		= "drop_bad_pkey",
	[ROCE_DROP_BAD_QKEY]		= "drop_bad_qkey",
	[ROCE_DROP_NO_QP]		= "drop_no_qp",
	[ROCE_DROP_QP_STATE]		= "drop_qp_state",
	[ROCE_DROP_WRONG_PEER]		= "drop_wrong_peer",
	[ROCE_DROP_NO_RECEIVE]		= "drop_no_receive",
	[ROCE_DROP_NO_GROUP]		= "drop_no_group",
	[ROCE_DROP_SEQUENCE]		= "drop_sequence",
	[ROCE_DROP_ACCESS]		= "drop_access",
	[ROCE_DROP_STALE_RESPONSE]	= "drop_stale_response",
	[ROCE_DROP_NO_GID]		= "drop_no_gid",
	[ROCE_DROP_WRONG_INTERFACE]	= "drop_wrong_interface",
	[ROCE_DROP_TOO_LONG]		= "drop_too_long",
	[ROCE_DROP_NO_JOB]		= "drop_no_job",
	[ROCE_DROP_JOB_PORT]		= "drop_job_port",
	[ROCE_DROP_JOB_SECRET]		= "drop_job_secret",
	[ROCE_DROP_NO_CONTEXT]		= "drop_no_context",
	[ROCE_JOB_KEY_ERRORS]		= "job_key_err",
	[ROCE_DROP_NO_ROUTE]		= "drop_no_route",
	[ROCE_DROP_NO_PAGE]		= "drop_no_page",
	[ROCE_MARKED]			= "np_ecn_marked_roce_packets",
	[ROCE_CNPS_SENT]		= "np_cnp_sent",
	[ROCE_CNPS_HANDLED]		= "rp_cnp_handled",
};

static const char *roce_counter_name(unsigned int index)
{
	return counter_names[index];
}

/* Like a card, the port counts whole frames. */
static u64 roce_read_port_counter(struct keel_device *dev, enum keel_port_counter counter)
{
	const struct soft_traffic traffic = soft_read_traffic(dev);
	u64 sent = soft_read_counter(dev, ROCE_SENT);
	u64 received = soft_read_counter(dev, ROCE_RECEIVED);
	const u64 values[] = {
		[KEEL_PORT_XMIT_OCTETS]	= soft_read_counter(dev, ROCE_SENT_BYTES) + ETH_HLEN * sent,
		[KEEL_PORT_RCV_OCTETS]	= soft_read_counter(dev, ROCE_RECEIVED_BYTES) +
					  ETH_HLEN * received,
		[KEEL_PORT_XMIT_PACKETS]		= sent,
		[KEEL_PORT_RCV_PACKETS]			= received,
		[KEEL_PORT_UNICAST_XMIT_PACKETS]	= traffic.sent_unicast,
		[KEEL_PORT_UNICAST_RCV_PACKETS]		= traffic.received_unicast,
		[KEEL_PORT_MULTICAST_XMIT_PACKETS]	= traffic.sent_multicast,
		[KEEL_PORT_MULTICAST_RCV_PACKETS]	= traffic.received_multicast,
		[KEEL_PORT_RCV_ERRORS]	  = soft_read_counter(dev, ROCE_DROP_MALFORMED) +
					    soft_read_counter(dev, ROCE_DROP_BAD_ICRC),
		[KEEL_PORT_XMIT_DISCARDS] = soft_read_counter(dev, ROCE_SEND_ERRORS) +
					    soft_read_counter(dev, ROCE_DROP_NO_GID) +
					    soft_read_counter(dev, ROCE_DROP_NO_ROUTE),
		[KEEL_PORT_RCV_CONSTRAINT_ERRORS] = soft_read_counter(dev, ROCE_DROP_BAD_PKEY),
	};

	return values[counter];
}

static void roce_describe_mr(struct keel_object *obj, struct keel_description *out)
{
	const struct keel_jkey *jkey = container_of(obj, struct keel_mr, obj)->attr.jkey;

	if (jkey)
		keel_describe(out, "job", NULL, jkey->job->attr.id);
}

static void roce_release_device(struct keel_device *base)
{
	struct roce_device *dev = to_roce_device(base);

	keel_event_handler_unregister(base, &dev->handler);
	soft_device_release(base);
	mutex_destroy(&dev->groups_lock);
	keel_quota_destroy(&dev->groups);
}

static const struct keel_device_ops operations = {
	.driver_id	= RDMA_DRIVER_RXE,
	.abi_version	= 2,
	.object_size	= {
		[KEEL_OBJECT_CONTEXT]	= sizeof(struct keel_context),
		[KEEL_OBJECT_PD]	= sizeof(struct keel_pd),
		[KEEL_OBJECT_AH]	= sizeof(struct roce_ah),
		[KEEL_OBJECT_MR]	= sizeof(struct soft_mr),
		[KEEL_OBJECT_MW]	= sizeof(struct soft_mw),
		[KEEL_OBJECT_CQ]	= MAX(sizeof(struct roce_cq), sizeof(struct soft_cq)),
		[KEEL_OBJECT_SRQ]	= sizeof(struct roce_srq),
		[KEEL_OBJECT_QP]	= MAX(sizeof(struct roce_qp), sizeof(struct ru_qp)),
		[KEEL_OBJECT_JOB]	= sizeof(struct keel_job_handle),
		[KEEL_OBJECT_JKEY]	= sizeof(struct keel_jkey),
	},
	.counter_count	= ROCE_COUNTERS,
	.counter_sets	= &soft_counter_set_ops,
	.qp		= {
		[KEEL_QP_GSI ... KEEL_QP_UD]	= &roce_qp_ops,
		[KEEL_QP_RU]			= &ru_qp_ops,
	},

	.release	= roce_release_device,
	.counter_name	= roce_counter_name,
	.read_counters	= soft_read_counters,
	.read_port_counter = roce_read_port_counter,
	.describe	= {
		[KEEL_OBJECT_MR]	= roce_describe_mr,
		[KEEL_OBJECT_CQ]	= roce_describe_cq,
		[KEEL_OBJECT_SRQ]	= roce_describe_srq,
	},
	.add_gid	= roce_add_gid,
	.review_gid	= roce_review_gid,
	.del_gid	= roce_del_gid,
	.create_mr	= soft_mr_create,
	.modify_mr	= soft_mr_modify,
	.destroy_mr	= soft_mr_destroy,
	.enter_mr	= soft_mr_enter,
	.create_mw	= soft_mw_create,
	.destroy_mw	= soft_mw_destroy,
	.create_cq	= roce_create_cq,
	.resize_cq	= roce_resize_cq,
	.arm_cq		= roce_arm_cq,
	.poll_cq	= soft_cq_poll,
	.count_cq	= soft_cq_count,
	.destroy_cq	= roce_destroy_cq,
	.create_srq	= roce_create_srq,
	.modify_srq	= roce_modify_srq,
	.post_srq_recv	= roce_post_srq_recv,
	.destroy_srq	= roce_destroy_srq,
	.create_ah	= roce_create_ah,
	.attach_mcast	= roce_attach_mcast,
	.detach_mcast	= roce_detach_mcast,

	.job_size	= sizeof(struct ru_job),
	.ru_semantics	= &ru_semantics,
	.create_job	= ru_create_job,
	.revoke_job	= ru_revoke_job,
	.destroy_job	= ru_destroy_job,
	.create_jkey	= ru_create_jkey,
};

static void roce_port_event(struct keel_event_handler *handler, enum keel_event event)
{
	if (event == KEEL_EVENT_PORT_DOWN)
		roce_count(container_of(handler, struct roce_device, handler), ROCE_LINK_DOWNED);
}

static struct keel_device *roce_create_link(struct net_device *netdev)
{
	struct keel_device *base = soft_device_alloc(sizeof(struct roce_device), &operations,
						     &attributes, netdev, "Keel software RoCE");
	struct roce_device *dev;

	if (IS_ERR(base))
		return base;
	dev = to_roce_device(base);
	ratelimit_state_init(&dev->redirects, HZ / 10, 10);
	ratelimit_set_flags(&dev->redirects, RATELIMIT_MSG_ON_RELEASE);
	mutex_init(&dev->groups_lock);
	keel_quota_init(&dev->groups, base->name, attributes.max_groups, 0);
	dev->handler.event = roce_port_event;
	keel_event_handler_register(base, &dev->handler);
	return base;
}

struct keel_link_type roce_link_type = { .name = "rxe", .create = roce_create_link };
