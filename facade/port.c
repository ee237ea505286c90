// SPDX-License-Identifier: GPL-2.0
/* A device's one port: its state, its partition and its GIDs. */

#include <linux/etherdevice.h>
#include <rdma/ib_cache.h>
#include <keel/client.h>

#include "device.h"

/* What rdma_read_gid_l2_fields() reports for a GID whose frames have no tag. */
#define NO_VLAN 0xffff

int ib_query_port(struct ib_device *ib, u32 port, struct ib_port_attr *attr)
{
	struct keel_device *keel = keel_device_of(ib);
	struct keel_port_status status;

	if (!rdma_is_port_valid(ib, port))
		return -EINVAL;
	keel_port_query(&keel->port, &status);
	*attr = (struct ib_port_attr){
		.state		= status.state,
		.phys_state	= status.physical_state,
		.active_width	= status.width,
		.active_speed	= status.speed,
		.active_mtu	= (enum ib_mtu)status.mtu,
		.max_mtu	= IB_MTU_4096,
		.phys_mtu	= READ_ONCE(keel->port.netdev->mtu),
		.max_msg_sz	= keel->attr.max_message_size,
		.port_cap_flags	= status.capabilities & ~IB_UVERBS_PCF_IP_BASED_GIDS,
		.ip_gids	= true,
		.gid_tbl_len	= keel->attr.gid_count,
		.pkey_tbl_len	= 1,
		.max_vl_num	= 1,
	};
	return 0;
}

enum rdma_link_layer rdma_port_get_link_layer(struct ib_device *ib, u32 port)
{
	return IB_LINK_LAYER_ETHERNET;
}

/* The top bit of a P_Key is the kind of membership, and no part of the partition's number. */
int ib_find_cached_pkey(struct ib_device *ib, u32 port, u16 pkey, u16 *index)
{
	if (!rdma_is_port_valid(ib, port))
		return -EINVAL;
	*index = 0;
	return (pkey | BIT(15)) == KEEL_DEFAULT_PKEY ? 0 : -ENOENT;
}

static struct keel_gid *keel_gid_of(const struct ib_gid_attr *attr)
{
	return &keel_device_of(attr->device)->port.gids[attr->index];
}

/*
 * SMC calls this under a spinlock for every index, and takes a failure to mean that its link's
 * address has gone. So nothing is allocated: all who hold a slot share one description. The
 * slot's address cannot change while it is held, so they all write the same values.
 */
const struct ib_gid_attr *rdma_get_gid_attr(struct ib_device *ib, u32 port, int index)
{
	static const enum ib_gid_type types[KEEL_GID_TYPES] = {
		[KEEL_GID_ROCE_V2]	= IB_GID_TYPE_ROCE_UDP_ENCAP,
		[KEEL_GID_ROCE_V1]	= IB_GID_TYPE_ROCE,
		[KEEL_GID_IWARP]	= IB_GID_TYPE_IB,
	};
	struct facade_device *device = to_facade_device(ib);
	struct ib_gid_attr *attr;
	struct keel_gid *gid;

	if (!rdma_is_port_valid(ib, port) || index < 0 || index >= device->keel->attr.gid_count)
		return ERR_PTR(-EINVAL);
	gid = keel_gid_get(&device->keel->port, index);
	if (!gid)
		return ERR_PTR(-ENODATA);

	attr = &device->gids[index];
	attr->device = ib;
	attr->port_num = port;
	attr->index = index;
	attr->gid_type = types[gid->type];
	memcpy(&attr->gid, &gid->addr, sizeof(attr->gid));
	return attr;
}

void rdma_put_gid_attr(const struct ib_gid_attr *attr)
{
	keel_gid_put(keel_gid_of(attr));
}

struct net_device *rdma_read_gid_attr_ndev_rcu(const struct ib_gid_attr *attr)
{
	return rcu_dereference(keel_gid_of(attr)->netdev) ?: ERR_PTR(-ENODEV);
}

int rdma_read_gid_l2_fields(const struct ib_gid_attr *attr, u16 *vlan_id, u8 *smac)
{
	const struct keel_gid *gid = keel_gid_of(attr);
	const struct net_device *netdev;

	guard(rcu)();
	netdev = rcu_dereference(gid->netdev);
	if (!netdev)
		return -ENODEV;
	if (smac)
		memcpy(smac, netdev->dev_addr, ETH_ALEN);
	if (vlan_id)
		*vlan_id = keel_gid_is_tagged(gid) ? keel_gid_vlan(gid) : NO_VLAN;
	return 0;
}

int rdma_query_gid(struct ib_device *ib, u32 port, int index, union ib_gid *gid)
{
	const struct ib_gid_attr *attr = rdma_get_gid_attr(ib, port, index);

	if (IS_ERR(attr))
		return attr == ERR_PTR(-ENODATA) ? -ENOENT : PTR_ERR(attr);
	*gid = attr->gid;
	rdma_put_gid_attr(attr);
	return 0;
}

/* This searches only InfiniBand ports, and there are none. */
int ib_find_gid(struct ib_device *ib, union ib_gid *gid, u32 *port, u16 *index)
{
	return -ENOENT;
}
