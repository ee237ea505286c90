/* SPDX-License-Identifier: MIT */
/*
 * libkeel: jobs, job keys and reliable unconnected (RU) QPs, beside the stock
 * libibverbs, which provides the context, PDs and CQs. See libkeel(7).
 *
 * A function that returns a pointer fails with NULL and errno. The others return 0
 * or a positive errno. The library allocates the structures that it returns, and
 * may make them longer. Those that a caller fills in grow by their comp_mask; one
 * that has none is fixed. A query that takes no size never writes more than it does now.
 */
#ifndef LIBKEEL_H
#define LIBKEEL_H

#include <infiniband/verbs.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Devices */

enum keel_device_flags {
	KEEL_DEVICE_RU			= 1 << 0,
	KEEL_DEVICE_MR_UNRESTRICTED	= 1 << 1,
	KEEL_DEVICE_MR_JOB_RESTRICTED	= 1 << 2,
};

/* All 0 for a device that has no jobs. */
struct keel_device_attr {
	uint32_t flags;
	uint32_t max_job_ids;
	uint32_t max_job_keys;
	uint32_t max_addr_entries;
};

#define KEEL_QPT_RU ((enum ibv_qp_type)11)

enum keel_qp_semantics_mask {
	KEEL_QP_SEMANTICS_MSG_ORDER	= 1 << 0,
	KEEL_QP_SEMANTICS_RAW		= 1 << 1,
	KEEL_QP_SEMANTICS_WAR		= 1 << 2,
	KEEL_QP_SEMANTICS_WAW		= 1 << 3,
	KEEL_QP_SEMANTICS_PDU		= 1 << 4,
	KEEL_QP_SEMANTICS_IMM		= 1 << 5,
	KEEL_QP_SEMANTICS_USAGE		= 1 << 6,
};

#define KEEL_QP_USAGE_IMM_DATA_RQ 1

struct keel_qp_semantics {
	uint32_t comp_mask;
	uint32_t msg_order;
	uint32_t max_rdma_raw_size;
	uint32_t max_rdma_war_size;
	uint32_t max_rdma_waw_size;
	uint32_t max_pdu;
	uint8_t imm_data_size;
	uint32_t usage_flags;
};

int keel_query_device(struct ibv_context *context, struct keel_device_attr *attr, size_t size);
int keel_query_qp_semantics(struct ibv_context *context, enum ibv_qp_type qp_type, uint32_t port,
			    uint8_t sgid_index, struct keel_qp_semantics *semantics, size_t size);

/* Jobs */

struct keel_job {
	struct ibv_context *context;
	void *user_context;
	uint32_t handle;
};

#define KEEL_JOB_MASK_SECRET 1

struct keel_job_attr {
	uint32_t comp_mask;
	uint32_t id;
	uint32_t max_addr_entries;
	uint32_t port_num;
	uint8_t sgid_index;
	uint8_t secret[16];
};

struct keel_ah_attr_ex {
	struct ibv_ah_attr ah_attr;
	uint32_t remote_qpn;
};

struct keel_job *keel_alloc_job(struct ibv_context *context, const struct keel_job_attr *attr,
				void *user_context);
int keel_dealloc_job(struct keel_job *job);
int keel_query_job(struct keel_job *job, struct keel_job_attr *attr);
int keel_revoke_job(struct keel_job *job);

int keel_export_job(struct keel_job *job, int *fd);
int keel_export_job_detached(struct keel_job *job, int *fd);
int keel_export_job_heritable(struct keel_job *job, int *fd);
int keel_import_job(struct ibv_context *context, int fd, struct keel_job **job);
int keel_inherit_job(struct ibv_context *context, int fd, struct keel_job **job);

int keel_insert_addr(struct keel_job *job, const struct keel_ah_attr_ex *attr, unsigned int index);
int keel_insert_addrs(struct keel_job *job, const struct keel_ah_attr_ex *attrs,
		      unsigned int index, unsigned int count, unsigned int *inserted);
int keel_remove_addr(struct keel_job *job, unsigned int index);
int keel_query_addr(struct keel_job *job, unsigned int index, struct keel_ah_attr_ex *attr);

/* Job keys, and the memory of a job */

struct keel_job_key {
	struct ibv_pd *pd;
	uint32_t handle;
	uint32_t jkey;
};

struct keel_job_key *keel_create_jkey(struct ibv_pd *pd, struct keel_job *job);
int keel_destroy_jkey(struct keel_job_key *key);

struct keel_mr {
	struct ibv_pd *pd;
	void *addr;
	size_t length;
	uint32_t handle;
	uint32_t lkey;
	uint32_t rkey;
};

#define KEEL_MR_MASK_IOVA 1

struct keel_mr_init_attr {
	uint32_t comp_mask;
	unsigned int access;		/* enum ibv_access_flags */
	void *addr;
	size_t length;
	struct keel_job_key *job_key;
	uint64_t iova;
};

struct keel_mr *keel_reg_mr(struct ibv_pd *pd, const struct keel_mr_init_attr *attr);
int keel_dereg_mr(struct keel_mr *mr);

/* QPs */

struct keel_qp {
	struct ibv_qp base;		/* to read, and to know events by; not for libibverbs */
	uint64_t wr_id;			/* these two are for the next request */
	unsigned int wr_flags;
};

#define KEEL_QP_MASK_SOURCE_QPN 1

struct keel_qp_init_attr {
	uint32_t comp_mask;
	void *qp_context;
	struct ibv_pd *pd;
	struct ibv_cq *send_cq;
	struct ibv_cq *recv_cq;
	struct ibv_qp_cap cap;
	int sq_sig_all;
	struct keel_job_key *job_key;
	uint32_t src_id;
	uint32_t source_qpn;
	const struct ibv_qp_attr *qp_attr;		/* may be NULL */
	int qp_attr_mask;
	const struct keel_qp_semantics *qp_semantics;	/* may be NULL */
};

struct keel_qp *keel_create_qp(struct ibv_context *context, struct keel_qp_init_attr *attr);
int keel_modify_qp(struct keel_qp *qp, const struct ibv_qp_attr *attr, int mask);
int keel_query_qp(struct keel_qp *qp, struct ibv_qp_attr *attr);
int keel_destroy_qp(struct keel_qp *qp);

/* Work requests, built as for ibv_wr_post(3) */

int keel_post_recv(struct keel_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);

void keel_wr_start(struct keel_qp *qp);
int keel_wr_complete(struct keel_qp *qp);
void keel_wr_abort(struct keel_qp *qp);

void keel_wr_send(struct keel_qp *qp);
void keel_wr_send_imm(struct keel_qp *qp, __be32 imm_data);
void keel_wr_rdma_write(struct keel_qp *qp, uint32_t rkey, uint64_t remote_addr);
void keel_wr_rdma_write_imm(struct keel_qp *qp, uint32_t rkey, uint64_t remote_addr,
			    __be32 imm_data);
void keel_wr_rdma_read(struct keel_qp *qp, uint32_t rkey, uint64_t remote_addr);

/* The proposal can also name a peer by an address handle. Keel has none, so ah must be NULL. */
struct keel_ah_ex;
void keel_wr_set_ru_addr(struct keel_qp *qp, struct keel_ah_ex *ah, unsigned int index);
void keel_wr_set_job_key(struct keel_qp *qp, uint32_t jkey);
void keel_wr_set_sge(struct keel_qp *qp, uint32_t lkey, uint64_t addr, uint32_t length);
void keel_wr_set_sge_list(struct keel_qp *qp, size_t count, const struct ibv_sge *list);
void keel_wr_set_inline_data(struct keel_qp *qp, const void *addr, size_t length);

/* Completions of an RU QP. The source is that of a receive. */

#define KEEL_WC_EX_WITH_JOB_ID	0
#define KEEL_WC_EX_WITH_SRC_ID	IBV_WC_EX_WITH_SRC_QP

uint32_t keel_wc_job_id(const struct ibv_wc *wc);
uint32_t keel_wc_src_id(const struct ibv_wc *wc);
uint32_t keel_wc_read_job_id(struct ibv_cq_ex *cq);
uint32_t keel_wc_read_src_id(struct ibv_cq_ex *cq);

#ifdef __cplusplus
}
#endif

#endif
