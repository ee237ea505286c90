/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_COUNTER_H
#define _BC_COUNTER_H

#include "engine.h"

#define BC_COUNTERS 64
#define BC_PORT_COUNTERS							\
	(GENMASK(KEEL_PORT_UNICAST_RCV_PACKETS, 0) | BIT(KEEL_PORT_RCV_ERRORS) |	\
	 BIT(KEEL_PORT_XMIT_DISCARDS) | BIT(KEEL_PORT_RCV_DISCARDS))

struct bc_readings {
	struct bc_port_counters port;
	struct bc_error_counters errors;
	struct bc_traffic_counters traffic;
};

struct bc_counters {
	struct mutex lock;		/* last; nests outside the channel's */
	struct bc_readings last;
};

const char *bc_counter_name(unsigned int index);
void bc_counters_read(struct bc_counters *state, struct bc_engine *engine, u64 *values);
u64 bc_port_counter_read(struct bc_engine *engine, enum keel_port_counter counter);

#endif
