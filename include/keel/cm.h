/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The connection manager, for RoCE and iWARP alike. See Documentation/clients.md.
 *
 * Every function may sleep. None waits for a peer: results come as events.
 */
#ifndef _KEEL_CM_H
#define _KEEL_CM_H

#include <keel/verbs.h>
#include <rdma/rdma_user_cm.h>

struct keel_cm_id;

/*
 * What one side of a connection tells the other. In an event, the two depths are
 * already seen from our side: initiator_depth is how many reads we may have outstanding.
 */
struct keel_conn_param {
	const void *private_data;
	u8 private_data_len;
	u32 qpn;
	u32 qkey;			/* datagrams only; 0 for KEEL_CM_QKEY */
	u8 initiator_depth;
	u8 responder_resources;
	u8 retry_cnt;
	u8 rnr_retry;
	bool srq;
	bool flow_control;
	u32 vendor_id;			/* with options, for the two providers to read (ECE) */
	u32 options;
};

/* The values are part of the user ABI. */
enum keel_cm_event_type {
	KEEL_CM_ADDR_RESOLVED	= 0,
	KEEL_CM_ADDR_ERROR	= 1,
	KEEL_CM_ROUTE_RESOLVED	= 2,
	KEEL_CM_REQUEST		= 4,
	KEEL_CM_RESPONSE	= 5,	/* RoCE only: keel_cm_ready_qp(), then keel_cm_accept() */
	KEEL_CM_CONNECT_ERROR	= 6,
	KEEL_CM_UNREACHABLE	= 7,
	KEEL_CM_REJECTED	= 8,
	KEEL_CM_ESTABLISHED	= 9,
	KEEL_CM_DISCONNECTED	= 10,
	KEEL_CM_DEVICE_REMOVAL	= 11,	/* the device waits until a kernel client destroys the id */
	KEEL_CM_ADDR_CHANGE	= 14,
	KEEL_CM_TIMEWAIT_EXIT	= 15,
};

struct keel_cm_event {
	enum keel_cm_event_type type;
	int status;			/* an errno, or the reason of a rejection on RoCE */
	struct keel_conn_param param;	/* its private data lasts until the handler returns */
	struct keel_destination dest;	/* for a datagram service that has been found */
	struct keel_cm_id *new_id;	/* for a request; the client must destroy it one day */
};

/*
 * An id's events come one at a time and in order, with no lock of the connection manager
 * held. The handler may sleep, use the verbs, and call any function below on any id,
 * including keel_cm_destroy() on its own.
 *
 * A request is an event of the listener. Its new id has the listener's handler and context
 * until keel_cm_set_handler(), and gets no event before the listener's handler has returned.
 */
typedef void keel_cm_handler(struct keel_cm_id *id, const struct keel_cm_event *event,
			     void *context);

/**
 * struct keel_cm_config - what an id is made with; those of requests inherit it
 * @name: the client's, for "rdma resource"; it must last until the id is destroyed
 * @net: the namespace of its addresses, on which it takes a reference
 * @vrf: the ifindex of a VRF, or 0 for none
 * @space: RDMA_PS_TCP, RDMA_PS_UDP or RDMA_PS_IB
 * @qp_type: RC, UC or UD
 * @wq: where the handler runs. The queue is the client's own, so that its handlers can
 *	delay nobody else's, and so that destroying it outwaits the last of them.
 * @handler: gets the events
 * @context: for the handler
 */
struct keel_cm_config {
	const char *name;
	struct net *net;
	int vrf;
	enum rdma_ucm_port_space space;
	enum keel_qp_type qp_type;
	struct workqueue_struct *wq;
	keel_cm_handler *handler;
	void *context;
};

/* An id as it is at one moment. */
struct keel_cm_info {
	struct keel_endpoint local;
	struct keel_endpoint peer;
	bool has_local;
	bool has_peer;
	bool has_device;
	bool has_path;
	u32 device_index;
	__be64 device_guid;
	struct in6_addr sgid;
	struct keel_destination dest;
	enum keel_mtu mtu;
	u8 ack_timeout;
};

enum keel_cm_option {
	KEEL_CM_TRAFFIC_CLASS,
	KEEL_CM_REUSE_ADDRESS,
	KEEL_CM_ONE_FAMILY,		/* a wildcard IPv6 listener takes no IPv4 */
	KEEL_CM_ACK_TIMEOUT,
	KEEL_CM_PROTOCOLS,		/* a bit for each enum keel_protocol that it may use */
};

#define KEEL_CM_QKEY			0x01234567
#define KEEL_CM_REJECT_CONSUMER		28
#define KEEL_CM_REJECT_VENDOR_OPTION	35

struct keel_cm_id *keel_cm_create(const struct keel_cm_config *config);
void keel_cm_destroy(struct keel_cm_id *id);
void keel_cm_set_handler(struct keel_cm_id *id, keel_cm_handler *handler, void *context);
int keel_cm_set_option(struct keel_cm_id *id, enum keel_cm_option option, u32 value);
int keel_cm_query(struct keel_cm_id *id, struct keel_cm_info *info);
struct keel_device *keel_cm_device(struct keel_cm_id *id);

int keel_cm_bind(struct keel_cm_id *id, const struct keel_endpoint *local);
int keel_cm_listen(struct keel_cm_id *id, u32 backlog);
int keel_cm_resolve_addr(struct keel_cm_id *id, const struct keel_endpoint *local,
			 const struct keel_endpoint *peer, unsigned int timeout_ms);
int keel_cm_resolve_route(struct keel_cm_id *id);

int keel_cm_connect(struct keel_cm_id *id, const struct keel_conn_param *param);
int keel_cm_accept(struct keel_cm_id *id, const struct keel_conn_param *param);
int keel_cm_reject(struct keel_cm_id *id, u16 reason, const void *data, u8 length);
int keel_cm_established(struct keel_cm_id *id);
int keel_cm_disconnect(struct keel_cm_id *id);

int keel_cm_qp_attr(struct keel_cm_id *id, enum keel_qp_state state, struct keel_qp_attr *attr,
		    u32 *mask);
int keel_cm_init_qp(struct keel_cm_id *id, struct keel_qp *qp);
int keel_cm_ready_qp(struct keel_cm_id *id, struct keel_qp *qp);

#endif
