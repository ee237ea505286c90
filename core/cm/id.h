/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One mutex, cm_lock, guards every id, the port spaces and the transports'
 * tables. Nothing waits for the network or for userspace while holding it. It
 * nests inside keel_devices_lock, and outside the verbs' locks. Functions named
 * cm_* expect it held.
 */
#ifndef _KEEL_CM_ID_H
#define _KEEL_CM_ID_H

#include <linux/workqueue.h>

#include "addr/resolution.h"
#include "addr/source.h"
#include "cm.h"
#include "state.h"

extern struct mutex cm_lock;
extern struct xarray cm_ids;
extern struct workqueue_struct *cm_workqueue;

/* What the client gave with an input, or what came from the peer with one. */
struct cm_detail {
	struct keel_cm_offer offer;
	int status;			/* for the event; the reason, in a rejection that we send */
	unsigned int wait_ms;		/* how long the peer asks us to wait */
};

/* How a kind of device carries connections. */
struct cm_transport {
	struct cm_device *(*open)(struct keel_device *dev);	/* without cm_lock */
	void (*close)(struct cm_device *device);		/* without cm_lock */

	/* Optional, these three. Without the first it carries every kind of id. */
	bool (*carries)(const struct keel_cm_id *id);
	/*
	 * Starts or stops hearing for an id, as cm_listens_on() now says. After
	 * -EINPROGRESS it calls cm_listen_settled(), and has the id woken if it must.
	 */
	int (*listen)(struct keel_cm_id *id);
	void (*refresh)(struct keel_cm_id *id);			/* before a query */

	/* The last chance to refuse a request or a reply. */
	int (*begin)(struct keel_cm_id *id, const struct keel_cm_offer *offer);
	/* How many bytes of the client's own go with an output. */
	unsigned int (*data_room)(const struct keel_cm_id *id, enum cm_output output);
	/* Called before the id leaves the state in which it says this. A failure is a loss. */
	void (*say)(struct keel_cm_id *id, const struct cm_transition *transition,
		    const struct cm_detail *detail);
	/* The peer has not answered yet. It may advance the id. */
	void (*repeat)(struct keel_cm_id *id);
	int (*qp_attr)(const struct keel_cm_id *id, struct keel_qp_attr *attr, u32 *mask);
	void (*forget)(struct keel_cm_id *id);
};

/* Part of a transport's own structure, which sets the first three when it opens. */
struct cm_device {
	struct keel_device *dev;
	const struct cm_transport *transport;
	struct list_head ids;
	bool accepting;			/* whether more ids may come to it */
	struct list_head node;
	struct keel_listener listener;
	struct work_struct address_work;
};

/* What the two sides have agreed so far. */
struct cm_terms {
	u32 qpn;
	u32 peer_qpn;
	u32 rq_psn;
	u32 sq_psn;
	u32 qkey;
	u8 mtu;
	u8 max_reads;
	u8 max_peer_reads;
	u8 retries;
	u8 rnr_retries;
	u8 ack_timeout;
};

struct keel_cm_id {
	u32 index;			/* in cm_ids */
	enum cm_state state;
	enum rdma_ucm_port_space space;
	enum keel_qp_type qp_type;

	/* All but the owner go when the client does. The id stays until the peer is told. */
	keel_cm_handler *handler;
	void *context;
	struct keel_domain domain;	/* holds its namespace */
	const char *kernel_name;
	struct keel_owner owner;
	struct keel_payer payer;	/* stays its creator's, or its listener's */
	struct mem_cgroup *memcg;	/* pays for the requests that come to a listener */

	struct keel_endpoint local;
	struct keel_endpoint peer;
	struct hlist_node port_node;	/* hashed while it holds local.port */
	int client_vrf;			/* domain.vrf may follow the address */
	bool bound_by_client;
	bool address_chosen;		/* by resolving, for a client that named none */
	bool port_chosen;		/* likewise */
	bool reuse_address;
	bool one_family;
	bool own_traffic_class;		/* so do not take the peer's */
	bool own_ack_timeout;
	bool passive;

	struct cm_device *device;	/* and resolution.path.sgid is held */
	struct list_head device_node;
	u64 gid_retired_at;		/* as last reported */
	u8 source_mac[ETH_ALEN];	/* likewise */
	struct cm_next_hop *next_hop;	/* while it is watched */
	struct list_head next_hop_node;
	u8 next_hop_mac[ETH_ALEN] __aligned(2);	/* that the client's QP has; zeroes if unknown */
	struct keel_resolution resolution;
	struct {
		struct in6_addr source;
		long device_index;
	} tried;			/* by the last resolving, even if it failed */
	struct cm_terms terms;
	void *transport_data;
	struct iwarp_door *door;	/* a listener's, which may be on no device */
	bool listen_pending;

	struct delayed_work work;	/* for the clock, the resolver, and freeing */
	unsigned long entered;		/* the state */
	unsigned long deadline;
	unsigned long next_try;
	unsigned int interval_ms;	/* between tries, or of resolving in all */
	bool freed;
};

static inline struct keel_path *cm_path(struct keel_cm_id *id)
{
	return &id->resolution.path;
}

struct keel_destination cm_destination(const struct keel_cm_id *id);

#define cm_refuse(id, err, ...) keel_refuse_for(&(id)->owner, err, __VA_ARGS__)

/* id.c */
struct keel_cm_id *cm_id_spawn(struct keel_cm_id *listener);
void cm_id_free(struct keel_cm_id *id);
int cm_notify(struct keel_cm_id *id, struct keel_cm_event *event);
int cm_refuse_state(struct keel_cm_id *id, const char *action);
void cm_wake_at(struct keel_cm_id *id, unsigned long time);

/* device.c. The GIDs are of devices that suit @id, and come with a count. */
struct keel_gid *cm_get_gid_of(const struct keel_cm_id *id, const struct keel_source *source,
			       const struct cm_transport *only);
struct keel_gid *cm_get_any_gid(const struct keel_cm_id *id, int vrf,
				const struct cm_transport *only);
bool cm_listens_on(const struct keel_cm_id *id, const struct cm_transport *transport);
int cm_update_listener(struct keel_cm_id *id);
void cm_attach(struct keel_cm_id *id, struct keel_gid *held);
void cm_detach(struct keel_cm_id *id);
void cm_devices_init(void);
void cm_devices_exit(void);

/* next_hop.c */
void cm_next_hop_watch(struct keel_cm_id *id);
void cm_next_hop_unwatch(struct keel_cm_id *id);
void cm_next_hops_init(void);
void cm_next_hops_exit(void);

/* port.c */
int cm_port_take(struct keel_cm_id *id);
int cm_port_monopolise(struct keel_cm_id *id);
void cm_port_release(struct keel_cm_id *id);
struct keel_cm_id *cm_port_find_listener(const struct keel_domain *domain, u32 space,
					 const struct keel_endpoint *local);

/* address.c */
void cm_listen_settled(struct keel_cm_id *id);
void cm_resolving_tick(struct keel_cm_id *id);

/* connection.c */
const struct cm_transition *cm_advance(struct keel_cm_id *id, enum cm_input input,
				       const struct cm_detail *detail);
int cm_offer_request(struct keel_cm_id *listener, struct keel_cm_id *id,
		     const struct keel_cm_offer *offer);
void cm_connection_tick(struct keel_cm_id *id);

extern const struct cm_transport cm_roce_transport, cm_iwarp_transport;

#endif
