/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_EVENT_H
#define _CX_EVENT_H

#include "device.h"

void cx_events_start(struct cx_device *dev);
void cx_events_stop(struct cx_device *dev);

#endif
