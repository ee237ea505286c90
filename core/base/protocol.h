/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_PROTOCOL_H
#define _KEEL_BASE_PROTOCOL_H

#include <keel/device.h>

/* What the user ABI says of a device because of its protocol. */
struct keel_protocol_info {
	const char *name;
	u8 node_type;
	const char *node_type_name;
	enum keel_gid_type gid_type;
	u8 port_flags;
};

const struct keel_protocol_info *keel_protocol_of(const struct keel_device *dev);

/* And of a GID because of its type. */
struct keel_gid_type_info {
	u8 number;
	const char *name;
};

extern const struct keel_gid_type_info keel_gid_types[KEEL_GID_TYPES];

#endif
