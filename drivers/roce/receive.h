/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ROCE_RECEIVE_H
#define _KEEL_ROCE_RECEIVE_H

#include <linux/netdevice.h>

/* Under RCU. @skb starts at its checked IP header. Both return a netfilter verdict. */
unsigned int roce_receive_ipv4(struct sk_buff *skb, struct net_device *netdev);
unsigned int roce_receive_ipv6(struct sk_buff *skb, struct net_device *netdev);

#endif
