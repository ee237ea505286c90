/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_STACKING_H
#define _KEEL_BASE_STACKING_H

#include <keel/device.h>

static inline bool keel_port_is_card(const struct keel_port *port)
{
	return port->dev->parent;
}

/* Under RTNL. */
bool keel_port_can_use(const struct keel_port *port, const struct net_device *netdev);
bool keel_port_reaches(const struct keel_port *port, struct net_device *lower, bool tagged,
		       struct net_device *upper);
struct net_device *keel_netdev_master(struct net_device *netdev);

/* Under RCU. */
struct net_device *keel_port_link(const struct keel_port *port, struct net_device *netdev);

#endif
