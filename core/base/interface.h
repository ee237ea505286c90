/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_INTERFACE_H
#define _KEEL_BASE_INTERFACE_H

#include <keel/device.h>

/**
 * struct keel_interface - a netdev that a port serves: its own, or one stacked on that
 * @port: the port
 * @netdev: the netdev; the interface goes before it does, and so holds no reference
 * @tagger: the VLAN netdev whose tag its frames have at the port, or NULL
 * @filtered_mac: what it has put in a card's unicast filter, or zeros
 * @in_doubt: the stacking that it rests on is yet to be confirmed
 * @node: in the table of all interfaces
 * @port_node: in the port's list of interfaces
 * @waiting_node: in the port's list of those that wait for a slot of its GID table, or empty
 * @deferred_node: in a list of those that a work item is to look at, or empty
 */
struct keel_interface {
	struct keel_port *port;
	struct net_device *netdev;
	struct net_device *tagger;
	u8 filtered_mac[ETH_ALEN] __aligned(2);
	bool in_doubt;
	struct hlist_node node;
	struct list_head port_node;
	struct list_head waiting_node;
	struct list_head deferred_node;
};

/* Under RTNL. */
struct keel_interface *keel_interface_next(const struct net_device *netdev,
					   const struct keel_interface *previous);
int keel_interface_sync(struct keel_interface *iface);
void keel_interface_update_mac(struct keel_interface *iface);
int keel_interfaces_restack(struct keel_port *port, struct net_device *netdev);
void keel_interfaces_confirm_soon(const struct net_device *netdev);
void keel_interfaces_remove(struct keel_port *port);

void keel_interfaces_sync_soon(const struct net_device *netdev);
void keel_interfaces_flush(void);
void keel_interfaces_init(struct keel_port *port);
int keel_interfaces_queue_init(void);
void keel_interfaces_exit(void);

#endif
