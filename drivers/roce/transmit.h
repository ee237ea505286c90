/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ROCE_TRANSMIT_H
#define _KEEL_ROCE_TRANSMIT_H

#include <linux/ip.h>

#include "qp.h"

enum roce_outcome {
	ROCE_SENT_OUT,
	ROCE_LOST,		/* counted, and to be treated as lost on the wire */
	ROCE_STALLED,		/* the interface is busy: try again in a jiffy */
	ROCE_FAULTED,		/* the payload's cursor has a problem */
};

static inline unsigned int roce_ip_header_size(const struct keel_destination *dest)
{
	return ipv6_addr_v4mapped(&dest->dgid) ? sizeof(struct iphdr) : sizeof(struct ipv6hdr);
}

unsigned int roce_put_ip_header(void *to, const struct in6_addr *source,
				const struct keel_destination *dest, unsigned int size);
unsigned int roce_ip_header(void *to, const struct keel_path *path,
			    const struct roce_packet *packet);
enum roce_outcome roce_transmit(struct roce_qp *qp, const struct keel_path *path,
				const struct roce_packet *packet, struct soft_cursor *payload,
				u8 *stalls);

#endif
