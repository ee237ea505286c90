/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_CM_ROCE_MAD_QUEUE_H
#define _KEEL_CM_ROCE_MAD_QUEUE_H

#include <keel/wr.h>

#include "ah_cache.h"
#include "cm/id.h"
#include "message.h"

#define GSI_QKEY	0x80010000
#define GSI_SENDS	64	/* a power of two, so that the counts can wrap */

/* Where a MAD came from, or where one goes. */
struct gsi_address {
	struct keel_gid *gid;		/* ours */
	struct in6_addr peer;
	u8 traffic_class;
	u32 qpn;			/* these two are only of one that came */
	u32 flow_label;
};

struct mad_queue {
	/* Its owner gives these. */
	struct cm_device *device;
	struct keel_qp *qp;
	u8 (*buffers)[CM_MAD_SIZE];	/* GSI_SENDS of them */
	u32 lkey;

	struct keel_cqe cqe;		/* of every send; they complete in order */
	struct delayed_work work;
	wait_queue_head_t progress;

	struct mutex lock;		/* the rest; it nests inside an id's */
	struct list_head resolving;	/* MADs that wait for a neighbour */
	struct list_head ready;		/* and those that wait for a buffer or an address handle */
	u32 count;			/* of both */
	u32 optional_resolving;
	bool neighbour_changed;
	bool paused;
	u32 failures;			/* of sends, that the QP has not been resumed after */
	struct ah_cache ahs;
	struct cached_ah *sending[GSI_SENDS];
	u32 posted;
	u32 completed;
};

void mad_queue_init(struct mad_queue *queue, struct cm_device *device);
void mad_queue_stop(struct mad_queue *queue);
void mad_queue_destroy(struct mad_queue *queue);

bool mad_queue_pause(struct mad_queue *queue);
void mad_queue_resume(struct mad_queue *queue);

void mad_queue_send(struct mad_queue *queue, const struct gsi_address *to,
		    const u8 mad[CM_MAD_SIZE], const struct keel_owner *sender, bool optional);
int mad_queue_send_along(struct mad_queue *queue, const struct keel_path *path, u32 qpn,
			 const u8 mad[CM_MAD_SIZE]);

#endif
