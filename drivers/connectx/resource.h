/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_RESOURCE_H
#define _CX_RESOURCE_H

#include "function.h"

enum cx_kind { CX_QP, CX_KEY, CX_CQ, CX_SRQ, CX_PD, CX_UAR, CX_XRC_DOMAIN, CX_COUNTER_SET };

#define CX_KERNEL 0	/* a kernel context has no id */

struct cx_pinned {
	struct keel_umem *umem;
	struct keel_dma dma;
};

/* Addresses of pages, which the card reads when it carries out a UMR request. */
struct cx_list {
	__be64 *entries;
	dma_addr_t address;
	size_t size;
};

/*
 * An object in the firmware, and the memory that the card reaches through it.
 * It is apart from the core's object because it can outlive that.
 */
struct cx_resource {
	struct card_resource base;
	struct cx_function *function;
	enum cx_kind kind;
	u32 number;
	u32 owner;			/* the id of a process's context, or CX_KERNEL */

	struct cx_pinned buffer;	/* a process's queue, or anybody's region */
	struct cx_pinned record;	/* the page of a process's doorbell record */
	struct mlx5_frag_buf ring;	/* a kernel queue */
	struct mlx5_db ring_record;
	struct cx_list list;

	/* Of either kind of queue. */
	unsigned int log_page_size;	/* in units of 4 KiB */
	dma_addr_t record_address;
};

/* On failure these record a reason, and the caller cleans up with cx_resource_put(). */
int cx_resource_alloc(struct cx_function *function, enum cx_kind kind, u32 owner,
		      struct cx_resource **resource);
int cx_resource_pin_queue(struct cx_resource *resource, struct keel_udata *udata, u64 buffer,
			  size_t size, u64 record);
int cx_resource_alloc_queue(struct cx_resource *resource, size_t size);
int cx_resource_alloc_list(struct cx_resource *resource, size_t pages);
int cx_resource_map_region(struct cx_resource *resource, struct keel_umem *umem, u64 iova);

/* A zeroed command of *@size bytes, followed by the pages of the buffer. Free with kvfree(). */
void *cx_resource_command(const struct cx_resource *resource, size_t *size);
int cx_resource_create(struct cx_resource *resource, void *in, size_t size);
int cx_resource_send(const struct cx_resource *resource, u16 opcode);

/* For a command that mlx5_core sends. */
int cx_resource_created(struct cx_resource *resource, int err, u32 number);
void cx_resource_destroyed(struct cx_resource *resource, int err);

/* All the steps, for a kind that is only a number. A failure leaves nothing. */
int cx_resource_get(struct cx_function *function, enum cx_kind kind, u32 owner,
		    struct cx_resource **resource);
void cx_resource_put(struct cx_resource *resource);

/* A part of a kernel queue that does not cross a page. */
static inline void *cx_ring_at(const struct cx_resource *resource, size_t offset)
{
	return resource->ring.frags[offset >> PAGE_SHIFT].buf + offset_in_page(offset);
}

extern const struct card_deferred_ops cx_deferred_ops;

#endif
