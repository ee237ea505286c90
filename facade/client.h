/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _FACADE_CLIENT_H
#define _FACADE_CLIENT_H

#include "device.h"

struct ib_device *facade_device_find(const struct keel_device *keel);
void facade_clients_init(void);
void facade_clients_exit(void);

#endif
