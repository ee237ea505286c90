/* SPDX-License-Identifier: GPL-2.0 */
/* Commands written to the device file without libibverbs. They return 0 or an errno. */
#ifndef TESTS_RAW_H
#define TESTS_RAW_H

#include <netinet/in.h>	/* before the kernel's, which would clash with it */
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_rxe.h>

#include "end.h"

#define CMD(name)	IB_USER_VERBS_CMD_##name

int raw_write(int fd, const void *bytes, size_t len);

/* If there is a reply, its address replaces the first 8 bytes of the request. */
int raw_command(int fd, u32 command, const void *in, size_t in_len, void *out, size_t out_len);

int ring_doorbell(struct ibv_qp *qp);

struct raw_qp {
	struct ib_uverbs_create_qp_resp core;
	struct rxe_create_qp_resp rings;
};

/* The smallest RC QP. Its rings stay unmapped, so vm.max_map_count sets no limit. */
int raw_create_qp(struct ibv_pd *pd, struct ibv_cq *cq, struct raw_qp *qp);
int raw_destroy_qp(struct ibv_context *ctx, const struct raw_qp *qp);

#endif
