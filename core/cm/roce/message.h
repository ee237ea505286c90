/* SPDX-License-Identifier: GPL-2.0 */
/* The InfiniBand CM's messages, and the IP header inside their private data. No I/O. */
#ifndef _KEEL_CM_ROCE_MESSAGE_H
#define _KEEL_CM_ROCE_MESSAGE_H

#include <keel/cm.h>

#define CM_MAD_SIZE		256
#define CM_IP_HEADER_SIZE	36

/* The attribute ids, which name the kinds of message. */
enum cm_kind {
	CM_REQ		= 0x10,
	CM_MRA		= 0x11,
	CM_REJ		= 0x12,
	CM_REP		= 0x13,
	CM_RTU		= 0x14,
	CM_DREQ		= 0x15,
	CM_DREP		= 0x16,
	CM_SIDR_REQ	= 0x17,
	CM_SIDR_REP	= 0x18,
};

enum cm_subject { CM_ABOUT_REQ, CM_ABOUT_REP, CM_ABOUT_OTHER };

enum cm_reject_reason {
	CM_REJ_TIMEOUT		= 4,
	CM_REJ_UNKNOWN_ID	= 6,
	CM_REJ_NO_SERVICE	= 8,
	CM_REJ_WRONG_TRANSPORT	= 9,
	CM_REJ_STALE		= 10,
	CM_REJ_WRONG_GID	= 12,
	CM_REJ_WRONG_MTU	= 26,
};

enum cm_sidr_status { CM_SIDR_FOUND, CM_SIDR_NO_SERVICE, CM_SIDR_REJECTED };

/* Any message, in host order and as its sender sees things. Each number is a u64 for the table. */
struct cm_message {
	u64 kind;
	u64 transaction;
	u64 options;			/* with vendor_id, for the providers */
	u64 vendor_id;
	u64 sender_id;
	u64 receiver_id;
	u64 service;
	u64 guid;
	u64 qpn;
	u64 qkey;
	u64 psn;			/* the first that the sender expects */
	u64 responder_resources;
	u64 initiator_depth;
	u64 unreliable;			/* the transport: 0 for RC, 1 for UC */
	u64 flow_control;
	u64 srq;
	u64 retry_cnt;
	u64 rnr_retry;
	u64 mtu;
	u64 flow_label;
	u64 traffic_class;
	u64 hop_limit;
	u64 service_level;
	u64 ack_timeout;
	u64 wait;			/* 4.096 us << wait */
	u64 subject;			/* of a wait or a rejection */
	u64 reason;			/* of a rejection; the status of a look-up */
	u64 detail_length;
	u64 detail;			/* the first 8 bytes of a rejection's */
	struct in6_addr sender_gid;
	struct in6_addr receiver_gid;
	const u8 *data;			/* private; a decoded one points into the MAD */
	unsigned int data_length;
};

unsigned int cm_message_room(enum cm_kind kind);
void cm_message_encode(const struct cm_message *message, u8 mad[CM_MAD_SIZE]);
bool cm_message_decode(struct cm_message *message, const u8 mad[CM_MAD_SIZE]);

void cm_ip_header_encode(u8 to[CM_IP_HEADER_SIZE], const struct keel_endpoint *sender,
			 const struct in6_addr *receiver);
bool cm_ip_header_decode(const u8 from[CM_IP_HEADER_SIZE], struct keel_endpoint *sender,
			 struct in6_addr *receiver);

static inline u64 cm_service(u32 space, u16 port)
{
	return (u64)space << 16 | port;
}

#endif
