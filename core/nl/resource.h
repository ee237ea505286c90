/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_NL_RESOURCE_H
#define _KEEL_NL_RESOURCE_H

#include "nldev.h"

/* One kind of thing that "rdma resource" lists. Both operations skip what is hidden. */
struct nldev_resource {
	const char *name;
	u16 table_attr;
	u16 entry_attr;
	u16 id_attr;
	u8 id_shift;		/* for one whose positions count something more below the id */
	/* Puts the first entry from *@id to @last, and stores its id. NLDEV_NOTHING if none. */
	int (*put_next)(struct nldev_request *request, unsigned long *id, unsigned long last);
	u64 (*count)(struct keel_device *dev, const struct nldev_resource *resource);

	/* For the objects of the verbs. */
	enum keel_object_type type;
	int (*fill)(struct nldev_request *request, struct keel_object *obj);
};

#define NLDEV_ATTRS(table, id)						\
	.table_attr	= RDMA_NLDEV_ATTR_RES_##table,			\
	.entry_attr	= RDMA_NLDEV_ATTR_RES_##table##_ENTRY,		\
	.id_attr	= RDMA_NLDEV_ATTR_RES_##id

/* These are only counted here. keelctl lists them. */
extern const struct nldev_resource nldev_jobs, nldev_jkeys;

int nldev_put_identity(struct nldev_request *request, u32 id, pid_t pid, const char *kernel_name);

#endif
