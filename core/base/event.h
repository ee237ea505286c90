/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_EVENT_H
#define _KEEL_BASE_EVENT_H

#include <keel/device.h>

void keel_device_event(struct keel_device *dev, enum keel_event event);
void keel_device_renamed(struct keel_device *dev);

#endif
