/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _FACADE_PD_H
#define _FACADE_PD_H

#include "device.h"

struct facade_pd {
	struct ib_pd ib;
	struct keel_pd *keel;
};

static inline struct keel_pd *keel_pd_of(const struct ib_pd *ib)
{
	return container_of(ib, struct facade_pd, ib)->keel;
}

struct keel_context *facade_context_create(struct ib_device *device, const char *consumer);
void facade_context_destroy(struct ib_device *device, struct keel_context *ctx);

#endif
