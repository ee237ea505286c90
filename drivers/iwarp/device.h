/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_IWARP_DEVICE_H
#define _KEEL_IWARP_DEVICE_H

#include "soft/counter_set.h"

#define IWARP_MAX_READS 128

/* Their names are in device.c, and their meanings in Documentation/iwarp.md. */
enum iwarp_counter {
	IWARP_SENT,
	IWARP_RECEIVED,
	IWARP_SENT_BYTES,
	IWARP_RECEIVED_BYTES,
	IWARP_TERMINATES_RECEIVED,
	IWARP_RECEIVE_WAITS,
	IWARP_CQ_OVERRUNS,
	IWARP_DROP_BAD_CRC,
	IWARP_DROP_MALFORMED,
	IWARP_DROP_SEQUENCE,
	IWARP_DROP_NO_RECEIVE,
	IWARP_DROP_TOO_LONG,
	IWARP_DROP_ACCESS,
	IWARP_DROP_STALLED,
	IWARP_DROP_LOCAL,
	IWARP_COUNTERS
};

extern struct keel_link_type iwarp_link_type;

/*
 * Work on iwarp_io_workqueue may be what memory reclaim is waiting for, since a kernel client can
 * be a block device. So it never waits for memory, nor for the connection manager, whose locks
 * are held across allocations. Everything else runs on iwarp_workqueue.
 */
extern struct workqueue_struct *iwarp_workqueue, *iwarp_io_workqueue;

static inline void iwarp_count(const struct keel_qp *qp, enum iwarp_counter counter)
{
	soft_qp_count(qp, counter, 1);
}

static inline void iwarp_count_sent(const struct keel_qp *qp, u32 frame_size)
{
	iwarp_count(qp, IWARP_SENT);
	soft_qp_count(qp, IWARP_SENT_BYTES, frame_size);
}

#endif
