/* SPDX-License-Identifier: GPL-2.0 */
/* A device of keel_roce as all its transports see it. */
#ifndef _KEEL_ROCE_BASE_DEVICE_H
#define _KEEL_ROCE_BASE_DEVICE_H

#include <linux/hashtable.h>

#include "soft/counter_set.h"

#define ROCE_MAX_SGE 32

/* Their names are in drivers/roce/device.c, and Documentation/administration.md explains them. */
enum roce_counter {
	ROCE_SENT,
	ROCE_RECEIVED,
	ROCE_DUPLICATES,
	ROCE_OUT_OF_SEQUENCE,
	ROCE_RNR_RECEIVED,
	ROCE_RNR_SENT,
	ROCE_SEQUENCE_NAKS,
	ROCE_ACKS_DEFERRED,
	ROCE_RETRIES_EXCEEDED,
	ROCE_RNR_RETRIES_EXCEEDED,
	ROCE_RETRIES,
	ROCE_SEND_ERRORS,
	ROCE_LINK_DOWNED,
	ROCE_SENDS,
	ROCE_RECEIVES,
	ROCE_SENT_BYTES,
	ROCE_RECEIVED_BYTES,
	ROCE_RETRANSMITTED,
	ROCE_LOCAL_COPIES,
	ROCE_CQ_OVERRUNS,
	ROCE_DROP_MALFORMED,
	ROCE_DROP_BAD_ICRC,
	ROCE_DROP_BAD_OPCODE,
	ROCE_DROP_BAD_PKEY,
	ROCE_DROP_BAD_QKEY,
	ROCE_DROP_NO_QP,
	ROCE_DROP_QP_STATE,
	ROCE_DROP_WRONG_PEER,
	ROCE_DROP_NO_RECEIVE,
	ROCE_DROP_NO_GROUP,
	ROCE_DROP_SEQUENCE,
	ROCE_DROP_ACCESS,
	ROCE_DROP_STALE_RESPONSE,
	ROCE_DROP_NO_GID,
	ROCE_DROP_WRONG_INTERFACE,
	ROCE_DROP_TOO_LONG,
	ROCE_DROP_NO_JOB,
	ROCE_DROP_JOB_PORT,
	ROCE_DROP_JOB_SECRET,
	ROCE_DROP_NO_CONTEXT,
	ROCE_JOB_KEY_ERRORS,
	ROCE_DROP_NO_ROUTE,
	ROCE_DROP_NO_PAGE,
	ROCE_MARKED,
	ROCE_CNPS_SENT,
	ROCE_CNPS_HANDLED,
	ROCE_COUNTERS
};

struct roce_device {
	struct soft_device soft;
	struct keel_event_handler handler;
	struct ratelimit_state redirects;

	struct mutex groups_lock;	/* changes to members */
	DECLARE_HASHTABLE(members, 6);	/* of multicast groups, by group; RCU */
	struct keel_quota groups;
};

static inline struct roce_device *to_roce_device(const struct keel_device *dev)
{
	return container_of(dev, struct roce_device, soft.base);
}

static inline void roce_count(struct roce_device *dev, enum roce_counter counter)
{
	soft_count(&dev->soft.base, counter);
}

/* For a struct roce_qp or a struct ru_qp: in its device's counter, and its counter set's. */
#define roce_qp_count(qp, counter) soft_qp_count(&(qp)->base, counter, 1)

/* @bytes are from each packet's IP header on, here and in the next. */
static inline void roce_count_received(struct roce_device *dev, unsigned int packets,
				       unsigned int bytes, bool multicast)
{
	soft_count_many(&dev->soft.base, ROCE_RECEIVED, packets);
	soft_count_many(&dev->soft.base, ROCE_RECEIVED_BYTES, bytes);
	if (unlikely(multicast))
		this_cpu_add(dev->soft.traffic->received_multicast, packets);
	else
		this_cpu_add(dev->soft.traffic->received_unicast, packets);
}

/* The same packets have found their QP. Only if soft_sets_exist(). */
static inline void roce_set_count_received(const struct keel_qp *qp, unsigned int packets,
					   unsigned int bytes, bool marked)
{
	soft_set_count(qp, ROCE_RECEIVED, packets);
	soft_set_count(qp, ROCE_RECEIVED_BYTES, bytes);
	if (marked)
		soft_set_count(qp, ROCE_MARKED, packets);
}

#endif
