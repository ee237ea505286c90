/* SPDX-License-Identifier: GPL-2.0 */
/* Management datagrams (MADs) of other classes, which share QP 1 with the connection manager. */
#ifndef _KEEL_CM_MAD_H
#define _KEEL_CM_MAD_H

#include <keel/provider.h>

#define KEEL_MAD_SIZE		256
#define KEEL_MAD_BASE_VERSION	1
#define KEEL_MAD_CLASS_SUBNET	0x01
#define KEEL_MAD_CLASS_CM	0x07

#define KEEL_MAD_GET		0x01
#define KEEL_MAD_SET		0x02
#define KEEL_MAD_SEND		0x03
#define KEEL_MAD_TRAP_REPRESS	0x07
#define KEEL_MAD_RESPONSE	0x80	/* a bit of the method */

struct keel_mad {
	u8 base_version;
	u8 class;
	u8 class_version;
	u8 method;
	__be16 status;
	__be16 class_specific;
	__be64 transaction;
	__be16 attribute;
	__be16 reserved;
	__be32 attribute_modifier;
	u8 rmpp_version;		/* these are only in the classes that have RMPP */
	u8 rmpp_type;
	u8 rmpp_flags;
	u8 rmpp_rest[9];
	u8 vendor_reserved;		/* and these in those of vendors */
	u8 oui[3];
	u8 data[216];
};

static_assert(sizeof(struct keel_mad) == KEEL_MAD_SIZE);

/* Where a MAD came from, and by which of our GIDs. */
struct keel_mad_source {
	struct keel_gid *gid;
	struct keel_destination sender;
	u32 qpn;
};

/* Returns whether anybody takes the MAD. The device's later MADs wait until it returns. */
typedef bool keel_mad_handler(const struct keel_mad_source *from, const struct keel_mad *mad);

/* Only while there is no device. */
void keel_mad_set_handler(keel_mad_handler *handler);

/* For a subsystem that the device has been added to after the connection manager. It may sleep. */
int keel_mad_send(const struct keel_path *path, u32 qpn, const struct keel_mad *mad);

#endif
