/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_OBJECT_H
#define _KEEL_BASE_OBJECT_H

#include <keel/provider.h>

extern const char *const keel_object_names[KEEL_OBJECT_TYPES];

struct keel_object_request {
	enum keel_object_type type;
	struct keel_device *dev;
	struct keel_context *ctx;	/* NULL for a context itself */
	struct keel_pd *pd;		/* implies ctx, which implies dev */
	bool for_kernel;		/* said of a context; the rest inherit it */
	u32 id;				/* 0 for any */
	bool unnumbered;		/* has no id before keel_object_index() */
	const struct keel_callbacks *callbacks;
	void (*destroy)(struct keel_object *obj);
};

/*
 * Creating is keel_object_alloc(), the type's own work, and keel_object_publish()
 * with that work's result. It returns the object, or frees it and returns the error.
 */
void *keel_object_alloc(const struct keel_object_request *request);
void *keel_object_publish(struct keel_object *obj, int err);
int keel_object_depend(struct keel_object *parent);
int keel_object_index(struct keel_object *obj, u32 id);
void keel_object_unindex(struct keel_object *obj);

/* keel_destroy() in two steps, for a caller that must leave the gate in between. */
int keel_object_claim(struct keel_object *obj);
void keel_object_destroy(struct keel_object *obj);

struct keel_object *keel_object_enter_next(struct keel_device *dev, enum keel_object_type type,
					   unsigned long *id, unsigned long last);

#endif
