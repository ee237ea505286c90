/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_NL_GENL_H
#define _KEEL_NL_GENL_H

#include <net/genetlink.h>
#include <keel/netlink.h>

int keel_genl_dump_gids(struct sk_buff *skb, struct netlink_callback *callback);
int keel_genl_dump_portmap(struct sk_buff *skb, struct netlink_callback *callback);
int keel_genl_resolve(struct sk_buff *skb, struct genl_info *request);

#endif
