/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_PROTOCOL_H
#define _KEEL_BASE_PROTOCOL_H

#include <keel/device.h>

/* What the user ABI says of a device because of its protocol. */
struct keel_protocol_info {
	const char *name;
	u8 node_type;
	const char *node_type_name;
	u8 gid_type;
	const char *gid_type_name;
	u8 port_flags;
};

const struct keel_protocol_info *keel_protocol_of(const struct keel_device *dev);

#endif
