/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The connection manager. /dev/infiniband/rdma_cm is one of its clients.
 *
 * A client moves its own QP, with the attributes of keel_cm_qp_attr(). Every
 * function may sleep, and none waits for the network: results come as events.
 */
#ifndef _KEEL_CM_CM_H
#define _KEEL_CM_CM_H

#include <keel/stream.h>
#include <rdma/rdma_user_cm.h>

/* Where a client stands on the network. */
struct keel_cm_site {
	struct net *net;
	int vrf;			/* its ifindex, or 0 for none */
	const char *kernel_name;	/* NULL for the calling process */
};

/* The values are part of the user ABI. */
enum keel_cm_event_type {
	KEEL_CM_ADDR_RESOLVED	= 0,
	KEEL_CM_ADDR_ERROR	= 1,
	KEEL_CM_ROUTE_RESOLVED	= 2,
	KEEL_CM_REQUEST		= 4,
	KEEL_CM_RESPONSE	= 5,	/* RoCE: move the QP, then keel_cm_accept() */
	KEEL_CM_CONNECT_ERROR	= 6,
	KEEL_CM_UNREACHABLE	= 7,
	KEEL_CM_REJECTED	= 8,
	KEEL_CM_ESTABLISHED	= 9,
	KEEL_CM_DISCONNECTED	= 10,
	KEEL_CM_DEVICE_REMOVAL	= 11,
	KEEL_CM_ADDR_CHANGE	= 14,
	KEEL_CM_TIMEWAIT_EXIT	= 15,
};

struct keel_cm_event {
	enum keel_cm_event_type type;
	int status;			/* an errno, or the reason of a rejection on RoCE */
	struct keel_cm_offer offer;
	struct keel_destination dest;	/* for a datagram service that has been found */
	struct keel_cm_id *new_id;	/* for a request */
};

/*
 * An id's events come one at a time, in order, with the connection manager's
 * lock held: the handler may sleep, but calls none of the functions below.
 *
 * For a request, it stores the new id's @context through @new_context and returns
 * 0, or returns an error to have the request ignored so that the peer repeats it.
 */
typedef int keel_cm_handler(void *context, const struct keel_cm_event *event, void **new_context);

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
};

#define KEEL_CM_QKEY			0x01234567
#define KEEL_CM_REJECT_CONSUMER		28
#define KEEL_CM_REJECT_VENDOR_OPTION	35

struct keel_cm_id *keel_cm_create(const struct keel_cm_site *site, enum rdma_ucm_port_space space,
				  enum keel_qp_type qp_type, keel_cm_handler *handler,
				  void *context);
/* No event comes after this. The peer is told, for as long as that takes. */
void keel_cm_destroy(struct keel_cm_id *id);
int keel_cm_set_option(struct keel_cm_id *id, enum keel_cm_option option, u32 value);
int keel_cm_query(struct keel_cm_id *id, struct keel_cm_info *info);

int keel_cm_bind(struct keel_cm_id *id, const struct keel_endpoint *local);
int keel_cm_listen(struct keel_cm_id *id);
int keel_cm_resolve_addr(struct keel_cm_id *id, const struct keel_endpoint *local,
			 const struct keel_endpoint *peer, unsigned int timeout_ms);
int keel_cm_resolve_route(struct keel_cm_id *id);

int keel_cm_connect(struct keel_cm_id *id, const struct keel_cm_offer *offer);
int keel_cm_accept(struct keel_cm_id *id, const struct keel_cm_offer *offer);
int keel_cm_reject(struct keel_cm_id *id, u16 reason, const void *data, u8 length);
int keel_cm_established(struct keel_cm_id *id);
int keel_cm_disconnect(struct keel_cm_id *id);
int keel_cm_qp_attr(struct keel_cm_id *id, enum keel_qp_state state, struct keel_qp_attr *attr,
		    u32 *mask);

/* Returns a membership for keel_cm_leave(), which is NULL for a sender alone. */
struct socket *keel_cm_join(struct keel_cm_id *id, const struct in6_addr *group, bool send_only,
			    struct keel_destination *dest);
void keel_cm_leave(struct socket *membership);

/* An id as "rdma resource" lists it. The caller puts owner.pid. */
struct keel_cm_listing {
	struct keel_cm_info info;
	struct keel_owner owner;
	const char *kernel_name;
	u32 space;
	u32 qpn;
	u8 qp_type;
	u8 state;			/* in that tool's numbering */
};

bool keel_cm_list_next(const struct keel_device *dev, unsigned long *index,
		       struct keel_cm_listing *listing);

/* How far resolving got, and what it found. */
struct keel_cm_findings {
	enum keel_resolver_step step;
	struct in6_addr source;		/* a wildcard if there is none */
	long device_index;		/* or -1 */
	u32 gid_index;
	enum keel_path_kind kind;
	u8 mac[ETH_ALEN];
	struct in6_addr next_hop;
};

void keel_cm_findings(struct keel_cm_id *id, struct keel_cm_findings *findings);
void keel_cm_set_owner(struct keel_cm_id *id);

int keel_cm_init(void);
void keel_cm_exit(void);

#endif
