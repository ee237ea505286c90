/* SPDX-License-Identifier: GPL-2.0 */
/* RoCE as a transport of the connection manager: the InfiniBand CM over QP 1. */
#ifndef _KEEL_CM_ROCE_ROCE_H
#define _KEEL_CM_ROCE_ROCE_H

#include "gsi.h"

/* An id's transport_data, from its first message on. */
struct roce_connection {
	struct keel_cm_id *id;
	struct hlist_node node;		/* a passive id's, in the table of requests */
	u32 peer_id;			/* 0 until it is known */
	u64 transaction;		/* of the request, or of the peer's last message */
	u8 last[CM_MAD_SIZE];		/* for CM_SEND_AGAIN */
};

u32 roce_local_id(u32 index);
struct roce_connection *roce_connection_alloc(struct keel_cm_id *id);
void roce_unlist_request(struct roce_connection *conn);
void roce_send_again(struct keel_cm_id *id);
void roce_receive(struct cm_device *device, const struct gsi_address *from,
		  const u8 mad[CM_MAD_SIZE]);
void roce_sort_mad(struct cm_device *device, const struct gsi_address *from,
		   const u8 mad[CM_MAD_SIZE]);

#endif
