/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_COUNTER_H
#define _CX_COUNTER_H

#include "resource.h"

#define CX_QUEUE_COUNTERS	26
#define CX_PORT_COUNTERS	8
#define CX_CONGESTION_COUNTERS	4
#define CX_COUNTERS		(CX_QUEUE_COUNTERS + CX_PORT_COUNTERS + CX_CONGESTION_COUNTERS)

struct cx_counters {
	struct cx_resource *set;	/* every QP counts in this one, if the function has any */
	struct mutex lock;		/* the values, and the order of readings */
	u64 values[CX_COUNTERS];
	u32 link_values[KEEL_PORT_COUNTERS];
};

const char *cx_counter_name(unsigned int index);
int cx_counters_init(struct cx_counters *counters, struct cx_function *function);
void cx_counters_exit(struct cx_counters *counters);
void cx_read_counters(struct keel_device *base, u64 *values);
u32 cx_port_counters(const struct cx_function *function);
u64 cx_read_port_counter(struct keel_device *base, enum keel_port_counter counter);

#endif
