// SPDX-License-Identifier: GPL-2.0

#include <rdma/rdma_netlink.h>

#include "protocol.h"

static const struct keel_protocol_info protocols[] = {
	[KEEL_PROTOCOL_ROCE] = {
		"roce", RDMA_NODE_IB_CA, "CA", KEEL_GID_ROCE_V2, IB_UVERBS_QPF_GRH_REQUIRED
	},
	[KEEL_PROTOCOL_IWARP] = { "iw", RDMA_NODE_RNIC, "RNIC", KEEL_GID_IWARP },
};

/* iWARP has no GIDs on the wire, and programs expect the default type for them. */
const struct keel_gid_type_info keel_gid_types[KEEL_GID_TYPES] = {
	[KEEL_GID_ROCE_V2]	= { IB_UVERBS_GID_TYPE_ROCE_V2, "RoCE v2" },
	[KEEL_GID_ROCE_V1]	= { IB_UVERBS_GID_TYPE_ROCE_V1, "IB/RoCE v1" },
	[KEEL_GID_IWARP]	= { IB_UVERBS_GID_TYPE_IB, "IB/RoCE v1" },
};

const struct keel_protocol_info *keel_protocol_of(const struct keel_device *dev)
{
	return &protocols[dev->attr.protocol];
}
