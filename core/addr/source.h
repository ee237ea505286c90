/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ADDR_SOURCE_H
#define _KEEL_ADDR_SOURCE_H

#include <keel/refusal.h>

#include "fib.h"

/* A source address, and the interface that has it: the one by which its traffic leaves. */
struct keel_source {
	const struct keel_owner *asker;
	struct keel_domain domain;	/* the asker's, and afterwards the address's */
	int scope;			/* the ifindex of a link-local address */

	struct in6_addr addr;
	struct net_device *netdev;
};

/* Under RCU, for as long as netdev is used. */
int keel_source_locate(struct keel_source *source);
int keel_source_choose(struct keel_source *source, const struct in6_addr *dst);

int keel_vrf_of_caller(void);

#endif
