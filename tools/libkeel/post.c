// SPDX-License-Identifier: MIT
/* The data path: requests into the rings, and what an RU completion adds. */

#include <stdbool.h>
#include <unistd.h>

#include "qp.h"

/* NULL if the ring is full. */
static void *claim(struct ring *ring)
{
	struct rxe_queue_buf *buf = ring->buf;
	uint32_t index = ring->next, after = (index + 1) & buf->index_mask;

	if (after == __atomic_load_n(&buf->consumer_index, __ATOMIC_ACQUIRE))
		return NULL;
	ring->next = after;
	return buf->data + ((size_t)index << buf->log2_elem_size);
}

static void publish(struct ring *ring)
{
	__atomic_store_n(&ring->buf->producer_index, ring->next, __ATOMIC_RELEASE);
}

static int add_receive(struct private_qp *qp, const struct ibv_recv_wr *wr)
{
	bool fits = (unsigned int)wr->num_sge <= qp->cap.max_recv_sge;
	struct keel_ru_recv_wqe *wqe = fits ? claim(&qp->receive) : NULL;

	if (!wqe)
		return fits ? ENOMEM : EINVAL;
	wqe->wr_id = wr->wr_id;
	wqe->count = wr->num_sge;
	if (wr->num_sge)
		memcpy(wqe->sge, wr->sg_list, wr->num_sge * sizeof(*wr->sg_list));
	return 0;
}

int keel_post_recv(struct keel_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct ring *ring = &private_of(qp)->receive;
	int err = 0;

	pthread_mutex_lock(&ring->lock);
	for (; wr; wr = wr->next) {
		err = add_receive(private_of(qp), wr);
		if (err) {
			*bad_wr = wr;
			break;
		}
	}
	publish(ring);
	pthread_mutex_unlock(&ring->lock);
	return err;
}

void keel_wr_start(struct keel_qp *public)
{
	struct private_qp *qp = private_of(public);

	pthread_mutex_lock(&qp->send.lock);
	qp->wqe = NULL;
	qp->err = 0;
}

void keel_wr_abort(struct keel_qp *qp)
{
	struct ring *ring = &private_of(qp)->send;

	ring->next = ring->buf->producer_index;
	pthread_mutex_unlock(&ring->lock);
}

static int ring_doorbell(const struct ibv_qp *qp)
{
	struct ib_uverbs_post_send_resp out;
	const struct {
		struct ib_uverbs_cmd_hdr header;
		uint64_t response;
		uint32_t qp_handle;
		uint32_t no_requests[3];
	} in = {
		.header		= { IB_USER_VERBS_CMD_POST_SEND, sizeof(in) / 4, sizeof(out) / 4 },
		.response	= (uintptr_t)&out,
		.qp_handle	= qp->handle,
	};

	return write(qp->context->cmd_fd, &in, sizeof(in)) < 0 ? errno : 0;
}

int keel_wr_complete(struct keel_qp *public)
{
	struct private_qp *qp = private_of(public);
	int err = qp->err;

	if (err) {
		keel_wr_abort(public);
		return err;
	}
	publish(&qp->send);
	pthread_mutex_unlock(&qp->send.lock);
	return ring_doorbell(&public->base);
}

/* The first error is the one that keel_wr_complete() reports. */
static void spoil(struct private_qp *qp, int err)
{
	qp->err = qp->err ?: err;
	qp->wqe = NULL;
}

static void begin(struct keel_qp *public, enum ib_uverbs_wr_opcode opcode, uint32_t rkey,
		  uint64_t remote_addr, __be32 imm_data)
{
	struct private_qp *qp = private_of(public);

	if (public->wr_flags & ~(IBV_SEND_SIGNALED | IBV_SEND_INLINE))
		spoil(qp, EOPNOTSUPP);
	qp->wqe = qp->err ? NULL : claim(&qp->send);
	if (!qp->wqe) {
		spoil(qp, ENOMEM);
		return;
	}
	*qp->wqe = (struct keel_ru_send_wqe){
		.wr_id		= public->wr_id,
		.remote_addr	= remote_addr,
		.rkey		= rkey,
		.imm_data	= imm_data,
		.jkey		= qp->jkey,
		.addr_index	= UINT32_MAX,	/* of no table */
		.opcode		= opcode,
		.send_flags	= public->wr_flags & IBV_SEND_SIGNALED,
	};
}

void keel_wr_send(struct keel_qp *qp)
{
	begin(qp, IB_UVERBS_WR_SEND, 0, 0, 0);
}

void keel_wr_send_imm(struct keel_qp *qp, __be32 imm_data)
{
	begin(qp, IB_UVERBS_WR_SEND_WITH_IMM, 0, 0, imm_data);
}

void keel_wr_rdma_write(struct keel_qp *qp, uint32_t rkey, uint64_t remote_addr)
{
	begin(qp, IB_UVERBS_WR_RDMA_WRITE, rkey, remote_addr, 0);
}

void keel_wr_rdma_write_imm(struct keel_qp *qp, uint32_t rkey, uint64_t remote_addr,
			    __be32 imm_data)
{
	begin(qp, IB_UVERBS_WR_RDMA_WRITE_WITH_IMM, rkey, remote_addr, imm_data);
}

void keel_wr_rdma_read(struct keel_qp *qp, uint32_t rkey, uint64_t remote_addr)
{
	begin(qp, IB_UVERBS_WR_RDMA_READ, rkey, remote_addr, 0);
}

/* For a setter, which has found the error @err or none. NULL if there is nothing to set. */
static struct keel_ru_send_wqe *current(struct keel_qp *public, int err)
{
	struct private_qp *qp = private_of(public);

	if (err || !qp->wqe)
		spoil(qp, err ?: EINVAL);
	return qp->wqe;
}

void keel_wr_set_ru_addr(struct keel_qp *qp, struct keel_ah_ex *ah, unsigned int index)
{
	struct keel_ru_send_wqe *wqe = current(qp, ah ? EOPNOTSUPP : 0);

	if (wqe)
		wqe->addr_index = index;
}

void keel_wr_set_job_key(struct keel_qp *qp, uint32_t jkey)
{
	struct keel_ru_send_wqe *wqe = current(qp, 0);

	if (wqe)
		wqe->jkey = jkey;
}

void keel_wr_set_sge_list(struct keel_qp *qp, size_t count, const struct ibv_sge *list)
{
	struct keel_ru_send_wqe *wqe =
		current(qp, count > private_of(qp)->cap.max_send_sge ? EINVAL : 0);

	if (!wqe)
		return;
	wqe->send_flags &= ~IBV_SEND_INLINE;
	wqe->count = count;
	if (count)
		memcpy(wqe->sge, list, count * sizeof(*list));
}

void keel_wr_set_sge(struct keel_qp *qp, uint32_t lkey, uint64_t addr, uint32_t length)
{
	keel_wr_set_sge_list(qp, 1, &(struct ibv_sge){ addr, length, lkey });
}

void keel_wr_set_inline_data(struct keel_qp *qp, const void *addr, size_t length)
{
	struct keel_ru_send_wqe *wqe =
		current(qp, length > private_of(qp)->cap.max_inline_data ? EINVAL : 0);

	if (!wqe)
		return;
	wqe->send_flags |= IBV_SEND_INLINE;
	wqe->count = length;
	if (length)
		memcpy(wqe->sge, addr, length);
}

uint32_t keel_wc_job_id(const struct ibv_wc *wc)
{
	return wc->vendor_err;
}

uint32_t keel_wc_src_id(const struct ibv_wc *wc)
{
	return wc->src_qp;
}

uint32_t keel_wc_read_job_id(struct ibv_cq_ex *cq)
{
	return ibv_wc_read_vendor_err(cq);
}

uint32_t keel_wc_read_src_id(struct ibv_cq_ex *cq)
{
	return ibv_wc_read_src_qp(cq);
}
