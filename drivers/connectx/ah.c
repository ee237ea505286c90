// SPDX-License-Identifier: GPL-2.0
/* Address handles. */

#include <linux/bitfield.h>
#include <net/inet_ecn.h>
#include <rdma/mlx5-abi.h>

#include "ah.h"

/* In an address, above the flow label. */
#define ADDRESS_GID_INDEX	GENMASK(27, 20)
#define ADDRESS_HAS_GRH		BIT(30)

/* The card keeps nothing: each request has its whole address, and libmlx5 lacks only the MAC. */
int cx_create_ah(struct keel_ah *ah, struct keel_udata *udata)
{
	const size_t size = offsetofend(struct mlx5_ib_create_ah_resp, dmac);
	struct mlx5_ib_create_ah_resp *out = keel_udata_reply(udata, size);

	if (!IS_ERR_OR_NULL(out)) {
		out->response_length = size;
		memcpy(out->dmac, ah->path.dmac, ETH_ALEN);
	}
	return PTR_ERR_OR_ZERO(out);
}

void cx_write_address(struct mlx5_av *address, const struct keel_send_wr *wr)
{
	struct mlx5_core_dev *mdev = cx_device_of(&wr->ud.ah->obj)->mdev;
	const struct keel_path *path = &wr->ud.ah->path;
	const struct keel_destination *dest = &path->dest;
	bool is_v2 = path->sgid->type == KEEL_GID_ROCE_V2;
	u16 port = is_v2 && dest->flow_label ? rdma_flow_label_to_udp_sport(dest->flow_label) :
					       MLX5_CAP_ROCE(mdev, r_roce_min_src_udp_port);

	*address = (struct mlx5_av){
		.key.qkey.qkey	= cpu_to_be32(wr->ud.remote_qkey),
		.dqp_dct	= cpu_to_be32(wr->ud.remote_qpn | MLX5_EXTENDED_UD_AV),
		.stat_rate_sl	= (dest->service_level & 7) << 1,
		.udp_sport	= cpu_to_be16(port),
		.tclass		= dest->traffic_class | (is_v2 ? INET_ECN_ECT_0 : 0),
		.hop_limit	= dest->hop_limit,
		.grh_gid_fl	= cpu_to_be32(ADDRESS_HAS_GRH | dest->flow_label |
					      FIELD_PREP(ADDRESS_GID_INDEX, dest->sgid_index)),
	};
	memcpy(address->rmac, path->dmac, ETH_ALEN);
	memcpy(address->rgid, &dest->dgid, sizeof(address->rgid));
}
