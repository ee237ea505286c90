/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_CM_ROCE_GSI_H
#define _KEEL_CM_ROCE_GSI_H

#include "cm/id.h"
#include "message.h"

/* Where a MAD came from, or where one goes. */
struct gsi_address {
	struct keel_gid *gid;		/* ours */
	struct in6_addr peer;
	u8 traffic_class;
};

typedef void gsi_receiver(struct cm_device *device, const struct gsi_address *from,
			  const u8 mad[CM_MAD_SIZE]);

struct cm_device *gsi_open(struct keel_device *dev, const struct cm_transport *transport,
			   gsi_receiver *receive);
void gsi_close(struct cm_device *device);
void gsi_send(struct cm_device *device, const struct gsi_address *to, const u8 mad[CM_MAD_SIZE],
	      const struct keel_owner *sender, bool spare);

#endif
