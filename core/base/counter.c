// SPDX-License-Identifier: GPL-2.0
/*
 * A port's counters. Those of hw_counters are one list, the provider's and then the
 * core's. The port counters have the same names and meanings on every device.
 */

#include "counter.h"

static const char *const names[KEEL_CORE_COUNTERS] = {
	[KEEL_COUNT_CM_SENT]		= "cm_sent_msgs",
	[KEEL_COUNT_CM_RECEIVED]	= "cm_rcvd_msgs",
	[KEEL_COUNT_CM_RETRIES]		= "cm_retries",
	[KEEL_COUNT_CM_DUPLICATES]	= "cm_duplicates",
	[KEEL_COUNT_CM_NO_LISTENER]	= "cm_no_listener",
	[KEEL_COUNT_CM_MALFORMED]	= "cm_drop_malformed",
	[KEEL_COUNT_CM_UNEXPECTED]	= "cm_drop_unexpected",
	[KEEL_COUNT_CM_BACKLOG]		= "cm_drop_backlog",
	[KEEL_COUNT_CM_UNSENT]		= "cm_drop_unsent",
};

unsigned int keel_counter_count(const struct keel_device *dev)
{
	return dev->ops->counter_count + KEEL_CORE_COUNTERS;
}

const char *keel_counter_name(const struct keel_device *dev, unsigned int index)
{
	const struct keel_device_ops *ops = dev->ops;

	return index < ops->counter_count ? ops->counter_name(index) :
					    names[index - ops->counter_count];
}

void keel_counters_read(struct keel_device *dev, u64 values[KEEL_ALL_COUNTERS])
{
	dev->ops->read_counters(dev, values);
	for (int i = 0; i < KEEL_CORE_COUNTERS; i++)
		values[dev->ops->counter_count + i] = atomic64_read(&dev->port.counters[i]);
}

bool keel_port_counter_exists(const struct keel_device *dev, enum keel_port_counter counter)
{
	return dev->attr.port_counters & BIT(counter) || counter == KEEL_PORT_LINK_DOWNED;
}

/* Of one that exists. */
u64 keel_port_counter_read(struct keel_device *dev, enum keel_port_counter counter)
{
	if (dev->attr.port_counters & BIT(counter))
		return dev->ops->read_port_counter(dev, counter);
	return READ_ONCE(dev->port.times_downed);
}
