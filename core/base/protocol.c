// SPDX-License-Identifier: GPL-2.0

#include <rdma/rdma_netlink.h>

#include "protocol.h"

/* iWARP has no GIDs on the wire, and programs expect the default type for them. */
static const struct keel_protocol_info protocols[] = {
	[KEEL_PROTOCOL_ROCE] = {
		"roce", RDMA_NODE_IB_CA, "CA", IB_UVERBS_GID_TYPE_ROCE_V2, "RoCE v2",
		IB_UVERBS_QPF_GRH_REQUIRED
	},
	[KEEL_PROTOCOL_IWARP] = {
		"iw", RDMA_NODE_RNIC, "RNIC", IB_UVERBS_GID_TYPE_IB, "IB/RoCE v1"
	},
};

const struct keel_protocol_info *keel_protocol_of(const struct keel_device *dev)
{
	return &protocols[dev->attr.protocol];
}
