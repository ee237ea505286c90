/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_QP_H
#define _CX_QP_H

#include "wq.h"

/* A sender asks for an ACK at least every 256 packets. */
#define CX_LOG_ACK_INTERVAL 8

struct cx_qp {
	struct keel_qp base;
	struct cx_resource *resource;

	/* The buffer has the receive queue, and then the send queue in blocks of 64 bytes. */
	u32 receive_count;
	u32 receive_shift;
	u32 send_blocks;
	u32 uar;
	u8 affinity;			/* the port of a bond that it prefers, from 1; or 0 */

	/* NULL for the device's common counters. */
	struct cx_queue_counters *bound_to;	/* those of its counter set */
	struct cx_queue_counters *counts_in;	/* those that the card has for it, and it holds */

	/* Kernel QPs only. */
	struct cx_wq sends;
	struct cx_wq receives;
	u16 next_block;			/* this and the next are under the send queue's lock */
	bool follows_umr;		/* the next request must wait for the last one */
	bool has_left_srq;		/* it has failed, and the card has taken its last receive */
	unsigned long failed_at;	/* when it was moved to ERROR, in jiffies */
};

static inline struct cx_qp *to_cx_qp(struct keel_qp *qp)
{
	return container_of(qp, struct cx_qp, base);
}

static inline bool cx_is_kernel_qp(const struct cx_qp *qp)
{
	return qp->base.obj.ctx->kernel_name;
}

/*
 * Whether it reaches memory by the local DMA key or by fast regions. The driver cannot hold such
 * memory, as it holds a region's pages, so the QP must have stopped before its owner is told so.
 */
static inline bool cx_is_client_qp(const struct cx_qp *qp)
{
	return cx_is_kernel_qp(qp) && qp->base.config.type != KEEL_QP_GSI;
}

static inline size_t cx_sq_start(const struct cx_qp *qp)
{
	return (size_t)qp->receive_count << qp->receive_shift;
}

int cx_create_qp(struct keel_qp *base, struct keel_udata *udata);
void cx_destroy_qp(struct keel_qp *base);
void cx_describe_qp(struct keel_object *obj, struct keel_description *out);

void *cx_qp_command(const struct cx_device *dev, const struct cx_resource *resource, u32 uar,
		    size_t *size);
void cx_qp_set_constants(const struct cx_qp *qp, void *qpc);
void cx_qp_rewind(struct cx_qp *qp);

#endif
