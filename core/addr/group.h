/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ADDR_GROUP_H
#define _KEEL_ADDR_GROUP_H

#include <keel/addr.h>

/* What a membership is taken to cost in kernel memory: a socket, and the stack's records. */
#define KEEL_MEMBERSHIP_COST SZ_4K

struct socket *keel_group_join(struct net *net, int ifindex, const struct in6_addr *group);
void keel_group_leave(struct socket *membership);

#endif
