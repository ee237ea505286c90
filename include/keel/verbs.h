/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The objects of the verbs, and the calls by which a kernel client makes and changes them.
 * The core checks them, and a provider extends them. <keel/wr.h> has posting and polling,
 * and Documentation/kernel-verbs.md has examples.
 *
 * These calls may sleep, unless their description says otherwise. One that returns a
 * pointer fails with ERR_PTR().
 */
#ifndef _KEEL_VERBS_H
#define _KEEL_VERBS_H

#include <linux/dma-direction.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>
#include <keel/addr.h>
#include <keel/device.h>
#include <keel/gate.h>
#include <keel/job.h>
#include <keel/refusal.h>

struct dma_buf;
struct keel_counter_set;
struct keel_cq;
struct keel_object;
struct keel_odp;
struct keel_qp_ops;
struct keel_wc;
struct scatterlist;

/* Providers call these with spinlocks held, so they must call no verb. Queue work for that. */
struct keel_callbacks {
	void (*event)(struct keel_object *obj, enum keel_event event);
	void (*completion)(struct keel_cq *cq);
	void *data;
};

/**
 * struct keel_object - the first member of every object
 * @dev: the device
 * @ctx: the context that it was made in
 * @pd: its protection domain, for the types that have one
 * @type: what it is
 * @id: unique for its device and type; the number of a QP
 * @gate: commands, dumps and packets that are working on it; destroy waits for them
 * @users: objects that depend on it, which make destroy fail; -1 once that is too late
 * @lock: serialises the verbs that modify it
 * @owner: who made it
 * @callbacks: where its events go
 * @destroy: undoes what its type's create function did
 * @cgroup: the rdma cgroup that it is charged to
 * @rcu: the memory outlives a grace period, for lookups that take no lock
 */
struct keel_object {
	struct keel_device *dev;
	struct keel_context *ctx;
	struct keel_pd *pd;
	enum keel_object_type type;
	u32 id;
	struct keel_gate gate;
	atomic_t users;
	struct mutex lock;	/* see above */
	struct keel_owner owner;
	struct keel_callbacks callbacks;
	void (*destroy)(struct keel_object *obj);
	struct rdma_cgroup *cgroup;
	struct rcu_head rcu;
};

/* Whether it belongs to a kernel client, and not to a process. */
static inline bool keel_object_is_kernel(const struct keel_object *obj)
{
	return !obj->owner.pid;
}

int keel_destroy(struct keel_object *obj);

/* Contexts and protection domains */

struct keel_context {
	struct keel_object obj;
	const char *kernel_name;	/* NULL for a process */
	bool holds_device;		/* it is inside the device's kernel_users */
	struct net *net;		/* whose addresses it may use; NULL for all */
	struct keel_payer payer;	/* of all that is made in it */
	struct mutex shared_lock;	/* shared; nests inside mmap_lock */
	struct xarray shared;		/* memory that the process may map */
	u32 next_shared;
};

/**
 * struct keel_pd - a protection domain
 * @obj: the object
 * @local_dma_lkey: opens any address from keel_dma_map_single() or keel_dma_map_sg() to the
 *	requests of this PD's QPs. It is never valid as an rkey. It is 0 in the PD of a
 *	process, and on a device without attr.kernel_verbs.
 */
struct keel_pd {
	struct keel_object obj;
	u32 local_dma_lkey;
};

struct keel_context *keel_context_create(struct keel_device *dev, const char *kernel_name);
struct keel_pd *keel_pd_create(struct keel_context *ctx);

static inline int keel_context_destroy(struct keel_context *ctx)
{
	return keel_destroy(&ctx->obj);
}

static inline int keel_pd_destroy(struct keel_pd *pd)
{
	return keel_destroy(&pd->obj);
}

/* Jobs */

struct keel_job_attr {
	u32 id;
	u32 max_addresses;
	u32 sgid_index;
	bool has_secret;		/* its packets are to be authenticated */
	u8 secret[KEEL_JOB_SECRET_SIZE];
};

/* An entry of a job's table. It never changes, and is freed after a grace period. */
struct keel_job_address {
	struct keel_destination dest;	/* the job holds the source GID */
	u32 qpn;
	kuid_t uid;
	u8 dmac[ETH_ALEN] __aligned(2);
	u8 kind;			/* enum keel_path_kind */
	struct rcu_head rcu;
};

/* A job belongs to no context. It lives while a handle or a descriptor refers to it. */
struct keel_job {
	struct keel_device *dev;
	struct keel_job_attr attr;
	u32 serial;			/* tells it from revoked jobs of the same id */
	u64 net_cookie;			/* the namespace whose addresses it uses */
	struct keel_owner owner;
	struct kref ref;
	struct rcu_head rcu;
	atomic_t handles;
	atomic_t keys;
	atomic64_t drops;		/* packets for it that the provider refused */

	struct mutex lock;		/* changes to the rest */
	bool revoked;
	struct xarray addresses;	/* by index */
	u32 address_count;
	DECLARE_BITMAP(gids, KEEL_MAX_GIDS);	/* those that it holds */
};

struct keel_job_handle {
	struct keel_object obj;
	struct keel_job *job;
};

/* Lets the QPs and regions of obj.pd act in a job. */
struct keel_jkey {
	struct keel_object obj;
	struct keel_job_handle *handle;	/* counted as a user */
	struct keel_job *job;
	u32 value;			/* the provider's choice, and not 0 */
};

/* Memory */

/*
 * Pages that stay put. The first byte is at offset_in_page(address) of the first.
 * A part of a dma-buf has no pages, and its address is the offset into that.
 * Nor has on-demand memory: <keel/odp.h> finds those that are present.
 */
struct keel_umem {
	unsigned long address;
	size_t length;
	bool writable;
	struct mm_struct *mm;		/* only for the pages of a process */
	struct dma_buf *dmabuf;
	struct keel_odp *odp;
	refcount_t holders;
	size_t page_count;
	struct page *pages[] __counted_by(page_count);
};

struct keel_umem *keel_umem_hold(struct keel_umem *umem);
void keel_umem_release(struct keel_umem *umem);

struct keel_mr_attr {
	struct keel_umem *umem;
	u64 iova;			/* the address by which requests name the first byte */
	u32 access;			/* IB_UVERBS_ACCESS_* */
	struct keel_jkey *jkey;		/* if set, only the QPs of its job reach the region */
};

enum keel_mr_kind {
	KEEL_MR_USER,			/* memory of a process, pinned or on demand */
	KEEL_MR_DMABUF,			/* another device's, such as a GPU's; with attr.dmabuf */
	KEEL_MR_BUFFER,			/* a kernel buffer that stays registered, for local use */
	KEEL_MR_FAST,			/* gets its memory from a KEEL_WR_REG_MR request */
};

/* What keel_mr_map_sg() has prepared for the next KEEL_WR_REG_MR of a fast region. */
struct keel_page_list {
	u32 capacity;
	u32 count;
	u32 page_shift;
	u32 offset;			/* of the first byte in the first page */
	u64 addresses[] __counted_by(capacity);
};

/**
 * struct keel_mr - a memory region
 * @obj: the object
 * @kind: where its memory comes from
 * @lkey: names it in local requests
 * @rkey: names it in a peer's requests
 * @iova: the address by which requests name the first byte
 * @length: its size in bytes
 * @attr: the memory and access rights of any kind but a fast region
 * @pages: the memory of a fast region
 *
 * keel_mr_map_sg() sets @iova and @length of a fast region. Its owner may change them, and the
 * low byte of the keys, until it posts the KEEL_WR_REG_MR.
 */
struct keel_mr {
	struct keel_object obj;
	enum keel_mr_kind kind;
	u32 lkey;
	u32 rkey;
	u64 iova;
	u64 length;
	struct keel_mr_attr attr;
	struct keel_page_list *pages;
};

/* NULL unless its pages come on demand. Under obj.lock, unless the caller is its provider. */
static inline struct keel_odp *keel_mr_odp(const struct keel_mr *mr)
{
	return mr->attr.umem ? mr->attr.umem->odp : NULL;
}

struct keel_mr *keel_mr_create_buffer(struct keel_pd *pd, void *buffer, size_t size);
struct keel_mr *keel_mr_create_fast(struct keel_pd *pd, u32 max_pages);
int keel_mr_map_sg(struct keel_mr *mr, struct scatterlist *sg, int nents, unsigned int *offset,
		   unsigned int page_size);
u32 keel_mr_next_key(struct keel_mr *mr);

static inline int keel_mr_destroy(struct keel_mr *mr)
{
	return keel_destroy(&mr->obj);
}

/* Addresses of kernel memory, for the local DMA key and for keel_mr_map_sg(). None sleeps. */
int keel_dma_map_single(struct keel_device *dev, void *buffer, size_t size,
			enum dma_data_direction direction, u64 *address);
void keel_dma_unmap_single(struct keel_device *dev, u64 address, size_t size,
			   enum dma_data_direction direction);
int keel_dma_map_sg(struct keel_device *dev, struct scatterlist *sg, int nents,
		    enum dma_data_direction direction);
void keel_dma_unmap_sg(struct keel_device *dev, struct scatterlist *sg, int nents,
		       enum dma_data_direction direction);
void keel_dma_sync_for_cpu(struct keel_device *dev, u64 address, size_t size,
			   enum dma_data_direction direction);
void keel_dma_sync_for_device(struct keel_device *dev, u64 address, size_t size,
			      enum dma_data_direction direction);

enum keel_mw_type {
	KEEL_MW_TYPE_1 = 1,
	KEEL_MW_TYPE_2 = 2,
};

struct keel_mw {
	struct keel_object obj;
	enum keel_mw_type type;
	u32 rkey;			/* until the first bind */
};

/* Completion queues */

/**
 * enum keel_poll_context - who polls a kernel client's CQ and calls its done handlers
 * @KEEL_POLL_DIRECT: the client does, with keel_cq_process() or keel_cq_poll()
 * @KEEL_POLL_SOFTIRQ: the core does, from a softirq; handlers must not sleep
 * @KEEL_POLL_WORKQUEUE: the core does, from a workqueue that runs under memory reclaim too;
 *	handlers may sleep
 */
enum keel_poll_context {
	KEEL_POLL_DIRECT,
	KEEL_POLL_SOFTIRQ,
	KEEL_POLL_WORKQUEUE,
};

/**
 * struct keel_cq_config - what a kernel client asks of a new CQ
 * @entries: how many completions it holds; one more is an overrun, which fails the QP
 * @vector: the completion vector, below attr.vector_count of the device
 * @poll_context: who polls it
 * @context: for the client, which finds it again in cq->context
 * @done: optional: the done handler of every request. Requests then need no cqe, and have any
 *	wr_id but 0, which means that there is nobody to tell.
 * @notify: optional, and only for KEEL_POLL_DIRECT: the call that keel_cq_arm() asks for
 * @event: optional: hears of an overrun
 *
 * The last two run with the provider's spinlocks held, and must call no verb.
 */
struct keel_cq_config {
	u32 entries;
	u32 vector;
	enum keel_poll_context poll_context;
	void *context;
	void (*done)(struct keel_cq *cq, const struct keel_wc *wc);
	void (*notify)(struct keel_cq *cq);
	void (*event)(struct keel_object *obj, enum keel_event event);
};

struct keel_cq {
	struct keel_object obj;
	u32 entries;			/* the provider may round it up */
	u32 vector;
	u32 flags;			/* of attr.cq_flags; only a process's has any */

	/* Only the CQ of a kernel client uses the rest. */
	void *context;
	void (*done)(struct keel_cq *cq, const struct keel_wc *wc);
	enum keel_poll_context poll_context;
	atomic_t batch;			/* counts up, and is odd while done handlers run */
	struct work_struct work;	/* polls, unless the client does */
};

struct keel_cq *keel_cq_create(struct keel_context *ctx, const struct keel_cq_config *config);
void keel_cq_arm(struct keel_cq *cq, bool solicited_only);

static inline int keel_cq_destroy(struct keel_cq *cq)
{
	return keel_destroy(&cq->obj);
}

/* Shared receive queues */

struct keel_srq_attr {
	u32 max_wr;			/* the provider may round these two up */
	u32 max_sge;
	u32 limit;			/* an event comes, once, when fewer are posted */
};

enum keel_srq_attr_mask {
	KEEL_SRQ_MAX_WR	= BIT(0),
	KEEL_SRQ_LIMIT	= BIT(1),
};

struct keel_srq {
	struct keel_object obj;
	struct keel_srq_attr attr;	/* the provider clears the limit when it fires */
	struct xarray qps;		/* the numbers of those that receive from it */
};

struct keel_srq *keel_srq_create(struct keel_pd *pd, const struct keel_srq_attr *attr,
				 const struct keel_callbacks *callbacks);
int keel_srq_modify(struct keel_srq *srq, const struct keel_srq_attr *attr, u32 mask);

static inline int keel_srq_destroy(struct keel_srq *srq)
{
	return keel_destroy(&srq->obj);
}

/* Address handles */

struct keel_ah {
	struct keel_object obj;
	struct keel_path path;
};

struct keel_ah *keel_ah_create(struct keel_pd *pd, const struct keel_destination *dest);

static inline int keel_ah_destroy(struct keel_ah *ah)
{
	return keel_destroy(&ah->obj);
}

/* Queue pairs */

#define KEEL_GSI_QPN		1
#define KEEL_MULTICAST_QPN	0xffffff
#define KEEL_CONTROLLED_QKEY	BIT(31)
#define KEEL_GRH_SIZE		40	/* precedes each datagram in its receive buffer */

enum keel_qp_type {
	KEEL_QP_GSI	= 1,
	KEEL_QP_RC	= IB_UVERBS_QPT_RC,
	KEEL_QP_UC	= IB_UVERBS_QPT_UC,
	KEEL_QP_UD	= IB_UVERBS_QPT_UD,
	KEEL_QP_RU	= KEEL_UVERBS_QPT_RU,
	KEEL_QP_TYPES
};

enum keel_qp_state {
	KEEL_QP_RESET	= 0,
	KEEL_QP_INIT	= 1,
	KEEL_QP_RTR	= 2,
	KEEL_QP_RTS	= 3,
	KEEL_QP_SQD	= 4,
	KEEL_QP_SQE	= 5,
	KEEL_QP_ERROR	= 6,
};

enum keel_qp_attr_mask {
	KEEL_QP_STATE		= BIT(0),
	KEEL_QP_CURRENT_STATE	= BIT(1),
	KEEL_QP_NOTIFY_DRAINED	= BIT(2),
	KEEL_QP_ACCESS		= BIT(3),
	KEEL_QP_PKEY_INDEX	= BIT(4),
	KEEL_QP_PORT		= BIT(5),
	KEEL_QP_QKEY		= BIT(6),
	KEEL_QP_PATH		= BIT(7),
	KEEL_QP_MTU		= BIT(8),
	KEEL_QP_TIMEOUT		= BIT(9),
	KEEL_QP_RETRY_CNT	= BIT(10),
	KEEL_QP_RNR_RETRY	= BIT(11),
	KEEL_QP_RQ_PSN		= BIT(12),
	KEEL_QP_MAX_RD_ATOMIC	= BIT(13),
	KEEL_QP_ALT_PATH	= BIT(14),
	KEEL_QP_MIN_RNR_TIMER	= BIT(15),
	KEEL_QP_SQ_PSN		= BIT(16),
	KEEL_QP_MAX_DEST_RD_ATOMIC = BIT(17),
	KEEL_QP_MIGRATION_STATE	= BIT(18),
	KEEL_QP_DEST_QPN	= BIT(20),
};

/* Each number is a u32 so that one table can check and copy them all. */
struct keel_qp_attr {
	u32 state;			/* enum keel_qp_state */
	u32 current_state;		/* the state that the caller believes it is in */
	u32 notify_drained;
	u32 access;			/* IB_UVERBS_ACCESS_REMOTE_* and _FLUSH_* */
	u32 pkey_index;
	u32 port;
	u32 qkey;
	u32 mtu;			/* enum keel_mtu */
	u32 timeout;			/* 4.096 us << timeout; 0 waits for ever */
	u32 retry_cnt;
	u32 rnr_retry;			/* 7 retries for ever */
	u32 min_rnr_timer;
	u32 rq_psn;
	u32 sq_psn;
	u32 max_rd_atomic;
	u32 max_dest_rd_atomic;
	u32 migration_state;
	u32 dest_qpn;
	struct keel_path path;		/* callers fill in path.dest alone */
	bool draining;			/* set by keel_qp_query() */
};

/* An RU QP is born in RTS, and has a number within its job that is not obj.id. */
struct keel_ru_config {
	struct keel_jkey *jkey;
	bool has_qpn;			/* else the provider sets qpn */
	u32 qpn;
	u32 source_id;
	u32 access;			/* these two are its first attributes */
	u32 mtu;			/* 0 for what the link allows */
};

struct keel_qp_config {
	enum keel_qp_type type;
	struct keel_cq *send_cq;
	struct keel_cq *recv_cq;
	struct keel_srq *srq;
	struct ib_uverbs_qp_cap cap;	/* the provider may round these up */
	bool signal_all;
	struct keel_ru_config ru;
};

struct keel_qp {
	struct keel_object obj;
	const struct keel_qp_ops *ops;	/* the provider's, for its type */
	struct keel_qp_config config;
	struct keel_qp_attr attr;	/* written by the provider, which may also fail the QP */
	struct list_head groups;	/* multicast; under obj.lock */
	struct keel_counter_set __rcu *counter_set;	/* that it is bound to, or NULL */
	bool posted_in_error;		/* tells keel_qp_drain() to wait once more */
};

static inline bool keel_qp_is_datagram(const struct keel_qp *qp)
{
	return qp->config.type == KEEL_QP_UD || qp->config.type == KEEL_QP_GSI;
}

struct keel_qp *keel_qp_create(struct keel_pd *pd, const struct keel_qp_config *config,
			       const struct keel_callbacks *callbacks);
int keel_qp_modify(struct keel_qp *qp, const struct keel_qp_attr *attr, u32 mask);
void keel_qp_query(struct keel_qp *qp, struct keel_qp_attr *attr);
void keel_qp_drain(struct keel_qp *qp);
const char *keel_qp_state_name(enum keel_qp_state state);

/**
 * keel_qp_destroy() - destroy a QP, and forget its requests
 * @qp: the QP
 *
 * Completions of @qp that have not been polled are removed from its CQs, and a done handler
 * that is running is waited for. So this must not be called from a done handler of those CQs.
 * To have the handlers run for all requests, call keel_qp_drain() first.
 *
 * Return: 0, or -EBUSY while another object uses the QP.
 */
static inline int keel_qp_destroy(struct keel_qp *qp)
{
	return keel_destroy(&qp->obj);
}

#endif
