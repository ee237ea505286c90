/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_COUNTER_H
#define _CX_COUNTER_H

#include "resource.h"

struct cx_device;

#define CX_QUEUE_COUNTERS	26
#define CX_PORT_COUNTERS	8
#define CX_CONGESTION_COUNTERS	4
#define CX_COUNTERS		(CX_QUEUE_COUNTERS + CX_PORT_COUNTERS + CX_CONGESTION_COUNTERS)

/* One of the card's sets of counters for QPs. */
struct cx_queue_counters {
	struct cx_resource *resource;
	refcount_t users;
	struct list_head node;
	u64 values[CX_QUEUE_COUNTERS];	/* as last read */
};

struct cx_counters {
	struct cx_queue_counters *common;	/* of the QPs that are not bound, or NULL */
	struct mutex lock;		/* the rest, the sets' values, and the order of readings */
	struct list_head sets;
	u64 values[CX_COUNTERS];	/* the QPs' are sums, to which each reading of a set adds */
	u32 link_values[KEEL_PORT_COUNTERS];
};

struct cx_queue_counters *cx_queue_counters_create(struct cx_device *dev);
void cx_queue_counters_read(struct cx_device *dev, struct cx_queue_counters *set, u64 *values);
void cx_queue_counters_put(struct cx_device *dev, struct cx_queue_counters *set);

const char *cx_counter_name(unsigned int index);
int cx_counters_init(struct cx_device *dev);
void cx_counters_exit(struct cx_device *dev);
void cx_read_counters(struct keel_device *base, u64 *values);
u32 cx_port_counters(const struct cx_function *function);
u64 cx_read_port_counter(struct keel_device *base, enum keel_port_counter counter);

#endif
