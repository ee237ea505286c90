/* SPDX-License-Identifier: MIT */
#ifndef LIBKEEL_QP_H
#define LIBKEEL_QP_H

#include <pthread.h>
#include <rdma/rdma_user_rxe.h>

#include "command.h"

/* We produce, and the kernel consumes. */
struct ring {
	pthread_mutex_t lock;		/* next */
	struct rxe_queue_buf *buf;
	size_t size;
	uint32_t next;			/* ahead of the producer's index while entries are built */
};

struct private_qp {
	struct keel_qp qp;
	struct ibv_qp_cap cap;
	uint32_t jkey;
	struct ring send, receive;

	/* From keel_wr_start() to its end, under send.lock. */
	struct keel_ru_send_wqe *wqe;	/* the one being built; NULL after an error */
	int err;
};

static inline struct private_qp *private_of(struct keel_qp *qp)
{
	return (struct private_qp *)qp;
}

#endif
