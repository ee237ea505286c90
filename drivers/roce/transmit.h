/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ROCE_TRANSMIT_H
#define _KEEL_ROCE_TRANSMIT_H

#include "qp.h"
#include "roce/base/batch.h"

enum roce_outcome {
	ROCE_SENT_OUT,
	ROCE_LOST,		/* counted, and to be treated as lost on the wire */
	ROCE_STALLED,		/* busy, or out of memory: try again in a jiffy */
	ROCE_FAULTED,		/* the payload's cursor has a problem */
};

unsigned int roce_ip_header(void *to, const struct keel_path *path,
			    const struct roce_packet *packet);
void roce_route_for_qp(struct roce_route *route, const struct roce_qp *qp, u32 dest_qpn);
void roce_route_to_peer(struct roce_route *route, const struct roce_qp *qp,
			struct keel_next_hop *hop);
enum roce_outcome roce_transmit(struct roce_qp *qp, const struct roce_route *route,
				const struct roce_packet *packet, struct soft_cursor *payload,
				u8 *stalls);
enum roce_outcome roce_transmit_run(struct roce_qp *qp, const struct roce_route *route,
				    struct roce_packet *run, struct soft_cursor *payload,
				    u8 *stalls);
bool roce_batch_add(struct roce_batch *batch, const struct roce_packet *packet,
		    struct soft_cursor *payload, u32 expected);
enum roce_outcome roce_transmit_batch(struct roce_qp *qp, struct roce_batch *batch, u8 *stalls);

#endif
