/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_DOORBELL_H
#define _CX_DOORBELL_H

#include "context.h"

static inline unsigned int cx_uars_per_page(const struct cx_device *dev)
{
	return cx_cap(dev->function, uar_4k) ? cx_cap(dev->function, num_of_uars_per_page) ?: 1 : 1;
}

static inline unsigned int cx_uar_shift(const struct cx_device *dev)
{
	return cx_cap(dev->function, uar_4k) ? MLX5_ADAPTER_PAGE_SHIFT : PAGE_SHIFT;
}

void cx_doorbells_init(struct cx_context *ctx);
void cx_doorbells_exit(struct cx_context *ctx);
int cx_get_doorbell(struct keel_context *base, struct keel_doorbell *doorbell);
int cx_put_doorbell(struct keel_context *base, u32 handle);
int cx_find_registers(struct keel_context *base, unsigned long offset,
		      struct keel_registers *registers);
bool cx_first_uar(struct cx_context *ctx, u32 *uar);
int cx_choose_uar(struct keel_context *base, bool is_named, u32 named, u32 *uar);

#endif
