/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_BOND_H
#define _CX_BOND_H

#include "device.h"

u8 cx_lag_ports(const struct cx_device *dev);
int cx_bond_start(struct cx_device *dev);
void cx_bond_stop(struct cx_device *dev);

#endif
