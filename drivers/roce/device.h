/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ROCE_DEVICE_H
#define _KEEL_ROCE_DEVICE_H

#include "roce/base/device.h"

extern struct keel_link_type roce_link_type;

#endif
