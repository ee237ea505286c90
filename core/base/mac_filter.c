// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the MAC of each of a card's interfaces in the port's unicast filter.
 *
 * A bridge does not tell its ports its MAC, nor those of what is stacked on it, but makes
 * them promiscuous. A card may pass the frames that it takes for that reason alone to the
 * network stack, and never to its RDMA engine.
 */

#include <linux/etherdevice.h>

#include "mac_filter.h"
#include "stacking.h"

static const u8 no_mac[ETH_ALEN] __aligned(2);

static const u8 *wanted_mac(const struct keel_interface *iface)
{
	const struct keel_port *port = iface->port;
	const u8 *mac = iface->netdev->dev_addr;

	if (!keel_port_is_card(port) || ether_addr_equal(mac, port->netdev->dev_addr))
		return no_mac;
	return mac;
}

bool keel_mac_filter_is_current(const struct keel_interface *iface)
{
	return ether_addr_equal(wanted_mac(iface), iface->filtered_mac);
}

void keel_mac_filter_remove(struct keel_interface *iface)
{
	if (!is_zero_ether_addr(iface->filtered_mac))
		dev_uc_del(iface->port->netdev, iface->filtered_mac);
	eth_zero_addr(iface->filtered_mac);
}

/*
 * Not from a notifier: after a bridge has notified that it has a new port, it deletes its
 * own MAC from that port's filter, whoever has put it there.
 */
int keel_mac_filter_update(struct keel_interface *iface)
{
	const u8 *mac = wanted_mac(iface);
	int err;

	if (keel_mac_filter_is_current(iface))
		return 0;
	keel_mac_filter_remove(iface);
	err = is_zero_ether_addr(mac) ? 0 : dev_uc_add(iface->port->netdev, mac);
	if (!err)
		ether_addr_copy(iface->filtered_mac, mac);
	return err;
}
