/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * Jobs, job keys and reliable unconnected (RU) QPs on /dev/infiniband/uverbsN.
 *
 * PROVISIONAL: the ids below KEEL_UVERBS_OWN are those of version 3 of the series
 * "RDMA/core: Ultra Ethernet transport verbs", which no released kernel has. They
 * will follow it if it moves them. libkeel's interface will not.
 *
 * An attribute marked ? is optional. Documentation/jobs.md has the errno values.
 */
#ifndef _UAPI_KEEL_JOB_H
#define _UAPI_KEEL_JOB_H

#include <linux/const.h>
#include <linux/types.h>
#include <rdma/ib_user_verbs.h>

/* Keel's own methods and attributes start here, in a namespace that Linux does not use. */
#define KEEL_UVERBS_OWN		0x8000

#define KEEL_JOB_MAX_ID		0xffffff
#define KEEL_JOB_SECRET_SIZE	16

#define KEEL_UVERBS_QPT_RU	11
#define KEEL_RU_MAX_QPN		0xffffff	/* the resource index << 12 | the PIDonFEP */
#define KEEL_RU_QPN_ABSOLUTE	0x80000000	/* refused */

/* In device_cap_flags_ex. */
#define KEEL_UVERBS_DEVICE_RU			_BITULL(42)
#define KEEL_UVERBS_DEVICE_MR_UNRESTRICTED	_BITULL(46)
#define KEEL_UVERBS_DEVICE_MR_JOB_RESTRICTED	_BITULL(47)

enum keel_uverbs_object {
	KEEL_UVERBS_OBJECT_JOB		= 20,
	KEEL_UVERBS_OBJECT_JKEY		= 21,
	KEEL_UVERBS_OBJECT_JOB_FD	= 22,	/* has no methods */
};

enum keel_uverbs_method {
	KEEL_METHOD_JOB_ALLOC		= 0,
	KEEL_METHOD_JOB_DEALLOC		= 1,
	KEEL_METHOD_JOB_QUERY		= 2,
	KEEL_METHOD_JOB_ADDR_INSERT	= 3,
	KEEL_METHOD_JOB_ADDR_REMOVE	= 4,
	KEEL_METHOD_JOB_ADDR_QUERY	= 5,
	KEEL_METHOD_JOB_EXPORT		= 6,
	KEEL_METHOD_JOB_IMPORT		= 7,
	KEEL_METHOD_JOB_ADDR_INSERT_MANY = KEEL_UVERBS_OWN,
	KEEL_METHOD_JOB_REVOKE		= KEEL_UVERBS_OWN + 1,

	KEEL_METHOD_JKEY_CREATE		= 0,
	KEEL_METHOD_JKEY_DESTROY	= 1,

	/* Of the objects that Linux has. */
	KEEL_METHOD_DEVICE_QUERY_QP_SEMANTICS = 9,
	KEEL_METHOD_MR_REG		= 5,
	KEEL_METHOD_QP_ATTACH_MR	= 3,	/* refused */
	KEEL_METHOD_QP_DETACH_MR	= 4,	/* refused */
	KEEL_METHOD_AH_EX_CREATE	= 1,	/* refused */
};

enum keel_uverbs_job_attr {
	KEEL_JOB_ATTR_HANDLE		= 0,	/* of every method */

	/* Inputs of ALLOC, and outputs of QUERY. */
	KEEL_JOB_ATTR_ID		= 1,	/* u32 */
	KEEL_JOB_ATTR_MAX_ADDR_ENTRIES	= 2,	/* u32 */
	KEEL_JOB_ATTR_PORT_NUM		= 3,	/* u32? */
	KEEL_JOB_ATTR_SGID_INDEX	= 4,	/* u8? */
	KEEL_JOB_ATTR_SECRET		= KEEL_UVERBS_OWN,	/* 16 bytes?; ALLOC only */

	/* The ADDR methods. INSERT_MANY takes an array, for the indexes from INDEX on. */
	KEEL_JOB_ATTR_INDEX		= 1,	/* u32 */
	KEEL_JOB_ATTR_AH_ATTR_EX	= 2,	/* struct keel_uverbs_ah_attr_ex */
	KEEL_JOB_ATTR_INSERTED		= 3,	/* out u32?, written even on failure */

	/* EXPORT and IMPORT. */
	KEEL_JOB_ATTR_FD		= 1,
	KEEL_JOB_ATTR_EXPORT_FLAGS	= KEEL_UVERBS_OWN,	/* u32? */
	KEEL_JOB_ATTR_IMPORT_FLAGS	= KEEL_UVERBS_OWN,	/* u32? */
};

/* The descriptor goes on naming the job after the exporting context has closed. */
#define KEEL_UVERBS_EXPORT_DETACHED	1
/* The descendants of a process that has the descriptor may import it with the flag below. */
#define KEEL_UVERBS_EXPORT_HERITABLE	2
/* If the caller has no job at that number, the nearest ancestor's heritable one is meant. */
#define KEEL_UVERBS_IMPORT_INHERITED	1

enum keel_uverbs_jkey_attr {
	KEEL_JKEY_ATTR_HANDLE		= 0,
	KEEL_JKEY_ATTR_JOB_HANDLE	= 1,
	KEEL_JKEY_ATTR_PD_HANDLE	= 2,
	KEEL_JKEY_ATTR_JKEY		= 3,	/* out u32 */
};

enum keel_uverbs_semantics_attr {
	KEEL_SEMANTICS_ATTR_QP_TYPE	= 0,	/* u64 */
	KEEL_SEMANTICS_ATTR_RESP	= 1,	/* out struct keel_uverbs_qp_semantics */
};

/* These continue enum uverbs_attrs_create_qp_cmd_attr_ids. */
enum keel_uverbs_create_qp_attr {
	KEEL_QP_ATTR_SRC_ID		= 18,	/* u32? */
	KEEL_QP_ATTR_SEMANTICS		= 19,	/* struct keel_uverbs_qp_semantics? */
	KEEL_QP_ATTR_JOB_KEY		= 20,	/* a JKEY handle */
	KEEL_QP_ATTR_ATTR		= 21,	/* struct ib_uverbs_ex_modify_qp? */
};

/* Up to RESP_RKEY these are in Linux, but not yet in 6.12. */
enum keel_uverbs_reg_mr_attr {
	KEEL_MR_ATTR_HANDLE		= 0,
	KEEL_MR_ATTR_PD_HANDLE		= 1,
	KEEL_MR_ATTR_IOVA		= 3,	/* u64 */
	KEEL_MR_ATTR_ADDR		= 4,	/* u64 */
	KEEL_MR_ATTR_LENGTH		= 5,	/* u64 */
	KEEL_MR_ATTR_ACCESS_FLAGS	= 6,	/* u32 */
	KEEL_MR_ATTR_FD			= 7,	/* a dma-buf, in place of ADDR */
	KEEL_MR_ATTR_FD_OFFSET		= 8,	/* u64 */
	KEEL_MR_ATTR_RESP_LKEY		= 9,	/* out u32 */
	KEEL_MR_ATTR_RESP_RKEY		= 10,	/* out u32 */
	KEEL_MR_ATTR_FLAGS		= 11,	/* u32?; refused unless 0 */
	KEEL_MR_ATTR_JKEY_HANDLE	= 12,	/* ? */
	KEEL_MR_ATTR_PARENT_MR_HANDLE	= 13,	/* refused */
	KEEL_MR_ATTR_DERIVE_CNT		= 14,	/* u32?; refused unless 0 */
	KEEL_MR_ATTR_REQ_RKEY64		= 15,	/* u64?; refused unless 0 */
	KEEL_MR_ATTR_RESP_LKEY64	= 16,	/* out u64?, the same value */
	KEEL_MR_ATTR_RESP_RKEY64	= 17,	/* out u64?, the same value */
};

struct keel_uverbs_ah_attr_ex {
	struct ib_uverbs_ah_attr ah_attr;
	__u32 remote_qpn;
};

/* The reply to EX_QUERY_DEVICE goes on with this, at KEEL_UVERBS_JOB_LIMITS_OFFSET. */
struct keel_uverbs_job_limits {
	__u32 max_job_ids;
	__u32 max_job_keys;
	__u32 max_addr_entries;
	__u32 reserved;
};

#define KEEL_UVERBS_JOB_LIMITS_OFFSET 304

struct keel_uverbs_qp_semantics {
	__u32 comp_mask;		/* a bit for each field below, the last two swapped */
	__u32 msg_order;
	__u32 max_rdma_raw_size;
	__u32 max_rdma_war_size;
	__u32 max_rdma_waw_size;
	__u32 max_pdu;
	__u32 usage_flags;
	__u8 imm_data_size;		/* in bits */
	__u8 reserved[3];
};

#define KEEL_UVERBS_SEMANTICS_ALL	0x7f
#define KEEL_UVERBS_USAGE_IMM_DATA_RQ	1	/* an immediate uses up a posted receive */

/*
 * The rest is keel_roce's own. An RU QP's rings are mapped as librxe maps those of
 * any QP, and hold these entries. Its completions have the job's id in vendor_err,
 * and a receive has the sender's SRC_ID in src_qp.
 */
struct keel_ru_send_wqe {
	__aligned_u64 wr_id;
	__aligned_u64 remote_addr;
	__u32 rkey;
	__be32 imm_data;
	__u32 jkey;
	__u32 addr_index;
	__u16 opcode;			/* enum ib_uverbs_wr_opcode */
	__u16 send_flags;		/* IBV_SEND_SIGNALED and IBV_SEND_INLINE */
	__u32 count;			/* of SGEs, or of inline bytes */
	struct ib_uverbs_sge sge[];	/* or the inline data */
};

struct keel_ru_recv_wqe {
	__aligned_u64 wr_id;
	__u32 count;
	__u32 reserved;
	struct ib_uverbs_sge sge[];
};

#endif
