/* SPDX-License-Identifier: GPL-2.0 */
/*
 * /dev/infiniband/rdma_cm, a client of the connection manager.
 *
 * Each file has a spinlock, for its ids and their events and groups. An id moves to another
 * file under the locks of both, so an event finds the right one with ucm_lock_file_of().
 * Files, ids and groups are freed after a grace period, since handles are looked up under RCU.
 */
#ifndef _KEEL_UCM_FILE_H
#define _KEEL_UCM_FILE_H

#include <linux/fs.h>

#include "cm/user.h"

extern const struct file_operations ucm_fops;

/* An event channel. */
struct ucm_file {
	spinlock_t lock;		/* both lists, and what the ids keep for the file */
	struct list_head ids;
	struct list_head events;
	wait_queue_head_t readers;
	struct rcu_head rcu;
};

struct ucm_id {
	u32 handle;			/* unique on the host, since ids migrate */
	u64 uid;			/* the library's name for it; 0 until it has one */
	struct keel_cm_id *cm;		/* counted */
	struct keel_gate gate;		/* commands that are working on it */
	enum keel_qp_type qp_type;
	bool is_probe;
	bool dying;

	struct ucm_file *file;		/* NULL until its request has been read */
	struct list_head node;
	struct list_head events;	/* unread */
	u32 unread;			/* how many of them the kernel has made */
	u32 written;			/* and how many the process */
	u32 reported;
	struct list_head groups;
	struct rcu_head rcu;
};

struct ucm_group {
	u32 handle;
	struct ucm_id *id;
	struct list_head node;
	struct socket *membership;
	struct keel_payer payer;
	u32 reported;
	struct rcu_head rcu;
};

/* The oldest headers have neither this command nor its request, which goes on past @arg. */
#define UCM_CMD_WRITE_CM_EVENT 24

struct ucm_write_event {
	u32 id;
	u32 reserved;
	u32 event;
	u32 status;
	u64 arg;
};

/* One command in progress. The request is a kernel copy, padded with zeros. */
struct ucm_call {
	struct file *filp;
	struct ucm_file *file;
	struct ucm_id *id;		/* entered, if the command's row names one */
	union {
		struct rdma_ucm_create_id create;
		struct rdma_ucm_destroy_id destroy;
		struct rdma_ucm_bind bind;
		struct rdma_ucm_resolve_addr resolve;
		struct rdma_ucm_resolve_route route;
		struct rdma_ucm_query query;
		struct rdma_ucm_listen listen;
		struct rdma_ucm_connect connect;
		struct rdma_ucm_accept accept;
		struct rdma_ucm_reject reject;
		struct rdma_ucm_init_qp_attr qp_attr;
		struct rdma_ucm_notify notify;
		struct rdma_ucm_set_option option;
		struct rdma_ucm_join_mcast join;
		struct rdma_ucm_migrate_id migrate;
		struct ucm_write_event write_event;
	} in;
	union {
		u32 handle;
		u32 reported;
		struct rdma_ucm_event_resp event;
		struct rdma_ucm_query_addr_resp addr;
		struct ib_uverbs_qp_attr qp_attr;
		struct {
			u32 count;
			u32 reserved;
			struct ib_path_rec_data first;
		} paths;
	} out;
	size_t room;			/* how much of out the process gets */
};

typedef int ucm_handler(struct ucm_call *call);

/* id.c */
struct ucm_id *ucm_id_alloc(enum keel_qp_type qp_type, gfp_t gfp);
struct ucm_file *ucm_lock_file_of(struct ucm_id *id);
struct ucm_id *ucm_id_enter(struct ucm_file *file, u32 handle);
void ucm_id_adopt(struct ucm_file *file, struct ucm_id *id);
u32 ucm_id_destroy(struct ucm_id *id);
void ucm_ids_exit(void);
ucm_handler ucm_create_id, ucm_destroy_id, ucm_migrate_id;

/* For an id that is in a file. */
DEFINE_CLASS(ucm_file_of, struct ucm_file *, spin_unlock(&_T->lock), ucm_lock_file_of(id),
	     struct ucm_id *id)

/* event.c */
keel_cm_handler ucm_on_event;
struct ucm_event *ucm_join_event(struct ucm_group *group, u64 uid,
				 const struct keel_destination *dest);
void ucm_queue_event(struct ucm_id *id, struct ucm_event *event);
void ucm_move_events(struct ucm_id *id);
void ucm_drop_events(struct ucm_id *id);
void ucm_drop_join(struct ucm_group *group);
ucm_handler ucm_get_event, ucm_write_event;

/* group.c */
void ucm_leave_groups(struct ucm_id *id);
void ucm_groups_exit(void);
ucm_handler ucm_join, ucm_leave;

/* abi.c */
int ucm_read_address(const void *sockaddr, size_t size, struct keel_endpoint *endpoint);
void ucm_write_destination(const struct keel_destination *dest, struct ib_uverbs_ah_attr *out);

/* address.c */
ucm_handler ucm_bind, ucm_listen, ucm_resolve_addr, ucm_resolve_route, ucm_query, ucm_set_option;

/* connection.c */
ucm_handler ucm_connect, ucm_accept, ucm_reject, ucm_notify, ucm_disconnect, ucm_init_qp_attr;

#endif
