/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_PORT_H
#define _KEEL_BASE_PORT_H

#include <keel/device.h>

enum keel_mtu keel_interface_mtu(const struct keel_port *port, const struct net_device *netdev);
void keel_port_init(struct keel_port *port);
void keel_port_refresh(struct keel_port *port);

#endif
