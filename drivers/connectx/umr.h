/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_UMR_H
#define _CX_UMR_H

#include "device.h"

int cx_umr_init(struct cx_device *dev);
void cx_umr_exit(struct cx_device *dev);
u32 cx_umr_pd(const struct cx_umr *umr);
int cx_umr_load(struct cx_umr *umr, struct cx_resource *region, u32 key, const void *mkc);

#endif
