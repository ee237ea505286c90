// SPDX-License-Identifier: GPL-2.0
/*
 * Gives each device of the host a node GUID of its own.
 *
 * Most providers make the GUID from a MAC, which VLANs, ipvlans and bonds share
 * with the interfaces below them, and one interface can have several devices.
 * But a peer's CM knows a connection by our GUID and QP number. Told the same
 * pair by two devices, it takes the first connection for stale and ends it.
 * Libraries, too, tell devices apart by GUID.
 */

#include <linux/jhash.h>
#include <linux/unaligned.h>

#include "device.h"
#include "guid.h"

/* An EUI-64 that is made from a MAC has the filler 0xfffe in these two bytes. */
#define FILLER_OFFSET 3

static bool guid_is_taken(__be64 guid)
{
	struct keel_device *dev;
	unsigned long index;

	xa_for_each(&keel_devices, index, dev) {
		if (dev->attr.guid == guid)
			return true;
	}
	return false;
}

/*
 * The first device to ask for a GUID gets it. A later one gets another filler,
 * and so keeps the whole MAC, which sets it apart from the devices of other hosts.
 * That filler comes from the kind of device and the name of its interface, so it
 * is the same after a reboot, in whichever order those later devices are added.
 */
int keel_guid_make_unique(struct keel_device *dev, const struct net_device *netdev)
{
	u32 kind = 2 * dev->attr.protocol + (dev->link_type ? 0 : 1);
	u16 filler = jhash(netdev->name, strnlen(netdev->name, IFNAMSIZ), kind);

	lockdep_assert_held_write(&keel_devices_lock);
	for (unsigned int tries = 0; guid_is_taken(dev->attr.guid); tries++) {
		if (tries > U16_MAX)
			return keel_refuse(-ENOSPC, "no node GUID is left for the MAC of %s",
					   netdev->name);
		put_unaligned_be16(filler++, (u8 *)&dev->attr.guid + FILLER_OFFSET);
	}
	return 0;
}
