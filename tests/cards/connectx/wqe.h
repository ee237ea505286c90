/* SPDX-License-Identifier: GPL-2.0 */
/* Where things are in WQEs and CQEs. The kernel's headers for these do not compile on a host. */
#ifndef CONNECTX_WQE_H
#define CONNECTX_WQE_H

enum {
	WQE_NOP,
	WQE_SEND_INVALIDATE,
	WQE_WRITE = 0x08,
	WQE_WRITE_IMMEDIATE,
	WQE_SEND,
	WQE_SEND_IMMEDIATE,
	WQE_LSO = 0x0e,
	WQE_READ = 0x10,
	WQE_COMPARE_SWAP,
	WQE_FETCH_ADD,
	WQE_UMR = 0x25,
};

/* The control segment, which starts a send WQE. */
#define CONTROL_INDEX		1
#define CONTROL_OPCODE		3
#define CONTROL_QUEUE		4
#define CONTROL_SEGMENTS	7
#define CONTROL_FLAGS		11
#define CONTROL_IMMEDIATE	12
#define CONTROL_SOLICITED	0x02
#define CONTROL_SIGNALED	0x08
#define CONTROL_FENCE		0xe0

static inline size_t wqe_size(const u8 *wqe)
{
	return (wqe[CONTROL_SEGMENTS] & 0x3f) * SEGMENT;
}

/* A UMR request, from its start. Its list is counted in pairs of pages. */
#define UMR_FLAGS		16
#define UMR_PAIRS		20
#define UMR_OFFSET_LOW		22
#define UMR_MASK		24
#define UMR_OFFSET_HIGH		32
#define UMR_CONTEXT		64
#define UMR_LIST		128
#define UMR_HAS_OFFSET		0x10
#define UMR_NEEDS_FREE		0x20
#define UMR_NEEDS_VALID		0x40
#define UMR_INLINE		0x80

static inline u64 umr_offset(const u8 *wqe)
{
	if (!(wqe[UMR_FLAGS] & UMR_HAS_OFFSET))
		return 0;
	return load_be(wqe + UMR_OFFSET_HIGH, 4) << 16 | load_be(wqe + UMR_OFFSET_LOW, 2);
}

/* In a data segment. */
#define DATA_INLINE		0x80000000
#define DATA_END_KEY		0x100
#define DATA_NAMED_END_KEY	0x700	/* the one that the firmware tells the kernel of */

/* The address vector of a UD WQE. */
#define AV_QKEY			0
#define AV_EXTENDED		8	/* its top bit */
#define AV_QPN			9
#define AV_PRIORITY		12
#define AV_UDP_PORT		14
#define AV_MAC			20
#define AV_TRAFFIC_CLASS	26
#define AV_HOP_LIMIT		27
#define AV_SLOT_AND_FLOW	28
#define AV_ADDRESS		32
#define AV_SIZE			48

/* The Ethernet segment. */
#define ETH_CHECKSUMS		4
#define ETH_MSS			6
#define ETH_INLINE_SIZE		12
#define ETH_INLINE		14
#define ETH_CHECKSUM_IP		0x40
#define ETH_CHECKSUM_TRANSPORT	0x80

#define CQE_CHECKSUM		20
#define CQE_HEADER_TYPE		24
#define CQE_SOURCE_QPN		25
#define CQE_HAS_VLAN		29
#define CQE_TCI			30
#define CQE_USER_INDEX		33
#define CQE_IMMEDIATE		36	/* or the key that has ended, or the P_Key */
#define CQE_LENGTH		44
#define CQE_SYNDROME		55
#define CQE_WQE_OPCODE		56
#define CQE_QUEUE		57
#define CQE_WQE_INDEX		60
#define CQE_TYPE		63	/* with the next two flags, and the owner in bit 0 */
#define CQE_SOLICITED		0x02
#define CQE_HAS_DATA		0x04
#define CQE_DATA_MAX		32

#define HEADER_GRH		0x10
#define HEADER_V1		0x00
#define HEADER_IPV6		0x01
#define HEADER_IPV4		0x02

enum {
	CQE_SENT = 0x00,
	CQE_GOT_WRITE = 0x10,
	CQE_GOT_SEND = 0x20,
	CQE_GOT_SEND_IMMEDIATE = 0x30,
	CQE_GOT_SEND_INVALIDATE = 0x40,
	CQE_SEND_FAILED = 0xd0,
	CQE_RECEIVE_FAILED = 0xe0,
};

#endif
