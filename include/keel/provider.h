/* SPDX-License-Identifier: GPL-2.0 */
/* What a provider implements, and what the core offers it. See Documentation/providers.md. */
#ifndef _KEEL_PROVIDER_H
#define _KEEL_PROVIDER_H

#include <linux/module.h>
#include <keel/wr.h>

#define KEEL_UDATA_SIZE		256
#define KEEL_UDATA_RANGES	2
#define KEEL_MAX_COUNTERS	64

struct keel_description;

/* Memory of the calling process. */
struct keel_range {
	u64 address;
	size_t length;
	struct keel_umem *umem;
};

/* A page of a card's registers. */
struct keel_registers {
	phys_addr_t address;
	bool write_combining;
};

/* A page of doorbells that a process asks for. The provider fills in all but the first field. */
struct keel_doorbell {
	bool write_combining;
	u32 handle;			/* by which the process gives it back */
	u32 number;			/* the card's, by which the process names it for a queue */
	unsigned long page;		/* at which find_registers finds it */
};

/*
 * The provider's own part of a command and of its reply. Both are kernel
 * copies, padded with zeros; the lengths are those that the process gave.
 */
struct keel_udata {
	u8 in[KEEL_UDATA_SIZE] __aligned(8);
	u8 out[KEEL_UDATA_SIZE] __aligned(8);
	size_t in_length;
	size_t out_length;
	void __user *out_address;	/* where the core will copy the reply to */
	struct keel_range ranges[KEEL_UDATA_RANGES];	/* for keel_udata_pin() alone */
};

/**
 * struct keel_qp_ops - what a provider does for the QPs of one type
 * @create: makes the queues, and raises config.cap to what they hold
 * @modify: gets the complete attributes, with a mask of what changed, and stores them in
 *	qp->attr if it succeeds
 * @query: optional: corrects a copy of qp->attr where traffic has moved it on
 * @describe: optional: adds values to "rdma -dd resource show"
 * @destroy: also removes the completions of a kernel QP from its CQs
 * @doorbell: optional: is for libraries that cannot ring their own
 * @post_send: takes a kernel client's chain up to the first request that it refuses, and
 *	stores that one in *bad_wr. A QP in ERROR takes requests, and flushes them.
 * @post_recv: likewise; is not called for a QP with an SRQ
 * @has_requests: whether a request of a kernel QP is still queued, or a completion of it is
 *	still in a CQ; is needed with attr.kernel_verbs
 *
 * Posting must work in any context, also with interrupts off. The others may sleep.
 */
struct keel_qp_ops {
	int (*create)(struct keel_qp *qp, struct keel_udata *udata);
	int (*modify)(struct keel_qp *qp, const struct keel_qp_attr *attr, u32 mask,
		      struct keel_udata *udata);
	void (*query)(struct keel_qp *qp, struct keel_qp_attr *attr);
	void (*describe)(struct keel_object *obj, struct keel_description *out);
	void (*destroy)(struct keel_qp *qp);
	int (*doorbell)(struct keel_qp *qp);
	int (*post_send)(struct keel_qp *qp, const struct keel_send_wr *wr,
			 const struct keel_send_wr **bad_wr);
	int (*post_recv)(struct keel_qp *qp, const struct keel_recv_wr *wr,
			 const struct keel_recv_wr **bad_wr);
	bool (*has_requests)(struct keel_qp *qp);
};

/* Counters of the QPs that are bound to it: the first so many of the port's, by the same names. */
struct keel_counter_set {
	struct keel_device *dev;
	unsigned int counter_count;

	/* The rest is the core's. */
	u32 id;
	u32 criteria;			/* by which QPs are bound to it; 0 by hand */
	enum keel_qp_type type;		/* these two are of its first QP */
	struct keel_owner owner;
	unsigned int users;
	struct xarray qps;		/* by number */
};

/**
 * struct keel_counter_set_ops - what a provider does for "rdma statistic qp"
 * @size: of a structure that starts with the struct keel_counter_set
 * @create: sets counter_count; the counters start at 0
 * @destroy: no QP is bound to the set, but one may have found it under RCU just now
 * @read: stores the counters' values
 * @bind: optional: the QP is about to get that set, or NULL, as its counter_set. It is not called
 *	for a QP that is being destroyed. The QP's mutex is held.
 *
 * All may sleep. The port's own counters must go on including those of every set.
 */
struct keel_counter_set_ops {
	size_t size;
	int (*create)(struct keel_counter_set *set);
	void (*destroy)(struct keel_counter_set *set);
	void (*read)(struct keel_counter_set *set, u64 *values);
	int (*bind)(struct keel_qp *qp, struct keel_counter_set *set);
};

/**
 * struct keel_device_ops - a provider's constant half of a device
 * @driver_id: selects the userspace library
 * @abi_version: of the provider's part of the commands
 * @object_size: the size of the structure that starts with each core object,
 *	or 0 for a type that the provider does not have
 * @counter_count: how many counters the port has, at most KEEL_MAX_COUNTERS
 * @counter_sets: optional: how it counts for single QPs
 * @numbers_qps: whether creating a QP, other than QP 1, stores a card's own number in its id
 * @qp: the operations for each type of QP, or NULL for a type that the provider does not have
 * @stream: how an iWARP device connects; see <keel/stream.h>
 *
 * The core has checked every argument against the device's attributes and the
 * object's state. Destroy operations cannot fail. All may sleep, except those
 * marked atomic, which must work with interrupts off too; those marked optional may be NULL.
 */
struct keel_device_ops {
	enum rdma_driver_id driver_id;
	u32 abi_version;
	size_t object_size[KEEL_OBJECT_TYPES];
	unsigned int counter_count;
	const struct keel_counter_set_ops *counter_sets;
	bool numbers_qps;
	const struct keel_qp_ops *qp[KEEL_QP_TYPES];
	const struct keel_stream_ops *stream;

	/* private: documented in place */
	void (*release)(struct keel_device *dev);	/* the last call for a device */
	const char *(*counter_name)(unsigned int index);
	void (*read_counters)(struct keel_device *dev, u64 *values);
	u64 (*read_port_counter)(struct keel_device *dev, enum keel_port_counter counter);

	/* Optional, for each type but the QP. */
	void (*describe[KEEL_OBJECT_TYPES])(struct keel_object *obj, struct keel_description *out);

	/*
	 * Under RTNL, and all optional. update_gid is for a new MAC. review_gid is for any
	 * other change of the interface or its parent, and is repeated if it answers -ENOMEM.
	 */
	int (*add_gid)(struct keel_gid *gid, struct net_device *netdev);
	void (*del_gid)(struct keel_gid *gid);
	void (*update_gid)(struct keel_gid *gid, struct net_device *netdev);
	int (*review_gid)(struct keel_gid *gid, struct net_device *netdev);

	/* Optional, all four. */
	int (*create_context)(struct keel_context *ctx, struct keel_udata *udata);
	void (*destroy_context)(struct keel_context *ctx);
	int (*create_pd)(struct keel_pd *pd, struct keel_udata *udata);
	void (*destroy_pd)(struct keel_pd *pd);

	/* Optional, both or none: for a process that imports a context, the replies of creation. */
	int (*query_context)(struct keel_context *ctx, struct keel_udata *udata);
	int (*query_pd)(struct keel_pd *pd, struct keel_udata *udata);

	/* Optional. What the context maps at @page of its file; -ENOENT leaves it to the core. */
	int (*find_registers)(struct keel_context *ctx, unsigned long page,
			      struct keel_registers *registers);

	/*
	 * Optional, both or none. A page that has been put may still be mapped, so no other
	 * context can have it before this one is destroyed.
	 */
	int (*get_doorbell)(struct keel_context *ctx, struct keel_doorbell *doorbell);
	int (*put_doorbell)(struct keel_context *ctx, u32 handle);

	/* A region of the kind KEEL_MR_FAST comes only with attr.kernel_verbs. */
	int (*create_mr)(struct keel_mr *mr, struct keel_udata *udata);
	int (*modify_mr)(struct keel_mr *mr, struct keel_pd *pd,
			 const struct keel_mr_attr *attr);	/* optional */
	void (*destroy_mr)(struct keel_mr *mr);
	/* With attr.on_demand_paging. As keel_object_enter(), but by the region's local key. */
	struct keel_mr *(*enter_mr)(struct keel_device *dev, u32 lkey);
	int (*create_mw)(struct keel_mw *mw, struct keel_udata *udata);
	void (*destroy_mw)(struct keel_mw *mw);

	int (*create_cq)(struct keel_cq *cq, struct keel_udata *udata);
	int (*resize_cq)(struct keel_cq *cq, u32 entries, struct keel_udata *udata); /* optional */
	void (*arm_cq)(struct keel_cq *cq, bool solicited_only);	/* atomic */
	/* Atomic, and only for the kernel's CQs. Returns how many it has stored, at most @count. */
	int (*poll_cq)(struct keel_cq *cq, int count, struct keel_wc *wc);
	u32 (*count_cq)(struct keel_cq *cq);		/* atomic; with attr.kernel_verbs */
	void (*destroy_cq)(struct keel_cq *cq);

	int (*create_srq)(struct keel_srq *srq, struct keel_udata *udata);
	int (*modify_srq)(struct keel_srq *srq, const struct keel_srq_attr *attr, u32 mask,
			  struct keel_udata *udata);
	/* Atomic, like a QP's post_recv. It is needed with attr.kernel_verbs. */
	int (*post_srq_recv)(struct keel_srq *srq, const struct keel_recv_wr *wr,
			     const struct keel_recv_wr **bad_wr);
	void (*destroy_srq)(struct keel_srq *srq);

	int (*create_ah)(struct keel_ah *ah, struct keel_udata *udata);
	void (*destroy_ah)(struct keel_ah *ah);				/* optional */

	/* Optional. The core has joined the group on the network. */
	int (*attach_mcast)(struct keel_qp *qp, const struct in6_addr *group);
	void (*detach_mcast)(struct keel_qp *qp, const struct in6_addr *group);

	/*
	 * Optional, all or none. With them come RU QPs and regions that are bound to a job.
	 * After revoke_job no QP of the job may move data again.
	 */
	size_t job_size;		/* of a structure that starts with the struct keel_job */
	const struct keel_uverbs_qp_semantics *ru_semantics;
	int (*create_job)(struct keel_job *job, struct keel_udata *udata);
	void (*revoke_job)(struct keel_job *job);
	void (*destroy_job)(struct keel_job *job);
	int (*create_jkey)(struct keel_jkey *jkey, struct keel_udata *udata);
};

/* Devices. @size is that of a structure that starts with the struct keel_device. */
struct keel_device *keel_device_alloc(size_t size, const struct keel_device_ops *ops);

static inline bool keel_device_is_gone(const struct keel_device *dev)
{
	return !READ_ONCE(dev->ops);
}

/* A kind of device that "rdma link add NAME type ..." makes, and the core then owns. */
struct keel_link_type {
	const char *name;
	struct keel_device *(*create)(struct net_device *netdev);
	struct list_head node;
};

#define MODULE_ALIAS_KEEL_LINK(name) MODULE_ALIAS("keel-link-" name)

void keel_link_type_register(struct keel_link_type *type);
void keel_link_type_unregister(struct keel_link_type *type);

/* Finding objects from the data path */

/* Under RCU. The object may be on its way to destruction, but its memory stays. */
static inline struct keel_object *
keel_object_find_rcu(struct keel_device *dev, enum keel_object_type type, u32 id)
{
	struct keel_object *obj = xa_load(&dev->objects[type].by_id, id);

	return obj && keel_gate_is_open(&obj->gate) ? obj : NULL;
}

/* The object is not destroyed before keel_object_leave(). */
struct keel_object *keel_object_enter(struct keel_device *dev, enum keel_object_type type, u32 id);

static inline void keel_object_leave(struct keel_object *obj)
{
	keel_gate_leave(&obj->gate);
}

/* Makes destroy fail until keel_object_unuse(). False if destroy came first. */
static inline bool keel_object_use(struct keel_object *obj)
{
	return atomic_inc_unless_negative(&obj->users);
}

static inline void keel_object_unuse(struct keel_object *obj)
{
	/* The user is done with the object before destroy can see it idle. */
	atomic_dec_return_release(&obj->users);
}

/* Under RCU or RTNL. NULL if the port does not have @addr on @netdev now. */
struct keel_gid *keel_gid_find(struct keel_port *port, const struct in6_addr *addr,
			       const struct net_device *netdev, enum keel_gid_type type);

/* Under RCU, both. The job may be on its way to revocation or destruction. */
static inline struct keel_job *keel_job_find_rcu(struct keel_device *dev, u32 id)
{
	return xa_load(&dev->job_ids, id);
}

static inline const struct keel_job_address *keel_job_address_rcu(struct keel_job *job, u32 index)
{
	return xa_load(&job->addresses, index);
}

/* An entry as a path. That holds no count on its GID, since the job does. */
static inline struct keel_path keel_job_path(const struct keel_job *job,
					     const struct keel_job_address *address)
{
	struct keel_path path = {
		.dest	= address->dest,
		.sgid	= &job->dev->port.gids[address->dest.sgid_index],
		.uid	= address->uid,
		.kind	= address->kind,
	};

	memcpy(path.dmac, address->dmac, ETH_ALEN);
	return path;
}

/* Events, from any context */

static inline void keel_object_event(struct keel_object *obj, enum keel_event event)
{
	if (obj->callbacks.event)
		obj->callbacks.event(obj, event);
}

static inline void keel_cq_notify(struct keel_cq *cq)
{
	if (cq->obj.callbacks.completion)
		cq->obj.callbacks.completion(cq);
}

/* Zeroed memory that the context's process can map. Its pages outlive the mapping's owner. */
struct keel_shared {
	void *memory;
	size_t size;
	u64 offset;			/* for mmap() */
	struct keel_context *ctx;
	struct page *pages[];
};

struct keel_shared *keel_shared_alloc(struct keel_context *ctx, size_t size);
struct keel_shared *keel_shared_alloc_first(struct keel_context *ctx, size_t size);
void keel_shared_free(struct keel_shared *shared);

/* Room for a reply of @size bytes, a refusal if the process left less, NULL for the kernel. */
void *keel_udata_reply(struct keel_udata *udata, size_t size);

/* Values that "rdma -dd resource show" prints. The strings must be constants. */
struct keel_description {
	unsigned int count;
	struct {
		const char *name;
		const char *text;	/* if NULL, number is the value */
		u32 number;
	} values[12];
};

static inline void keel_describe(struct keel_description *out, const char *name,
				 const char *text, u32 number)
{
	if (out->count < ARRAY_SIZE(out->values))
		out->values[out->count++] = (typeof(*out->values)){ name, text, number };
}

int keel_mr_check_registration(const struct keel_qp *qp, const struct keel_send_wr *wr, u32 denied);

#endif
