// SPDX-License-Identifier: GPL-2.0
/*
 * The answer to a method that Keel does not have. For most, libibverbs goes on to a write command,
 * and nothing has failed. Those listed here have none, so the call fails, and gets a reason.
 */

#include "ioctl.h"

#define ANY_METHOD U16_MAX

/* The oldest headers do not have these. */
enum { OBJECT_DMAH = 17, OBJECT_DMABUF, OBJECT_COMP_CNTR };
enum { METHOD_QP_ATTACH_COMP_CNTR = 2 };

static const struct {
	u16 object;
	u16 method;
	const char *what;
} lacking[] = {
	{ UVERBS_OBJECT_FLOW_ACTION, ANY_METHOD,		"flow actions" },
	{ UVERBS_OBJECT_DM,	     ANY_METHOD,		"device memory" },
	{ UVERBS_OBJECT_MR,	     UVERBS_METHOD_DM_MR_REG,	"device memory" },
	{ UVERBS_OBJECT_COUNTERS,    ANY_METHOD,		"counters for flows" },
	{ OBJECT_DMAH,		     ANY_METHOD,		"DMA handles" },
	{ OBJECT_DMABUF,	     ANY_METHOD,		"memory to export as a dma-buf" },
	{ OBJECT_COMP_CNTR,	     ANY_METHOD,		"completion counters" },
	{ UVERBS_OBJECT_QP,	     METHOD_QP_ATTACH_COMP_CNTR, "completion counters" },
};

int uverbs_lacks_method(const struct keel_device *dev, u16 object, u16 method)
{
	for (size_t i = 0; i < ARRAY_SIZE(lacking); i++) {
		if (lacking[i].object == object &&
		    (lacking[i].method == ANY_METHOD || lacking[i].method == method))
			return keel_refuse(-EPROTONOSUPPORT, "%s has no %s", dev->name,
					   lacking[i].what);
	}
	/* A vendor's own, such as DEVX. Programs try these to see what the card has. */
	if ((object | method) & UVERBS_ID_DRIVER_NS)
		keel_record_probe(-EPROTONOSUPPORT, "%s has no method %#x of the object %#x",
				  dev->name, method, object);
	return -EPROTONOSUPPORT;
}
