/* SPDX-License-Identifier: GPL-2.0 */
/* How long an outage a software provider outlives: as long a one as the host's TCP does. */
#ifndef _KEEL_SOFT_PATIENCE_H
#define _KEEL_SOFT_PATIENCE_H

#include <net/tcp.h>

/*
 * The jiffies for which TCP retransmits in @net, which is as long as tcp_retries2 doublings
 * of its least time-out take, and then @extra more time-outs.
 */
static inline unsigned long soft_tcp_patience(const struct net *net, unsigned int extra)
{
	unsigned int retries = READ_ONCE(net->ipv4.sysctl_tcp_retries2);
	unsigned long timeout = TCP_RTO_MIN, total = 0;

	for (unsigned int i = 0; i <= retries + extra; i++) {
		total += timeout;
		timeout = min(2 * timeout, TCP_RTO_MAX);
	}
	return total;
}

#endif
