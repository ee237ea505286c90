// SPDX-License-Identifier: MIT
/* An RU QP's life. The stock librxe knows no such type, so its rings are mapped here. */

#include <sys/mman.h>

#include "qp.h"

#define QP_ATTR(name) UVERBS_ATTR_CREATE_QP_##name

/* The kernel refuses a mask that names any other attribute. */
static struct ib_uverbs_modify_qp encode_attr(const struct ibv_qp_attr *attr, int mask)
{
	return (struct ib_uverbs_modify_qp){
		.attr_mask	 = mask,
		.qp_state	 = mask & IBV_QP_STATE ? attr->qp_state : 0,
		.qp_access_flags = mask & IBV_QP_ACCESS_FLAGS ? attr->qp_access_flags : 0,
		.pkey_index	 = mask & IBV_QP_PKEY_INDEX ? attr->pkey_index : 0,
		.port_num	 = mask & IBV_QP_PORT ? attr->port_num : 0,
		.path_mtu	 = mask & IBV_QP_PATH_MTU ? attr->path_mtu : 0,
	};
}

static struct keel_uverbs_qp_semantics encode_semantics(const struct keel_qp_semantics *in)
{
	return (struct keel_uverbs_qp_semantics){
		in->comp_mask, in->msg_order, in->max_rdma_raw_size, in->max_rdma_war_size,
		in->max_rdma_waw_size, in->max_pdu, in->usage_flags, in->imm_data_size, {},
	};
}

static int create(struct private_qp *qp, const struct keel_qp_init_attr *attr,
		  struct rxe_create_qp_resp *rings)
{
	struct method method = { .object = UVERBS_OBJECT_QP, .id = UVERBS_METHOD_QP_CREATE };
	const __u64 *handle = add_object(&method, QP_ATTR(HANDLE), 0);
	struct keel_uverbs_qp_semantics semantics;
	struct ib_uverbs_ex_modify_qp first = {};
	struct ibv_qp *base = &qp->qp.base;
	int err;

	add_object(&method, QP_ATTR(PD_HANDLE), attr->pd->handle);
	add_object(&method, QP_ATTR(SEND_CQ_HANDLE), attr->send_cq->handle);
	add_object(&method, QP_ATTR(RECV_CQ_HANDLE), attr->recv_cq->handle);
	add_object(&method, KEEL_QP_ATTR_JOB_KEY, attr->job_key->handle);
	add_u64(&method, QP_ATTR(TYPE), KEEL_UVERBS_QPT_RU);
	add_u64(&method, QP_ATTR(USER_HANDLE), (uintptr_t)base);
	add_u32(&method, QP_ATTR(FLAGS), attr->sq_sig_all ? IB_UVERBS_QP_CREATE_SQ_SIG_ALL : 0);
	add_u32(&method, KEEL_QP_ATTR_SRC_ID, attr->src_id);
	add_input(&method, QP_ATTR(CAP), &attr->cap, sizeof(attr->cap));
	if (attr->comp_mask & KEEL_QP_MASK_SOURCE_QPN)
		add_u32(&method, QP_ATTR(SOURCE_QPN), attr->source_qpn);
	if (attr->qp_attr) {
		first.base = encode_attr(attr->qp_attr, attr->qp_attr_mask);
		add_input(&method, KEEL_QP_ATTR_ATTR, &first, sizeof(first));
	}
	if (attr->qp_semantics) {
		semantics = encode_semantics(attr->qp_semantics);
		add_input(&method, KEEL_QP_ATTR_SEMANTICS, &semantics, sizeof(semantics));
	}
	add_output(&method, QP_ATTR(RESP_CAP), &qp->cap, sizeof(qp->cap));
	add_output(&method, QP_ATTR(RESP_QP_NUM), &base->qp_num, sizeof(base->qp_num));
	add_output(&method, UVERBS_ATTR_UHW_OUT, rings, sizeof(*rings));

	err = keel__call(base->context, &method);
	base->handle = *handle;
	return err;
}

static int map_ring(struct ring *ring, int fd, const struct mminfo *where)
{
	void *buf = mmap(NULL, where->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, where->offset);

	if (buf == MAP_FAILED)
		return errno;
	*ring = (struct ring){ PTHREAD_MUTEX_INITIALIZER, buf, where->size, 0 };
	return 0;
}

struct keel_qp *keel_create_qp(struct ibv_context *context, struct keel_qp_init_attr *attr)
{
	struct rxe_create_qp_resp rings;
	struct private_qp *qp;
	int err;

	if (attr->comp_mask & ~KEEL_QP_MASK_SOURCE_QPN)
		return discard(NULL, EOPNOTSUPP);
	if (!attr->pd || !attr->send_cq || !attr->recv_cq || !attr->job_key ||
	    attr->pd->context != context || attr->send_cq->context != context ||
	    attr->recv_cq->context != context || attr->job_key->pd->context != context)
		return discard(NULL, EINVAL);
	qp = calloc(1, sizeof(*qp));
	if (!qp)
		return NULL;
	qp->jkey = attr->job_key->jkey;
	qp->qp.base = (struct ibv_qp){
		.context	= context,
		.qp_context	= attr->qp_context,
		.pd		= attr->pd,
		.send_cq	= attr->send_cq,
		.recv_cq	= attr->recv_cq,
		.state		= IBV_QPS_RTS,
		.qp_type	= KEEL_QPT_RU,
		.mutex		= PTHREAD_MUTEX_INITIALIZER,
		.cond		= PTHREAD_COND_INITIALIZER,
	};

	err = create(qp, attr, &rings);
	if (err)
		return discard(qp, err);
	err = map_ring(&qp->send, context->cmd_fd, &rings.sq_mi) ?:
	      map_ring(&qp->receive, context->cmd_fd, &rings.rq_mi);
	if (err) {
		keel_destroy_qp(&qp->qp);
		return discard(NULL, err);
	}
	attr->cap = qp->cap;
	return &qp->qp;
}

int keel_modify_qp(struct keel_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	struct ib_uverbs_modify_qp in = encode_attr(attr, mask);
	int err;

	in.qp_handle = qp->base.handle;
	err = keel__command(qp->base.context, IB_USER_VERBS_CMD_MODIFY_QP, &in, sizeof(in), NULL,
			    0);
	if (!err && (mask & IBV_QP_STATE))
		qp->base.state = attr->qp_state;
	return err;
}

int keel_query_qp(struct keel_qp *qp, struct ibv_qp_attr *attr)
{
	const struct ib_uverbs_query_qp in = { .qp_handle = qp->base.handle };
	struct ib_uverbs_query_qp_resp out;
	int err = keel__command(qp->base.context, IB_USER_VERBS_CMD_QUERY_QP, &in, sizeof(in), &out,
				sizeof(out));

	if (!err)
		*attr = (struct ibv_qp_attr){
			.qp_state	 = out.qp_state,
			.cur_qp_state	 = out.cur_qp_state,
			.path_mtu	 = out.path_mtu,
			.qp_access_flags = out.qp_access_flags,
			.port_num	 = out.port_num,
			.cap		 = private_of(qp)->cap,
		};
	return err;
}

/* An event that has been read names this memory until it is acknowledged. */
static void await_events(struct ibv_qp *base, uint32_t count)
{
	pthread_mutex_lock(&base->mutex);
	while (base->events_completed < count)
		pthread_cond_wait(&base->cond, &base->mutex);
	pthread_mutex_unlock(&base->mutex);
}

static void unmap_ring(struct ring *ring)
{
	if (ring->buf)
		munmap(ring->buf, ring->size);
}

int keel_destroy_qp(struct keel_qp *qp)
{
	const struct ib_uverbs_destroy_qp in = { .qp_handle = qp->base.handle };
	struct ib_uverbs_destroy_qp_resp out = {};
	int err = keel__command(qp->base.context, IB_USER_VERBS_CMD_DESTROY_QP, &in, sizeof(in),
				&out, sizeof(out));

	/* When the device has gone, so has the kernel's object. */
	if (err && err != EIO)
		return err;
	await_events(&qp->base, out.events_reported);
	unmap_ring(&private_of(qp)->send);
	unmap_ring(&private_of(qp)->receive);
	free(qp);
	return 0;
}
