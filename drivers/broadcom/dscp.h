/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_DSCP_H
#define _BC_DSCP_H

#include "device.h"

void bc_dscp_follow(struct bc_device *dev);

#endif
