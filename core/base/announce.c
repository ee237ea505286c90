// SPDX-License-Identifier: GPL-2.0
/*
 * Tells the link when an address that RDMA uses has moved to a new MAC.
 *
 * By default Linux leaves its neighbours to find that out. A TCP peer soon does,
 * because our next segment starts with an ARP request. A peer that only sends to
 * us would go on using the old MAC until its neighbour entry expired, and nothing
 * would report the datagrams that were lost meanwhile.
 */

#include <linux/etherdevice.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>
#include <keel/provider.h>

#include "announce.h"

/* A QP that only receives datagrams holds no GID, and may be addressed by any of them. */
static bool is_in_use(struct keel_gid *gid)
{
	struct xarray *qps = &gid->port->dev->objects[KEEL_OBJECT_QP].by_id;
	unsigned long qpn = KEEL_GSI_QPN;

	if (xa_find_after(qps, &qpn, ULONG_MAX, XA_PRESENT))
		return true;
	guard(spinlock_bh)(&gid->port->gid_lock);
	return gid->users;
}

/*
 * Many drivers change a MAC only while the interface is down, so the announcement
 * may have to wait for the link, and in IPv6 for duplicate address detection.
 */
static bool can_announce(const struct keel_gid *gid, const struct net_device *netdev)
{
	if (!netif_running(netdev) || !netif_carrier_ok(netdev) || !netif_oper_up(netdev))
		return false;
	return ipv6_addr_v4mapped(&gid->addr) || ipv6_chk_addr(gid->net, &gid->addr, netdev, true);
}

/* The kernel sends a gratuitous ARP or a neighbour advertisement for each address of @netdev. */
static void announce(struct keel_port *port, struct net_device *netdev)
{
	for (unsigned int i = 0; i < port->gids_touched; i++) {
		struct keel_gid *gid = &port->gids[i];

		if (rtnl_dereference(gid->netdev) == netdev && can_announce(gid, netdev))
			ether_addr_copy(gid->announced_mac, netdev->dev_addr);
	}
	call_netdevice_notifiers(NETDEV_NOTIFY_PEERS, netdev);
}

void keel_announce_new_macs(struct keel_port *port)
{
	ASSERT_RTNL();
	for (unsigned int i = 0; i < port->gids_touched; i++) {
		struct keel_gid *gid = &port->gids[i];
		struct net_device *netdev = rtnl_dereference(gid->netdev);

		if (!netdev || ether_addr_equal(gid->announced_mac, netdev->dev_addr))
			continue;
		if (!is_in_use(gid))
			ether_addr_copy(gid->announced_mac, netdev->dev_addr);
		else if (can_announce(gid, netdev))
			announce(port, netdev);
	}
}
