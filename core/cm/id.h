/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An id, and what the files of the connection manager offer one another.
 *
 * Each id has a mutex, and functions named cm_* that take an id expect it held. Nobody
 * waits for a card, a peer, a daemon or a client while holding it. A listener's mutex nests
 * outside that of a request's new id; no other two are ever held together.
 *
 * The tables that lead to ids (ports, requests, a device's ids, port mappings) each have a
 * small lock, which nests inside the mutex. So a look-up takes a reference under the table's
 * lock, drops that, locks the id, and checks that the id still is what was looked for.
 */
#ifndef _KEEL_CM_ID_H
#define _KEEL_CM_ID_H

#include <linux/cleanup.h>
#include <linux/workqueue.h>

#include "addr/resolution.h"
#include "addr/source.h"
#include "state.h"
#include "user.h"

extern struct workqueue_struct *cm_workqueue;

/* What the client gave with an input, or what came from the peer with one. */
struct cm_detail {
	struct keel_conn_param param;
	int status;			/* for the event; the reason, in a rejection that we send */
	unsigned int wait_ms;		/* how long the peer asks us to wait */
};

/* How a kind of device carries connections. All that take an id have it locked. */
struct cm_transport {
	struct cm_device *(*open)(struct keel_device *dev);
	void (*close)(struct cm_device *device);

	/* Optional, these three. Without the first it carries every kind of id. */
	bool (*carries)(const struct keel_cm_id *id);
	/*
	 * Starts or stops listening for an id, as cm_listens_on() now says. After
	 * -EINPROGRESS it calls cm_listen_settled() when the wait is over. To retry or to
	 * time out, it wakes the id, whose work item calls this again.
	 */
	int (*listen)(struct keel_cm_id *id);
	void (*refresh)(struct keel_cm_id *id);			/* before a query */

	/* Sets up the connection before a request or a reply is sent, and may refuse that. */
	int (*begin)(struct keel_cm_id *id, const struct keel_conn_param *param);
	/* How many bytes of private data go with an output. */
	unsigned int (*data_room)(const struct keel_cm_id *id, enum cm_output output);
	/* Called before the id leaves its state. A message that cannot be sent counts as lost. */
	void (*send)(struct keel_cm_id *id, const struct cm_transition *transition,
		     const struct cm_detail *detail);
	/* The peer has not answered yet. It may advance the id. */
	void (*retry)(struct keel_cm_id *id);
	int (*qp_attr)(const struct keel_cm_id *id, struct keel_qp_attr *attr, u32 *mask);
	void (*detach)(struct keel_cm_id *id);			/* frees transport_data */
};

/* Part of a transport's own structure. */
struct cm_device {
	struct keel_device *dev;
	const struct cm_transport *transport;
	struct list_head node;
	struct keel_event_handler event_handler;
	struct work_struct address_work;
	atomic_t gid_changes;

	spinlock_t lock;		/* the rest */
	struct list_head ids;		/* of struct cm_device_link */
	bool accepting;			/* whether more ids may come to it */
};

/* An entry in a device's list. One without an id marks how far a walk has got. */
struct cm_device_link {
	struct list_head node;
	struct keel_cm_id *id;
};

/* An id's entry in the port table. It is a copy, which others read without the id's lock. */
struct cm_binding {
	struct hlist_node node;
	struct keel_domain domain;
	struct keel_endpoint local;
	u32 space;
	bool reuse_address;
	bool one_family;
	bool listening;
};

/* What the two sides have agreed so far. */
struct cm_agreed {
	u32 qpn;
	u32 dest_qpn;
	u32 rq_psn;
	u32 sq_psn;
	u32 qkey;
	u8 mtu;
	u8 max_rd_atomic;
	u8 max_dest_rd_atomic;
	u8 retry_cnt;
	u8 rnr_retry;
	u8 ack_timeout;
};

struct keel_cm_id {
	struct kref ref;
	struct rcu_head rcu;
	u32 index;			/* unique on the host */
	enum rdma_ucm_port_space space;
	enum keel_qp_type qp_type;
	struct workqueue_struct *wq;	/* a kernel client's; NULL for a process */
	atomic_t backlog_used;

	struct mutex lock;		/* the rest */
	enum cm_state state;
	bool has_client;		/* an id outlives its client until the peer has been told */
	bool released;			/* only references are left */
	bool holds_device;		/* it is inside the device's kernel_users */

	keel_cm_handler *handler;	/* NULL once the client has begun to destroy it */
	void *context;
	struct list_head events;	/* that the handler has not had yet */
	struct work_struct event_work;
	struct task_struct *handler_task;
	bool announced;			/* the client knows of it */

	/* All but the owner and the payer go when the client does. */
	struct keel_domain domain;	/* holds its namespace */
	const char *kernel_name;
	struct keel_owner owner;
	struct keel_payer payer;	/* stays its creator's, or its listener's */
	struct mem_cgroup *memcg;	/* pays for the requests that come to a listener */

	struct keel_endpoint local;
	struct keel_endpoint peer;
	struct cm_binding binding;
	int client_vrf;			/* domain.vrf may follow the address */
	u32 backlog;
	bool bound_by_client;
	bool address_chosen;		/* by resolving, for a client that named none */
	bool port_chosen;		/* likewise */
	bool reuse_address;
	bool one_family;
	u8 barred_protocols;		/* a bit for each enum keel_protocol */
	bool own_traffic_class;		/* so do not take the peer's */
	bool own_ack_timeout;
	bool passive;

	struct cm_device *device;	/* and resolution.path.sgid is held */
	struct cm_device_link device_link;
	u64 gid_retired_at;		/* as last reported */
	u8 source_mac[ETH_ALEN];	/* likewise */
	struct cm_next_hop *next_hop;	/* while it is watched; hops_mutex guards the next two */
	struct list_head next_hop_node;
	u8 next_hop_mac[ETH_ALEN] __aligned(2);	/* that the client's QP has; zeroes if unknown */
	struct keel_resolution resolution;
	struct {
		struct in6_addr source;
		long device_index;
	} tried;			/* by the last resolving, even if it failed */
	struct cm_agreed agreed;
	void *transport_data;
	struct iw_listener *iw_listener;	/* also of a listener that is on no device */
	bool listen_pending;

	struct delayed_work work;	/* for the clock, the resolver, and the last put */
	unsigned long entered;		/* the state */
	unsigned long deadline;
	unsigned long next_try;
	unsigned int interval_ms;	/* between tries; while resolving, the time-out */
};

static inline struct keel_path *cm_path(struct keel_cm_id *id)
{
	return &id->resolution.path;
}

static inline bool cm_is_kernel(const struct keel_cm_id *id)
{
	return id->wq;
}

#define cm_refuse(id, err, ...) keel_refuse_for(&(id)->owner, err, __VA_ARGS__)

/* event.c */
void cm_queue_event(struct keel_cm_id *id, const struct keel_cm_event *event);
void cm_stop_events(struct keel_cm_id *id, struct list_head *undelivered);
void cm_discard_events(struct list_head *undelivered);
void cm_event_work(struct work_struct *work);
void cm_deliver_to_process(struct keel_cm_id *id);
void cm_await_delivery(struct keel_cm_id *id);

/* id.c. Those that return an id return it locked and with a reference, or return NULL. */
struct keel_cm_id *cm_id_find(u32 index);
struct keel_cm_id *cm_id_lock_live(struct keel_cm_id *counted);
struct keel_cm_id *cm_id_spawn(struct keel_cm_id *listener);
void cm_id_unlock_put(struct keel_cm_id *id);
void cm_id_release(struct keel_cm_id *id);
void cm_id_mark_listener(struct keel_cm_id *id);
struct keel_cm_id *cm_id_get_next(unsigned long *index, bool listeners_only);
int cm_refuse_state(struct keel_cm_id *id, const char *action);
void cm_wake_at(struct keel_cm_id *id, unsigned long time);

/*
 * Whoever holds the lock has a reference too. Once it is dropped, a handler may destroy
 * the id while mutex_unlock() is still using the mutex.
 */
DEFINE_GUARD(cm_id, struct keel_cm_id *, mutex_lock(&keel_cm_get(_T)->lock), cm_id_unlock_put(_T))
DEFINE_FREE(cm_id, struct keel_cm_id *, _T ? cm_id_unlock_put(_T) : (void)0)

/* query.c */
struct keel_destination cm_destination(const struct keel_cm_id *id);

/* device.c. The GIDs are of devices that suit @id, and come with a count. */
struct keel_gid *cm_get_gid_of(const struct keel_cm_id *id, const struct keel_source *source,
			       const struct cm_transport *only);
struct keel_gid *cm_get_any_gid(const struct keel_cm_id *id, int vrf,
				const struct cm_transport *only);
void cm_device_init(struct cm_device *device, struct keel_device *dev,
		    const struct cm_transport *transport);
struct cm_device *cm_device_of(const struct keel_device *dev);
bool cm_device_suits(const struct cm_device *device, const struct keel_cm_id *id);
bool cm_listens_on(const struct keel_cm_id *id, const struct cm_transport *transport);
int cm_update_listener(struct keel_cm_id *id);
int cm_attach(struct keel_cm_id *id, struct keel_gid *held);
void cm_detach(struct keel_cm_id *id);
void cm_unhold_device(struct keel_cm_id *id);
void cm_devices_init(void);
void cm_devices_exit(void);

/* next_hop.c */
void cm_next_hop_watch(struct keel_cm_id *id);
void cm_next_hop_check(struct keel_cm_id *id);
void cm_next_hop_unwatch(struct keel_cm_id *id);
void cm_next_hops_init(void);
void cm_next_hops_exit(void);

/* port.c */
bool cm_has_port(const struct keel_cm_id *id);
int cm_port_take(struct keel_cm_id *id);
int cm_port_listen(struct keel_cm_id *id);
void cm_port_update(struct keel_cm_id *id);
void cm_port_release(struct keel_cm_id *id);
struct keel_cm_id *cm_port_get_listener(const struct keel_domain *domain, u32 space,
					const struct keel_endpoint *local);

/* listener.c */
void cm_listen_settled(struct keel_cm_id *id);
bool cm_is_listening(const struct keel_cm_id *id);
bool cm_backlog_has_room(const struct keel_cm_id *listener);
void cm_queue_request(struct keel_cm_id *listener, struct keel_cm_id *id,
		      const struct keel_conn_param *param);

/* address.c */
int cm_bind(struct keel_cm_id *id, const struct keel_endpoint *local);
void cm_resolving_tick(struct keel_cm_id *id);

/* connection.c */
const struct cm_transition *cm_advance(struct keel_cm_id *id, enum cm_input input,
				       const struct cm_detail *detail);
void cm_connection_tick(struct keel_cm_id *id);

extern const struct cm_transport cm_roce_transport, cm_iwarp_transport;

#endif
