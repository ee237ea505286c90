/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_QP_H
#define _CX_QP_H

#include <linux/mlx5/qp.h>

#include "ledger.h"

/* The one kind of request that the kernel sends. */
struct cx_datagram_wqe {
	struct mlx5_wqe_ctrl_seg control;
	struct mlx5_av address;
	struct mlx5_wqe_data_seg data;
};

#define CX_DATAGRAM_BLOCKS DIV_ROUND_UP(sizeof(struct cx_datagram_wqe), MLX5_SEND_WQE_BB)

struct cx_qp {
	struct keel_qp base;
	struct cx_resource *resource;

	/* The buffer has the receive queue, and then the send queue in blocks of 64 bytes. */
	u32 receive_count;
	u32 receive_shift;
	u32 send_blocks;
	struct cx_register doorbell;

	/* Kernel QPs only. */
	spinlock_t lock;		/* posting; nests outside a CQ's */
	u16 next_block;
	struct cx_ledger sends;
	struct cx_ledger receives;
};

static inline struct cx_qp *to_cx_qp(struct keel_qp *qp)
{
	return container_of(qp, struct cx_qp, base);
}

static inline bool cx_qp_is_kernels(const struct cx_qp *qp)
{
	return qp->base.obj.ctx->kernel_name;
}

int cx_create_qp(struct keel_qp *base, struct keel_udata *udata);
void cx_destroy_qp(struct keel_qp *base);
void cx_describe_qp(struct keel_object *obj, struct keel_description *out);

void cx_qp_set_constants(const struct cx_qp *qp, void *qpc);
int cx_qp_stop(struct cx_qp *qp, u16 opcode);

#endif
