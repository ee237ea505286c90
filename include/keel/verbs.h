/* SPDX-License-Identifier: GPL-2.0 */
/* The objects of the verbs. The core makes and checks them, and a provider extends them. */
#ifndef _KEEL_VERBS_H
#define _KEEL_VERBS_H

#include <linux/mutex.h>
#include <keel/addr.h>
#include <keel/device.h>
#include <keel/gate.h>
#include <keel/job.h>
#include <keel/refusal.h>

struct keel_object;

/* Providers call these with spinlocks held: queue work, and call no verb. */
struct keel_callbacks {
	void (*event)(struct keel_object *obj, enum keel_event event);
	void (*completion)(struct keel_object *cq);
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

/* Contexts and protection domains */

struct keel_context {
	struct keel_object obj;
	const char *kernel_name;	/* NULL for a process */
	struct net *net;		/* whose addresses it may use; NULL for all */
	struct keel_payer payer;	/* of all that is made in it */
	struct mutex shared_lock;	/* shared; nests inside mmap_lock */
	struct xarray shared;		/* memory that the process may map */
	u32 next_shared;
};

struct keel_pd {
	struct keel_object obj;
};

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

/* Pages that stay put. The first byte is at offset_in_page(address) of the first. */
struct keel_umem {
	unsigned long address;
	size_t length;
	bool writable;
	struct mm_struct *mm;		/* NULL for kernel memory */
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

struct keel_mr {
	struct keel_object obj;
	struct keel_mr_attr attr;
	u32 lkey;
	u32 rkey;
};

enum keel_mw_type {
	KEEL_MW_TYPE_1 = 1,
	KEEL_MW_TYPE_2 = 2,
};

struct keel_mw {
	struct keel_object obj;
	enum keel_mw_type type;
	u32 rkey;			/* until the first bind */
};

/*
 * Completion queues. A completion is a struct ib_uverbs_wc. Ethernet has no
 * LIDs, so in the receives of QP 1 its slid is the index of the GID they came to.
 */

enum keel_wc_status {
	KEEL_WC_SUCCESS			= 0,
	KEEL_WC_LOCAL_LENGTH		= 1,
	KEEL_WC_LOCAL_OPERATION		= 2,
	KEEL_WC_LOCAL_PROTECTION	= 4,
	KEEL_WC_FLUSHED			= 5,
	KEEL_WC_BIND_FAILED		= 6,
	KEEL_WC_BAD_RESPONSE		= 7,
	KEEL_WC_LOCAL_ACCESS		= 8,
	KEEL_WC_REMOTE_INVALID		= 9,
	KEEL_WC_REMOTE_ACCESS		= 10,
	KEEL_WC_REMOTE_OPERATION	= 11,
	KEEL_WC_RETRIES_EXCEEDED	= 12,
	KEEL_WC_RNR_RETRIES_EXCEEDED	= 13,
};

/* These continue enum ib_uverbs_wc_opcode. */
enum keel_wc_opcode {
	KEEL_WC_RECV		= 128,
	KEEL_WC_RECV_WRITE_IMM	= 129,
};

enum keel_wc_flags {
	KEEL_WC_GRH		= BIT(0),
	KEEL_WC_WITH_IMM	= BIT(1),
	KEEL_WC_WITH_INV	= BIT(3),
};

/* A datagram's sl says which IP header its buffer starts with. */
#define KEEL_WC_SL_IPV6		1
#define KEEL_WC_SL_IPV4		2

struct keel_cq {
	struct keel_object obj;
	u32 entries;			/* the provider may round it up */
	u32 vector;
};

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

/* Address handles */

struct keel_ah {
	struct keel_object obj;
	struct keel_path path;
};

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
	KEEL_QP_RETRIES		= BIT(10),
	KEEL_QP_RNR_RETRIES	= BIT(11),
	KEEL_QP_RQ_PSN		= BIT(12),
	KEEL_QP_MAX_READS	= BIT(13),
	KEEL_QP_ALT_PATH	= BIT(14),
	KEEL_QP_RNR_TIMER	= BIT(15),
	KEEL_QP_SQ_PSN		= BIT(16),
	KEEL_QP_MAX_PEER_READS	= BIT(17),
	KEEL_QP_MIGRATION_STATE	= BIT(18),
	KEEL_QP_PEER_QPN	= BIT(20),
};

/* Each number is a u32 so that one table can check and copy them all. */
struct keel_qp_attr {
	u32 state;			/* enum keel_qp_state */
	u32 current_state;		/* the state that the caller believes it is in */
	u32 notify_drained;
	u32 access;			/* IB_UVERBS_ACCESS_REMOTE_* */
	u32 pkey_index;
	u32 port;
	u32 qkey;
	u32 mtu;			/* enum keel_mtu */
	u32 timeout;			/* 4.096 us << timeout; 0 waits for ever */
	u32 retries;
	u32 rnr_retries;		/* 7 retries for ever */
	u32 rnr_timer;
	u32 rq_psn;
	u32 sq_psn;
	u32 max_reads;
	u32 max_peer_reads;
	u32 migration_state;
	u32 peer_qpn;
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
	struct keel_qp_config config;
	struct keel_qp_attr attr;	/* written by the provider, which may also fail the QP */
	struct list_head groups;	/* multicast; under obj.lock */
};

static inline bool keel_qp_is_datagram(const struct keel_qp *qp)
{
	return qp->config.type == KEEL_QP_UD || qp->config.type == KEEL_QP_GSI;
}

enum keel_send_flags {
	KEEL_SEND_FENCE		= BIT(0),
	KEEL_SEND_SIGNALED	= BIT(1),
	KEEL_SEND_SOLICITED	= BIT(2),
	KEEL_SEND_INLINE	= BIT(3),
};

/* A datagram that a kernel client sends. It always gets a completion. */
struct keel_datagram {
	u64 wr_id;
	struct ib_uverbs_sge data;
	struct keel_ah *ah;		/* must outlive the completion */
	u32 qpn;
	u32 qkey;
};

const char *keel_qp_state_name(enum keel_qp_state state);

#endif
