/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_PORT_H
#define _KEEL_BASE_PORT_H

#include <keel/device.h>

/* A netdev's condition in InfiniBand's terms, with the numbers of the user ABI. */
struct keel_port_status {
	u8 state;
	u8 physical_state;
	u8 width;
	u8 speed;
	enum keel_mtu mtu;
	u32 capabilities;
	const char *state_name;
	const char *physical_state_name;
	const char *rate_name;
};

void keel_port_query(const struct keel_port *port, struct keel_port_status *status);
void keel_port_read_speed(struct keel_port *port);
void keel_port_refresh(struct keel_port *port);

#endif
