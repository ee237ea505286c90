/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What Thor's firmware and engines read and write, as far as Keel uses it.
 * tests/programs/broadcom_layout.c checks every member but the unused ones.
 */
#ifndef _BC_FIRMWARE_H
#define _BC_FIRMWARE_H

#include <linux/types.h>

/* Messages to the Ethernet firmware, which bnxt_en carries */

enum bc_message_type {
	BC_GET_VERSION		= 0x00,
	BC_GET_ABILITIES	= 0x15,
	BC_GET_SETTINGS		= 0x16,
	BC_ALLOC_RING		= 0x50,
	BC_FREE_RING		= 0x51,
	BC_ALLOC_STATISTICS	= 0xb0,
	BC_FREE_STATISTICS	= 0xb1,
};

#define BC_SELF			0xffff	/* as a function, a target or a ring to answer on */

struct bc_message {
	__le16 type;
	__le16 answer_ring;
	u8 unused1[2];
	__le16 target;
	u8 unused2[8];
};

struct bc_get_version {
	struct bc_message message;
	u8 major, minor, update;
	u8 unused[5];
};

struct bc_version {
	u8 unused1[128];
	__le16 major, minor, build, patch;
	u8 unused2[34];
	__le16 longest_command;		/* in seconds */
	u8 unused3[4];
};

/* Asks for either of the next two. */
struct bc_get_function {
	struct bc_message message;
	__le16 function;
	u8 unused[6];
};

#define BC_ABLE_ROCE_V2		BIT(4)
#define BC_ABLE_PUSH		BIT(20)

struct bc_abilities {
	u8 unused1[12];
	__le32 flags;
	u8 unused2[20];
	__le16 vfs;
	u8 unused3[106];
};

struct bc_settings {
	u8 unused1[76];
	__le16 ethernet_doorbell_kib;
	u8 unused2[82];
};

#define BC_RING_TYPE_NQ		5
#define BC_RING_BY_MSIX		2

struct bc_alloc_ring {
	struct bc_message message;
	u8 unused1[4];
	u8 type;
	u8 unused2[3];
	__le64 root;
	u8 unused3[4];
	u8 page_shift;
	u8 levels;
	u8 unused4[2];
	__le32 entries;
	__le16 vector;
	u8 unused5[30];
	u8 interrupt_mode;
	u8 unused6[11];
};

struct bc_new_ring {
	u8 unused1[8];
	__le16 number;
	u8 unused2[6];
};

struct bc_free_ring {
	struct bc_message message;
	u8 type;
	u8 unused1;
	__le16 number;
	u8 unused2[12];
};

#define BC_STATISTICS_OF_ROCE	BIT(0)

struct bc_alloc_statistics {
	struct bc_message message;
	__le64 address;
	__le32 period_ms;
	u8 flags;
	u8 unused1;
	__le16 size;
	u8 unused2[16];
};

struct bc_new_statistics {
	u8 unused1[8];
	__le32 number;
	u8 unused2[4];
};

struct bc_free_statistics {
	struct bc_message message;
	__le32 number;
	u8 unused[4];
};

#define BC_EVENT_DCB_CHANGE	3	/* of the Ethernet firmware, which bnxt_en passes on */

/* Page tables and doorbells */

#define BC_PAGE_SHIFT		12
#define BC_PAGE_SIZE		BIT(BC_PAGE_SHIFT)
#define BC_TABLE_ENTRIES	(BC_PAGE_SIZE / sizeof(__le64))

#define BC_PAGE_VALID		BIT(0)
#define BC_PAGE_LAST		BIT(1)
#define BC_PAGE_BEFORE_LAST	BIT(2)

#define BC_DOORBELL_EPOCH	BIT(24)	/* above the index */
#define BC_DOORBELL_QUEUE	GENMASK_ULL(51, 32)
#define BC_DOORBELL_VALID	BIT_ULL(58)
#define BC_DOORBELL_KIND	GENMASK_ULL(63, 60)

enum bc_doorbell {
	BC_RING_SQ		= 0,
	BC_RING_RQ		= 1,
	BC_RING_SRQ		= 2,
	BC_ARM_SRQ		= 3,
	BC_RING_CQ		= 4,
	BC_ARM_CQ_SOLICITED	= 5,
	BC_ARM_CQ		= 6,
	BC_PERMIT_CQ		= 7,	/* to notify once more; only the kernel's page has these */
	BC_PERMIT_SRQ		= 8,
	BC_RING_NQ		= 10,
	BC_ARM_NQ		= 11,
};

/* Commands to the RoCE firmware */

#define BC_MAILBOX		0x600	/* in BAR 0 */
#define BC_MAILBOX_TRIGGER	0x100	/* from there */
#define BC_MAILBOX_FIRST	BIT(31)	/* with the first producer index */
#define BC_SLOT_SIZE		16

struct bc_mailbox {
	__le64 queue;
	__le16 slots_times_4;
	__le16 reply_ring;
	__le32 producer;
};

enum bc_opcode {
	BC_CREATE_QP		= 0x01,
	BC_DESTROY_QP		= 0x02,
	BC_MODIFY_QP		= 0x03,
	BC_QUERY_QP		= 0x04,
	BC_CREATE_SRQ		= 0x05,
	BC_DESTROY_SRQ		= 0x06,
	BC_CREATE_CQ		= 0x09,
	BC_DESTROY_CQ		= 0x0a,
	BC_CREATE_KEY		= 0x0d,
	BC_DESTROY_KEY		= 0x0e,
	BC_REGISTER_MR		= 0x0f,
	BC_CREATE_GID		= 0x11,
	BC_DESTROY_GID		= 0x12,
	BC_CREATE_AH		= 0x15,
	BC_DESTROY_AH		= 0x16,
	BC_MODIFY_GID		= 0x17,
	BC_START		= 0x80,
	BC_STOP			= 0x81,
	BC_QUERY_LIMITS		= 0x83,
	BC_SHARE_WITH_VFS	= 0x84,
	BC_QUERY_VERSION	= 0x8b,
	BC_SET_CONGESTION	= 0x8c,
	BC_QUERY_CONGESTION	= 0x8d,
	BC_QUERY_ERRORS		= 0x8e,
	BC_QUERY_TRAFFIC	= 0x92,
};

struct bc_header {
	u8 opcode;
	u8 slots;
	__le16 flags;
	__le16 cookie;
	u8 answer_slots;
	u8 unused;
	__le64 answer_address;		/* for what does not fit the reply */
};

/* Destroys or queries anything but a key. A GID's number has only the low half. */
struct bc_about {
	struct bc_header header;
	__le32 number;
	u8 unused[4];
};

#define BC_START_CARD_RESENDS	BIT(1)
#define BC_START_ETHERNET_SHARES BIT(4)	/* bnxt_en divides RoCE's resources among the VFs */

struct bc_start {
	struct bc_header header;
	u8 unused1[6];
	__le16 doorbell_page_order;
	u8 unused2[84];
	__le32 statistics;
};

struct bc_share_with_vfs {
	struct bc_header header;
	__le32 qps, keys, srqs, cqs;
	__le32 vf_qps, vf_keys, vf_srqs, vf_cqs, vf_gids;
	u8 unused[4];
};

#define BC_HAS_TRAFFIC_COUNTERS	BIT(4)		/* these three in features */
#define BC_HAS_ONE_STEP_KEYS	BIT(5)
#define BC_HAS_CARD_RESENDS	GENMASK(10, 9)
#define BC_LACKS_ATOMICS	BIT(0)		/* in features2 */
#define BC_HAS_RELAXED_ORDERING	BIT(3)		/* these two in features3 */
#define BC_RESEND_TABLE		GENMASK(5, 4)
#define BC_RESEND_BY_MESSAGE	1

struct bc_limits {
	u8 unused1[16];
	__le32 qps;
	__le16 qp_entries;
	__le16 features;
	__le32 cqs;
	__le32 cq_entries;
	u8 unused2[5];
	u8 srq_segments;
	u8 reads_out;
	u8 reads_in;
	__le32 keys;
	u8 unused3[8];
	__le32 ahs;
	u8 unused4[4];
	__le32 srq_entries;
	u8 unused5[10];
	__le16 srqs;
	__le32 gids;
	u8 unused6[48];
	__le32 doorbell_pages;
	u8 unused7;
	u8 features2;
	u8 unused8[8];
	__le16 features3;
	u8 unused9[16];
};

#define BC_QP_USES_SRQ		BIT(0)
#define BC_QP_SIGNALS_ALL	BIT(1)
#define BC_QP_PRIVILEGED	GENMASK(3, 2)	/* the key to all memory, and making keys */
#define BC_QP_COUNTS_TRAFFIC	BIT(7)

enum bc_service { BC_RC = 2, BC_UD = 4, BC_GSI = 7 };

/* Beside each count of levels is a page size, which is 0 for 4 KiB. */
struct bc_create_qp {
	struct bc_header header;
	__le64 handle;
	__le32 flags;
	u8 service;
	u8 sq_levels, rq_levels;
	u8 unused1;
	__le32 page;
	__le32 sq_entries, rq_entries;
	__le16 sq_segments, rq_segments;
	__le32 send_cq, recv_cq, srq, pd;
	__le64 sq_root, rq_root;
	__le64 reads_in, reads_out;
	u8 unused2[8];
};

#define BC_SET_STATE		BIT(0)
#define BC_SET_ACCESS		BIT(2)
#define BC_SET_PKEY		BIT(3)
#define BC_SET_QKEY		BIT(4)
#define BC_SET_SOURCE		BIT(7)
#define BC_SET_PATH		(GENMASK(10, 5) | BIT(28))
#define BC_SET_MTU		BIT(12)
#define BC_SET_TIMEOUT		BIT(13)
#define BC_SET_RETRY_CNT		BIT(14)
#define BC_SET_RNR_RETRY	BIT(15)
#define BC_SET_RQ_PSN		BIT(16)
#define BC_SET_READS_OUT	BIT(17)
#define BC_SET_MIN_RNR_TIMER	BIT(18)
#define BC_SET_SQ_PSN		BIT(19)
#define BC_SET_READS_IN		BIT(20)
#define BC_SET_DEST_QPN		BIT(26)
#define BC_SET_DSCP		BIT(31)

#define BC_QP_STATE		GENMASK(3, 0)	/* numbered as in the verbs */
#define BC_QP_NETWORK		GENMASK(7, 6)
#define BC_QP_PSN		GENMASK(23, 0)
#define BC_QP_MTU		GENMASK(7, 4)	/* 0 is 256 bytes */
#define BC_QP_VLAN		GENMASK(11, 0)	/* all ones for none */
#define BC_QP_PRIORITY		GENMASK(15, 13)

#define BC_DSCP			GENMASK(7, 2)	/* as in an IP header, and so is the next */
#define BC_ECN_CAPABLE		1

enum bc_network { BC_ROCE_V1 = 0, BC_IPV4 = 2, BC_IPV6 = 3 };

struct bc_modify_qp {
	struct bc_header header;
	__le32 mask;
	__le32 number;
	u8 state_and_network;
	u8 access;			/* as in the verbs, unlike a key's */
	__le16 pkey;
	__le32 qkey;
	u8 dgid[16];
	__le32 flow_label;
	__le16 source;
	u8 hop_limit;
	u8 path_dscp;			/* six bits, unlike an AH's traffic class */
	u8 dmac[6];
	u8 dscp_and_ecn;
	u8 mtu;
	u8 timeout, retry_cnt, rnr_retry, min_rnr_timer;
	__le32 rq_psn, sq_psn;
	u8 reads_out, reads_in;		/* in entries of their tables */
	u8 unused1[18];
	__le32 dest_qpn;
	u8 unused2[10];
	__le16 tag;
	u8 unused3[32];
};

struct bc_qp_status {
	u8 unused1[12];
	u8 state;
	u8 unused2[47];
	__le32 rq_psn, sq_psn;
	u8 unused3[36];
};

struct bc_create_srq {
	struct bc_header header;
	__le64 handle;
	__le16 levels;
	__le16 nq;
	__le16 entries;
	u8 unused1[2];
	__le32 page;
	__le32 pd;
	__le64 root;
	u8 unused2[8];
};

struct bc_create_cq {
	struct bc_header header;
	__le64 handle;
	__le32 levels;
	__le32 nq;
	__le32 page;
	__le32 entries;
	__le64 root;
	u8 unused[8];
};

enum bc_key_type { BC_KEY_OF_REGION = 0, BC_KEY_OF_FAST_REGION = 1 };

#define BC_RESERVED_KEY		0xffffffff	/* all memory, locally, for a privileged QP */
#define BC_KEY_OWNER_TAGS	BIT(5)	/* each registration brings the key's low byte */

struct bc_create_key {
	struct bc_header header;
	u8 unused1[8];
	u8 type;
	u8 access;
	u8 unused2[2];
	__le32 pd;
};

struct bc_destroy_key {
	struct bc_header header;
	u8 type;
	u8 unused[3];
	__le32 key;
};

#define BC_MAX_MR_SIZE		BIT_ULL(39)
#define BC_MR_CREATES_KEY	BIT(0)		/* these two in the header's flags */
#define BC_MR_RELAXED		BIT(2)
#define BC_MR_PAGE_SHIFT	GENMASK(6, 2)	/* above the levels */
#define BC_MR_LOCAL_WRITE	BIT(0)
#define BC_MR_REMOTE_READ	BIT(1)
#define BC_MR_REMOTE_WRITE	BIT(2)
#define BC_MR_REMOTE_ATOMIC	BIT(3)

struct bc_register_mr {
	struct bc_header header;
	u8 shape;
	u8 access;
	__le16 table_shift;
	__le32 key_or_pd;
	__le64 root;
	__le64 iova;
	__le64 length;
	u8 unused[8];
};

#define BC_GID_TAGGED		(BIT(15) | BIT(12))	/* with 802.1Q; above the VLAN's id */

/* Creating leaves the number 0. */
struct bc_write_gid {
	struct bc_header header;
	u8 reversed_gid[16];
	__le16 mac[3];			/* each the value of two bytes in the wire's order */
	__le16 tag;
	u8 unused1[2];
	__le16 number;
	u8 unused2[4];
};

#define BC_AH_NO_VLAN		GENMASK(31, 20)	/* above the flow label: the GID has the tag */

struct bc_create_ah {
	struct bc_header header;
	u8 unused1[8];
	u8 dgid[16];
	u8 network;
	u8 hop_limit;
	__le16 source;
	__le32 flow_label;
	__le32 pd;
	u8 unused2[4];
	u8 dmac[6];
	u8 traffic_class;
	u8 unused3;
};

#define BC_PART_MAGIC		0x8000
#define BC_PART_MORE		BIT(0)
#define BC_PART_REQUIRED	BIT(1)

enum bc_part_type { BC_PART_COMMAND = 3, BC_PART_TUNING = 5 };

/* Precedes each part of a command that has several. */
struct bc_part {
	__le16 magic;
	u8 unused1;
	u8 flags;
	__le16 type;
	__le16 length;
	u8 total_slots;			/* in the first only */
	u8 unused2[7];
};

#define BC_CONGESTION_SWITCH	(BIT(0) | BIT(5))	/* in the mask: enable, and ECN */

struct bc_congestion {
	struct bc_header header;
	__le32 mask;
	u8 enable;
	u8 unused1[7];
	u8 dscp_and_ecn;
	u8 unused2[27];
};

struct bc_set_congestion {
	struct bc_part first;
	struct bc_congestion command;
	u8 unused1[8];
	struct bc_part second;
	u8 unused2[80];			/* tuning, with a mask that changes nothing */
};

struct bc_congestion_status {
	u8 unused1[25];
	u8 dscp_and_ecn;
	u8 unused2[110];
};

#define BC_TRAFFIC_OF_FUNCTION	BIT(1)	/* in the header's flags; the number is the function's */

/* NQ entries: replies, events and notifications */

#define BC_NQE_TYPE		GENMASK(5, 0)
#define BC_NQE_LAP		BIT(0)	/* 1 on the first lap of a ring, 0 on the second */

enum bc_nqe_type {
	BC_NQE_CQ		= 0x30,
	BC_NQE_SRQ		= 0x32,
	BC_NQE_REPLY		= 0x38,	/* or one of the two events below */
	BC_NQE_FUNCTION		= 0x3a,
};

enum bc_event { BC_EVENT_QP_ERROR = 0xc0, BC_EVENT_CQ_ERROR = 0xc1 };

struct bc_nqe {
	u8 type;
	u8 status;
	union {
		__le16 cookie;
		struct {
			u8 unused1;
			u8 requester_fault;
		};
	};
	union {
		__le32 number;		/* in a CQ's or an SRQ's notification, its handle */
		u8 version[4];
	};
	u8 lap;
	u8 event;
	u8 unused2;
	u8 responder_fault;
	u8 unused3[4];
};

/* Requests and completions */

#define BC_HEADER_SLOTS		2
#define BC_MAX_SEGMENTS		6
#define BC_SQ_RESERVE		128	/* entries that the card needs free */
#define BC_READ_ENTRY_SIZE	32

enum bc_request_type {
	BC_REQUEST_SEND			= 0x00,
	BC_REQUEST_SEND_WITH_IMM	= 0x01,
	BC_REQUEST_SEND_WITH_INV	= 0x02,
	BC_REQUEST_WRITE		= 0x04,
	BC_REQUEST_WRITE_WITH_IMM	= 0x05,
	BC_REQUEST_READ			= 0x06,
	BC_REQUEST_COMPARE_SWAP		= 0x08,
	BC_REQUEST_FETCH_ADD		= 0x0b,
	BC_REQUEST_INVALIDATE		= 0x0c,
	BC_REQUEST_REGISTER		= 0x0d,
	BC_REQUEST_RECEIVE		= 0x80,
};

#define BC_REQUEST_SIGNALED	BIT(0)
#define BC_REQUEST_FENCED	BIT(2)	/* it waits for all requests before it */
#define BC_REQUEST_SOLICITED	BIT(3)
#define BC_REQUEST_INLINE	BIT(4)

struct bc_segment {
	__le64 address;
	__le32 key;
	__le32 length;
};

/* The other requests of a send ring leave unused what they have in common with this one. */
struct bc_send {
	u8 type;
	u8 flags;
	u8 slots;
	u8 unused1;
	__le32 immediate;		/* or the key to invalidate */
	__le32 length;
	__le32 qkey;
	__le32 qpn;
	__le32 ah;
	u8 unused2[8];
};

struct bc_rdma {
	u8 unused1[8];
	__le32 length;
	u8 unused2[4];
	__le64 address;
	__le32 key;
	u8 unused3[4];
};

struct bc_atomic {
	u8 unused[4];
	__le32 key;
	__le64 address;
	__le64 swap_or_add;
	__le64 compare;
};

struct bc_invalidation {
	u8 unused1[4];
	__le32 key;
	u8 unused2[24];
};

#define BC_FAST_ONE_LEVEL	BIT(6)	/* and tables of 4 KiB */

struct bc_registration {
	u8 unused1[2];
	u8 access;			/* as in a struct bc_register_mr */
	u8 page_order;			/* 0 is 4 KiB */
	__le32 key;
	__le32 length_low;
	u8 length_high;
	u8 unused2[2];
	u8 shape;
	__le64 table;
	__le64 iova;
};

struct bc_receive {
	u8 type;
	u8 unused1;
	u8 slots;
	u8 unused2[5];
	__le32 tag;
	u8 unused3[20];
};

/* An entry of a ring, which has one size however many segments are used. */
struct bc_wqe {
	union {
		struct bc_send send;
		struct bc_rdma rdma;
		struct bc_atomic atomic;
		struct bc_invalidation invalidation;
		struct bc_registration registration;
		struct bc_receive receive;
	};
	union {
		struct bc_segment segments[BC_MAX_SEGMENTS];
		u8 data[BC_MAX_SEGMENTS * sizeof(struct bc_segment)];
	};
};

/* The two forms of a row in the table for resending. Each has the first PSN in its low bits. */

#define BC_ROW_TYPE		GENMASK(31, 24)

struct bc_request_row {
	__le32 type_and_first;
	__le32 next;
	__le16 slot;
	u8 unused[6];
};

#define BC_ROW_NEXT		GENMASK_ULL(47, 24)
#define BC_ROW_SLOT		GENMASK_ULL(63, 48)

struct bc_message_row {
	__le64 slot_next_and_first;
};

#define BC_CQE_LAP		BIT(0)
#define BC_CQE_TYPE		GENMASK(4, 1)
#define BC_CQE_LENGTH		GENMASK(13, 0)
#define BC_CQE_HAS_IMMEDIATE	BIT(1)
#define BC_CQE_INVALIDATES	BIT(2)	/* these two only for RC */
#define BC_CQE_OF_WRITE		BIT(3)
#define BC_CQE_NETWORK		GENMASK(5, 4)
#define BC_CQE_HAS_VLAN		BIT(6)
#define BC_CQE_TAG		GENMASK(19, 0)
#define BC_CQE_QPN_HIGH		GENMASK(31, 24)

enum bc_cqe_type { BC_CQE_SEND = 0, BC_CQE_DATAGRAM = 2, BC_CQE_LAST = 14 };

struct bc_cqe {
	union {
		struct {		/* also in a QP's last */
			__le64 handle;
			__le16 next;	/* it completes every request before this one */
		} send;
		struct {
			__le16 length;
			__le16 vlan;
			__le32 immediate;
			__le64 handle;
			u8 unused[6];
			__le16 qpn_low;
		} datagram;
		__le32 message_length;	/* an RC receive has this, and the same next two */
	};
	u8 type_and_lap;
	u8 status;
	__le16 flags;
	__le32 tag_and_qpn;
};

/* Counters, under the names that bnxt_re shows */

struct bc_port_counters {
	__le64 rx_pkts;
	u8 unused1[16];
	__le64 rx_roce_discards;
	__le64 rx_roce_errors;
	__le64 rx_bytes;
	u8 unused2[16];
	__le64 tx_pkts;
	u8 unused3[16];
	__le64 tx_roce_errors;
	__le64 tx_roce_discards;
	__le64 tx_bytes;
	u8 unused4[48];
};

struct bc_error_counters {
	u8 unused1[16];
	__le64 to_retransmits;
	__le64 seq_err_naks_rcvd;
	__le64 max_retry_exceeded;
	__le64 rnr_naks_rcvd;
	__le64 missing_resp;
	__le64 unrecoverable_err;
	__le64 bad_resp_err;
	__le64 local_qp_op_err;
	__le64 local_protection_err;
	u8 unused2[8];
	__le64 remote_invalid_req_err;
	__le64 remote_access_err;
	__le64 remote_op_err;
	__le64 dup_req;
	u8 unused3[8];
	__le64 res_length_mismatch;
	__le64 res_exceeds_wqe;
	u8 unused4[8];
	__le64 res_rx_invalid_rkey;
	__le64 res_rx_domain_err;
	__le64 res_rx_no_perm;
	__le64 res_rx_range_err;
	__le64 res_tx_invalid_rkey;
	__le64 res_tx_domain_err;
	__le64 res_tx_no_perm;
	__le64 res_tx_range_err;
	u8 unused5[88];
	__le64 res_tx_pci_err;
	__le64 res_rx_pci_err;
	__le64 oos_drop_count;
	u8 unused6[32];
};

struct bc_traffic_counters {
	u8 unused1[8];
	__le64 tx_atomic_req;
	__le64 tx_read_req;
	__le64 tx_read_resp;
	__le64 tx_write_req;
	__le64 tx_send_req;
	u8 unused2[16];
	__le64 rx_atomic_req;
	__le64 rx_read_req;
	__le64 rx_read_resp;
	__le64 rx_write_req;
	__le64 rx_send_req;
	u8 unused3[32];
	__le64 rx_out_of_buffer;
	u8 unused4[8];
	__le64 tx_cnp_pkts;
	__le64 rx_cnp_pkts;
	__le64 rx_ecn_marked_pkts;
	u8 unused5[56];
};

#endif
