/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_COUNTER_H
#define _KEEL_BASE_COUNTER_H

#include <keel/provider.h>

#define KEEL_ALL_COUNTERS (KEEL_MAX_COUNTERS + KEEL_CORE_COUNTERS)

static inline void keel_count(struct keel_device *dev, enum keel_counter counter)
{
	atomic64_inc(&dev->port.counters[counter]);
}

unsigned int keel_counter_count(const struct keel_device *dev);
const char *keel_counter_name(const struct keel_device *dev, unsigned int index);
void keel_counters_read(struct keel_device *dev, u64 values[KEEL_ALL_COUNTERS]);

bool keel_port_counter_exists(const struct keel_device *dev, enum keel_port_counter counter);
u64 keel_port_counter_read(struct keel_device *dev, enum keel_port_counter counter);

#endif
