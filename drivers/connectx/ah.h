/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_AH_H
#define _CX_AH_H

#include <linux/mlx5/qp.h>

#include "device.h"

int cx_create_ah(struct keel_ah *ah, struct keel_udata *udata);
void cx_write_address(struct mlx5_av *address, const struct keel_send_wr *wr);

#endif
