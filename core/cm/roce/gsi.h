/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A device's QP 1, the general services interface, which carries management datagrams (MADs).
 * gsi.c makes the QP and receives from it, and mad_queue.c sends.
 */
#ifndef _KEEL_CM_ROCE_GSI_H
#define _KEEL_CM_ROCE_GSI_H

#include "cm/id.h"
#include "mad_queue.h"

/* May sleep, and no lock is held. A device's MADs come one at a time. */
typedef void gsi_receiver(struct cm_device *device, const struct gsi_address *from,
			  const u8 mad[CM_MAD_SIZE]);

struct cm_device *gsi_open(struct keel_device *dev, const struct cm_transport *transport,
			   gsi_receiver *receive);
void gsi_close(struct cm_device *device);
struct mad_queue *gsi_queue(struct cm_device *device);

#endif
