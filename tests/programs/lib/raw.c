// SPDX-License-Identifier: GPL-2.0
#include "raw.h"

int raw_write(int fd, const void *bytes, size_t len)
{
	ssize_t written = write(fd, bytes, len);

	if (written < 0)
		return errno;
	expect_eq(written, len);
	return 0;
}

int raw_command(int fd, u32 command, const void *in, size_t in_len, void *out, size_t out_len)
{
	struct {
		struct ib_uverbs_cmd_hdr hdr;
		u64 body[32];
	} msg = { .hdr = { command, (sizeof(msg.hdr) + in_len) / 4, out_len / 4 } };

	memcpy(msg.body, in, in_len);
	if (out_len)
		msg.body[0] = (uintptr_t)out;
	return raw_write(fd, &msg, sizeof(msg.hdr) + in_len);
}

int ring_doorbell(struct ibv_qp *qp)
{
	struct ib_uverbs_post_send in = {
		.qp_handle = qp->handle,
		.wqe_size = sizeof(struct ibv_send_wr),
	};
	struct ib_uverbs_post_send_resp out;

	return raw_command(qp->context->cmd_fd, CMD(POST_SEND), &in, sizeof(in), &out, sizeof(out));
}

int raw_create_qp(struct ibv_pd *pd, struct ibv_cq *cq, struct raw_qp *qp)
{
	struct ib_uverbs_create_qp in = {
		.pd_handle = pd->handle,
		.send_cq_handle = cq->handle,
		.recv_cq_handle = cq->handle,
		.max_send_wr = 1,
		.max_recv_wr = 1,
		.max_send_sge = 1,
		.max_recv_sge = 1,
		.qp_type = IBV_QPT_RC,
	};

	return raw_command(pd->context->cmd_fd, CMD(CREATE_QP), &in, sizeof(in), qp, sizeof(*qp));
}

int raw_destroy_qp(struct ibv_context *ctx, const struct raw_qp *qp)
{
	struct ib_uverbs_destroy_qp in = { .qp_handle = qp->core.qp_handle };
	struct ib_uverbs_destroy_qp_resp out;

	return raw_command(ctx->cmd_fd, CMD(DESTROY_QP), &in, sizeof(in), &out, sizeof(out));
}
