/* SPDX-License-Identifier: MIT */
/* The two ways to the kernel. Both return 0 or an errno. */
#ifndef LIBKEEL_COMMAND_H
#define LIBKEEL_COMMAND_H

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <keel/job.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "libkeel.h"

#define MAX_ATTRS 20

struct method {
	uint16_t object;
	uint16_t id;
	unsigned int count;
	struct ib_uverbs_attr attrs[MAX_ATTRS];
};

/* Returns the attribute's data, where the kernel puts a new handle or descriptor. */
static inline const __u64 *add_attr(struct method *method, uint16_t id, uint16_t size,
				    uint64_t data)
{
	struct ib_uverbs_attr *attr = &method->attrs[method->count++];

	*attr = (struct ib_uverbs_attr){
		.attr_id = id, .len = size, .flags = UVERBS_ATTR_F_MANDATORY, .data = data,
	};
	return &attr->data;
}

/* A handle or a descriptor. */
static inline const __u64 *add_object(struct method *method, uint16_t id, int64_t number)
{
	return add_attr(method, id, 0, number);
}

/* A short input travels in the place of its address. */
static inline void add_input(struct method *method, uint16_t id, const void *value, size_t size)
{
	uint64_t data = 0;

	if (size <= sizeof(data))
		memcpy(&data, value, size);
	else
		data = (uintptr_t)value;
	add_attr(method, id, size, data);
}

static inline void add_u32(struct method *method, uint16_t id, uint32_t value)
{
	add_input(method, id, &value, sizeof(value));
}

static inline void add_u64(struct method *method, uint16_t id, uint64_t value)
{
	add_input(method, id, &value, sizeof(value));
}

static inline void add_output(struct method *method, uint16_t id, void *value, size_t size)
{
	add_attr(method, id, size, (uintptr_t)value);
}

/* How a constructor fails. */
static inline void *discard(void *object, int err)
{
	free(object);
	errno = err;
	return NULL;
}

int keel__call(struct ibv_context *context, struct method *method);
int keel__call_on(struct ibv_context *context, uint16_t object, uint16_t id, uint32_t handle);
int keel__command(struct ibv_context *context, uint32_t number, const void *in, size_t in_size,
		  void *out, size_t out_size);

#endif
