// SPDX-License-Identifier: GPL-2.0
/* Address handles, multicast groups, and the requests of kernel QPs. */

#include <linux/bitfield.h>
#include <net/inet_ecn.h>

#include "datagram.h"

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

static void write_address(struct mlx5_av *address, const struct keel_datagram *datagram)
{
	struct mlx5_core_dev *mdev = cx_device_of(&datagram->ah->obj)->mdev;
	const struct keel_path *path = &datagram->ah->path;
	const struct keel_destination *dest = &path->dest;
	u16 port = dest->flow_label ? rdma_flow_label_to_udp_sport(dest->flow_label) :
				      MLX5_CAP_ROCE(mdev, r_roce_min_src_udp_port);

	*address = (struct mlx5_av){
		.key.qkey.qkey	= cpu_to_be32(datagram->qkey),
		.dqp_dct	= cpu_to_be32(datagram->qpn | MLX5_EXTENDED_UD_AV),
		.stat_rate_sl	= (dest->service_level & 7) << 1,
		.udp_sport	= cpu_to_be16(port),
		.tclass		= dest->traffic_class | INET_ECN_ECT_0,
		.hop_limit	= dest->hop_limit,
		.grh_gid_fl	= cpu_to_be32(ADDRESS_HAS_GRH | dest->flow_label |
					      FIELD_PREP(ADDRESS_GID_INDEX, dest->sgid_index)),
	};
	memcpy(address->rmac, path->dmac, ETH_ALEN);
	memcpy(address->rgid, &dest->dgid, sizeof(address->rgid));
}

static void write_segment(struct mlx5_wqe_data_seg *segment, const struct ib_uverbs_sge *buffer)
{
	segment->byte_count = cpu_to_be32(buffer->length);
	segment->lkey = cpu_to_be32(buffer->lkey);
	segment->addr = cpu_to_be64(buffer->addr);
}

/* Enters a request, and returns its number among all that were ever posted. With the QP's lock. */
static s64 enter(struct cx_qp *qp, struct cx_ledger *ledger, u64 wr_id, enum keel_qp_state from)
{
	enum keel_qp_state state = READ_ONCE(qp->base.attr.state);
	u32 number = ledger->posted;

	if (state < from)
		return keel_refuse(-EINVAL, "QP %u cannot take this request in %s", ledger->id,
				   keel_qp_state_name(state));
	if (cx_is_dead(qp->resource->function))
		return -EIO;
	/* Pairs with the poll, which has read the id that we are about to replace. */
	if (number - smp_load_acquire(&ledger->completed) == ledger->size)
		return -ENOMEM;
	ledger->wr_ids[number & (ledger->size - 1)] = wr_id;
	/* The poll finds the id when it finds the request counted. */
	smp_store_release(&ledger->posted, number + 1);
	return number;
}

/* A request can straddle two pages, but none of its blocks can. */
static void *send_block(const struct cx_qp *qp, u32 block)
{
	return cx_ring_at(qp->resource, (qp->receive_count << qp->receive_shift) +
					(block & (qp->send_blocks - 1)) * MLX5_SEND_WQE_BB);
}

int cx_post_datagram(struct keel_qp *base, const struct keel_datagram *datagram)
{
	struct cx_qp *qp = to_cx_qp(base);
	struct cx_datagram_wqe wqe = {};
	/* To the card, a segment of no length is one of 2 GiB. */
	size_t size = datagram->data.length ? sizeof(wqe) : offsetof(typeof(wqe), data);
	s64 number;
	u16 block;

	if (!keel_qp_is_datagram(base))
		return keel_refuse(-EINVAL, "QP %u is not for datagrams", base->obj.id);

	guard(spinlock_irqsave)(&qp->lock);
	number = enter(qp, &qp->sends, datagram->wr_id, KEEL_QP_RTS);
	if (number < 0)
		return number;
	block = qp->next_block;
	qp->next_block += DIV_ROUND_UP(size, MLX5_SEND_WQE_BB);

	wqe.control.opmod_idx_opcode = cpu_to_be32(block << 8 | MLX5_OPCODE_SEND);
	wqe.control.qpn_ds = cpu_to_be32(qp->resource->number << 8 | size / MLX5_SEND_WQE_DS);
	wqe.control.fm_ce_se = MLX5_WQE_CTRL_CQ_UPDATE;
	write_address(&wqe.address, datagram);
	write_segment(&wqe.data, &datagram->data);
	memcpy(send_block(qp, block), &wqe, MLX5_SEND_WQE_BB);
	if (size > MLX5_SEND_WQE_BB)
		memcpy(send_block(qp, block + 1), &wqe.data, sizeof(wqe.data));

	dma_wmb();	/* the request, before the record that announces it */
	WRITE_ONCE(qp->resource->ring_record.db[MLX5_SND_DBR], cpu_to_be32(qp->next_block));
	wmb();		/* the record, before the doorbell */
	mlx5_write64((__be32 *)&wqe.control, cx_device_of(&base->obj)->doorbell.map);
	return 0;
}

/* The card reads the record when a packet comes, so there is no doorbell. */
int cx_post_recv(struct keel_qp *base, u64 wr_id, const struct ib_uverbs_sge *buffer)
{
	struct cx_qp *qp = to_cx_qp(base);
	s64 number;

	if (!buffer->length)
		return keel_refuse(-EINVAL, "a receive on %s needs a buffer", base->obj.dev->name);

	guard(spinlock_irqsave)(&qp->lock);
	number = enter(qp, &qp->receives, wr_id, KEEL_QP_INIT);
	if (number < 0)
		return number;
	write_segment(cx_ring_at(qp->resource,
				 (number & (qp->receive_count - 1)) << qp->receive_shift), buffer);
	dma_wmb();	/* the request, before the record that announces it */
	WRITE_ONCE(qp->resource->ring_record.db[MLX5_RCV_DBR], cpu_to_be32((u16)(number + 1)));
	return 0;
}

static union ib_gid to_gid(const struct in6_addr *group)
{
	union ib_gid gid;

	memcpy(gid.raw, group, sizeof(gid.raw));
	return gid;
}

int cx_attach_mcast(struct keel_qp *base, const struct in6_addr *group)
{
	struct cx_device *dev = cx_device_of(&base->obj);
	union ib_gid gid = to_gid(group);

	if (!dev->base.attr.max_groups)
		return keel_refuse(-EOPNOTSUPP, "the firmware of %s has no multicast",
				   dev->base.name);
	return cx_explain(dev->function,
			  mlx5_core_attach_mcg(dev->mdev, &gid, to_cx_qp(base)->resource->number),
			  "attach", "a QP to a group");
}

void cx_detach_mcast(struct keel_qp *base, const struct in6_addr *group)
{
	struct cx_device *dev = cx_device_of(&base->obj);
	union ib_gid gid = to_gid(group);

	cx_insist(dev->function,
		  mlx5_core_detach_mcg(dev->mdev, &gid, to_cx_qp(base)->resource->number),
		  "detach", "a QP from a group");
}
