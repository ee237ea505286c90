/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_NETDEV_H
#define _KEEL_BASE_NETDEV_H

#include <keel/device.h>

int keel_netdev_attach(struct keel_port *port, struct net_device *netdev);
void keel_netdev_detach(struct keel_port *port);
void keel_netdev_settle(void);

int keel_netdev_init(void);
void keel_netdev_exit(void);

#endif
