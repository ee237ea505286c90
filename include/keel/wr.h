/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The I/O path of a kernel client: work requests and their completions.
 *
 * No call here sleeps or allocates memory. All work in any context, also with interrupts off,
 * except from an object's callbacks. Documentation/kernel-verbs.md has examples.
 */
#ifndef _KEEL_WR_H
#define _KEEL_WR_H

#include <keel/verbs.h>

/* Embed one in each request, and find the request from wc->cqe with container_of(). */
struct keel_cqe {
	void (*done)(struct keel_cq *cq, const struct keel_wc *wc);
};

/* A scatter/gather entry, with the layout of the user ABI's. */
struct keel_sge {
	u64 addr;
	u32 length;
	u32 lkey;
};

/* Work requests. All opcodes but the last, and the flags, have the numbers of the user ABI. */

enum keel_wr_opcode {
	KEEL_WR_RDMA_WRITE		= 0,
	KEEL_WR_RDMA_WRITE_WITH_IMM	= 1,
	KEEL_WR_SEND			= 2,
	KEEL_WR_SEND_WITH_IMM		= 3,
	KEEL_WR_RDMA_READ		= 4,
	KEEL_WR_ATOMIC_CMP_AND_SWP	= 5,
	KEEL_WR_ATOMIC_FETCH_AND_ADD	= 6,
	KEEL_WR_LOCAL_INV		= 7,
	KEEL_WR_BIND_MW			= 8,	/* only for processes */
	KEEL_WR_SEND_WITH_INV		= 9,
	KEEL_WR_RDMA_READ_WITH_INV	= 11,	/* iWARP: invalidates the lkey that it read into */
	KEEL_WR_FLUSH			= 14,	/* only for processes */
	KEEL_WR_ATOMIC_WRITE		= 15,
	KEEL_WR_REG_MR,				/* only for the kernel */
	KEEL_WR_OPCODES
};

enum keel_send_flags {
	KEEL_SEND_FENCE		= BIT(0),	/* waits for the reads and atomics before it */
	KEEL_SEND_SIGNALED	= BIT(1),	/* has a completion even if it succeeds */
	KEEL_SEND_SOLICITED	= BIT(2),
	KEEL_SEND_INLINE	= BIT(3),	/* the post copies from kernel pointers; no keys */
};

/**
 * struct keel_send_wr - a request for a send queue
 * @next: the next in a chain, or NULL
 * @wr_id: comes back in the completion
 * @cqe: in place of @wr_id, if done handlers serve the CQ
 * @sg_list: the local memory
 * @num_sge: the length of @sg_list
 * @opcode: what to do
 * @flags: enum keel_send_flags
 * @imm_data: for the opcodes WITH_IMM
 * @invalidate_rkey: for KEEL_WR_LOCAL_INV and KEEL_WR_SEND_WITH_INV
 * @rdma: the peer's memory, for reads and writes
 * @atomic: the peer's word, and the operands
 * @ud: where a datagram goes; the address handle must outlive the request
 * @reg: for KEEL_WR_REG_MR: the fast region, its new key, and its IB_UVERBS_ACCESS_* rights
 *
 * The request and its list are copied when they are posted.
 */
struct keel_send_wr {
	const struct keel_send_wr *next;
	union {
		u64 wr_id;
		struct keel_cqe *cqe;
	};
	const struct keel_sge *sg_list;
	u32 num_sge;
	enum keel_wr_opcode opcode;
	u32 flags;
	union {
		__be32 imm_data;
		u32 invalidate_rkey;
	};
	union {
		struct {
			u64 remote_addr;
			u32 rkey;
		} rdma;
		struct {
			u64 remote_addr;
			u32 rkey;
			u64 compare_add;
			u64 swap;
		} atomic;
		struct {
			struct keel_ah *ah;
			u32 remote_qpn;
			u32 remote_qkey;
		} ud;
		struct {
			struct keel_mr *mr;
			u32 key;
			u32 access;
		} reg;
	};
};

/* A request for a receive queue. Its fields are those of a struct keel_send_wr. */
struct keel_recv_wr {
	const struct keel_recv_wr *next;
	union {
		u64 wr_id;
		struct keel_cqe *cqe;
	};
	const struct keel_sge *sg_list;
	u32 num_sge;
};

int keel_post_send(struct keel_qp *qp, const struct keel_send_wr *wr,
		   const struct keel_send_wr **bad_wr);
int keel_post_recv(struct keel_qp *qp, const struct keel_recv_wr *wr,
		   const struct keel_recv_wr **bad_wr);
int keel_post_srq_recv(struct keel_srq *srq, const struct keel_recv_wr *wr,
		       const struct keel_recv_wr **bad_wr);

/* Completions. Where the user ABI has a number for one of these values, it is the same. */

enum keel_wc_status {
	KEEL_WC_SUCCESS			= 0,
	KEEL_WC_LOC_LEN_ERR		= 1,
	KEEL_WC_LOC_QP_OP_ERR		= 2,
	KEEL_WC_LOC_PROT_ERR		= 4,
	KEEL_WC_WR_FLUSH_ERR		= 5,
	KEEL_WC_MW_BIND_ERR		= 6,
	KEEL_WC_BAD_RESP_ERR		= 7,
	KEEL_WC_LOC_ACCESS_ERR		= 8,
	KEEL_WC_REM_INV_REQ_ERR		= 9,
	KEEL_WC_REM_ACCESS_ERR		= 10,
	KEEL_WC_REM_OP_ERR		= 11,
	KEEL_WC_RETRY_EXC_ERR		= 12,
	KEEL_WC_RNR_RETRY_EXC_ERR	= 13,
	KEEL_WC_GENERAL_ERR		= 21,
};

enum keel_wc_opcode {
	KEEL_WC_SEND		= 0,
	KEEL_WC_RDMA_WRITE	= 1,
	KEEL_WC_RDMA_READ	= 2,
	KEEL_WC_COMP_SWAP	= 3,
	KEEL_WC_FETCH_ADD	= 4,
	KEEL_WC_BIND_MW		= 5,
	KEEL_WC_LOCAL_INV	= 6,
	KEEL_WC_FLUSH		= 8,
	KEEL_WC_ATOMIC_WRITE	= 9,
	KEEL_WC_REG_MR,
	KEEL_WC_RECV		= 128,
	KEEL_WC_RECV_WRITE_IMM	= 129,
};

enum keel_wc_flags {
	KEEL_WC_GRH		= BIT(0),	/* the buffer starts with KEEL_GRH_SIZE bytes */
	KEEL_WC_WITH_IMM	= BIT(1),
	KEEL_WC_WITH_INV	= BIT(3),
	KEEL_WC_WITH_GID_INDEX	= BIT(7),	/* only for the kernel */
};

/* Which header a datagram's GRH holds. One of IPv4 takes the second half of the place. */
enum keel_network {
	KEEL_NETWORK_UNKNOWN,
	KEEL_NETWORK_IPV6,
	KEEL_NETWORK_IPV4,
	KEEL_NETWORK_ROCE_V1,
};

/**
 * struct keel_wc - a work completion
 * @wr_id: from the request
 * @cqe: from the request, in place of @wr_id
 * @qp: the QP that completed it, also for a request of an SRQ
 * @status: how it ended; after an error only the fields above and @vendor_err are valid
 * @opcode: what was done
 * @byte_len: the bytes that were moved
 * @flags: enum keel_wc_flags
 * @imm_data: with KEEL_WC_WITH_IMM
 * @invalidated_rkey: with KEEL_WC_WITH_INV; it opens nothing any more
 * @src_qp: the number of the QP that sent what was received
 * @vendor_err: the provider's own detail
 * @network: enum keel_network, for a datagram
 * @gid_index: with KEEL_WC_WITH_GID_INDEX, the GID that a datagram came to
 * @vlan_id: without that flag, the VLAN of the datagram's frame, or 0 for none
 */
struct keel_wc {
	union {
		u64 wr_id;
		struct keel_cqe *cqe;
	};
	struct keel_qp *qp;
	enum keel_wc_status status;
	enum keel_wc_opcode opcode;
	u32 byte_len;
	u32 flags;
	union {
		__be32 imm_data;
		u32 invalidated_rkey;
	};
	u32 src_qp;
	u32 vendor_err;
	u8 network;
	u8 gid_index;
	u16 vlan_id;
};

int keel_cq_poll(struct keel_cq *cq, int count, struct keel_wc *wc);
u32 keel_cq_count(struct keel_cq *cq);
int keel_cq_process(struct keel_cq *cq, int budget);
const char *keel_wc_status_name(enum keel_wc_status status);

#endif
