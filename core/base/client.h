/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_CLIENT_H
#define _KEEL_BASE_CLIENT_H

#include <keel/client.h>

void keel_clients_start(struct keel_device *dev);
void keel_clients_stop(struct keel_device *dev);

#endif
