// SPDX-License-Identifier: GPL-2.0
/* The objects of the verbs in "rdma resource". A QP or an MR is read under its mutex. */

#include <keel/odp.h>

#include "counter.h"
#include "verbs/verbs.h"

#define MAX_SRQ_RANGES 64

static bool may_see_keys(const struct nldev_request *request)
{
	return netlink_capable(request->skb, CAP_NET_ADMIN);
}

static int put_users(struct sk_buff *skb, const struct keel_object *obj)
{
	return nldev_put_u64(skb, RDMA_NLDEV_ATTR_RES_USECNT, max(atomic_read(&obj->users), 0));
}

static int put_context(struct sk_buff *skb, const struct keel_object *obj)
{
	if (obj->ctx->kernel_name)
		return 0;
	return nldev_put_u32(skb, RDMA_NLDEV_ATTR_RES_CTXN, obj->ctx->obj.id);
}

static int nldev_fill_qp(struct nldev_request *request, struct keel_object *obj)
{
	struct keel_qp *qp = container_of(obj, struct keel_qp, obj);
	struct sk_buff *skb = request->reply;
	struct keel_qp_attr attr;

	keel_qp_query_locked(qp, &attr);
	/* Who knows a PSN can forge the next packet. The tool shows no QP without one. */
	if (!uid_eq(obj->owner.uid, current_euid()) && !may_see_keys(request)) {
		attr.sq_psn = 0;
		attr.rq_psn = 0;
	}
	/* The tool asks for the QPs of the port, and again for those that have none yet. */
	if (!attr.port && request->attr[RDMA_NLDEV_ATTR_PORT_INDEX])
		return NLDEV_NOTHING;
	if (attr.port && nldev_put_u32(skb, RDMA_NLDEV_ATTR_PORT_INDEX, attr.port))
		return -EMSGSIZE;
	if (!keel_qp_is_datagram(qp) && qp->config.type != KEEL_QP_RU &&
	    (nldev_put_u32(skb, RDMA_NLDEV_ATTR_RES_RQPN, attr.dest_qpn) ||
	     nldev_put_u32(skb, RDMA_NLDEV_ATTR_RES_RQ_PSN, attr.rq_psn) ||
	     nldev_put_u8(skb, RDMA_NLDEV_ATTR_RES_PATH_MIG_STATE, attr.migration_state)))
		return -EMSGSIZE;
	return nldev_put_u32(skb, RDMA_NLDEV_ATTR_RES_SQ_PSN, attr.sq_psn) ?:
	       nldev_put_u8(skb, RDMA_NLDEV_ATTR_RES_TYPE, qp->config.type) ?:
	       nldev_put_u8(skb, RDMA_NLDEV_ATTR_RES_STATE, attr.state);
}

static int nldev_fill_cq(struct nldev_request *request, struct keel_object *obj)
{
	struct sk_buff *skb = request->reply;

	return nldev_put_u32(skb, RDMA_NLDEV_ATTR_RES_CQE,
			     READ_ONCE(container_of(obj, struct keel_cq, obj)->entries)) ?:
	       nldev_put_u8(skb, RDMA_NLDEV_ATTR_DEV_DIM, false) ?:
	       put_users(skb, obj) ?: put_context(skb, obj);
}

static int nldev_fill_mr(struct nldev_request *request, struct keel_object *obj)
{
	struct keel_mr *mr = container_of(obj, struct keel_mr, obj);
	struct sk_buff *skb = request->reply;

	if (may_see_keys(request) && (nldev_put_u32(skb, RDMA_NLDEV_ATTR_RES_RKEY, mr->rkey) ||
				      nldev_put_u32(skb, RDMA_NLDEV_ATTR_RES_LKEY, mr->lkey)))
		return -EMSGSIZE;
	return nldev_put_u64(skb, RDMA_NLDEV_ATTR_RES_MRLEN, mr->length);
}

/* Under mlx5_ib's names. A pinned region is listed with none. */
static int nldev_fill_mr_counters(struct nldev_request *request, struct keel_object *obj)
{
	static const char *const names[KEEL_ODP_COUNTERS] = {
		[KEEL_ODP_FAULTS]			= "page_faults",
		[KEEL_ODP_FAULTS_HANDLED]		= "page_faults_handled",
		[KEEL_ODP_INVALIDATIONS]		= "page_invalidations",
		[KEEL_ODP_INVALIDATIONS_HANDLED]	= "page_invalidations_handled",
		[KEEL_ODP_PREFETCHES]			= "page_prefetch",
	};
	const struct keel_odp *odp = keel_mr_odp(container_of(obj, struct keel_mr, obj));
	struct nlattr *table;

	if (!odp)
		return 0;
	table = nla_nest_start(request->reply, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
	if (!table)
		return -EMSGSIZE;
	for (int i = 0; i < KEEL_ODP_COUNTERS; i++) {
		/* A count that is being raised just now may be read either way. */
		if (data_race(nldev_put_counter(request->reply, names[i], i, odp->counters)))
			return -EMSGSIZE;
	}
	nla_nest_end(request->reply, table);
	return 0;
}

static int nldev_fill_pd(struct nldev_request *request, struct keel_object *obj)
{
	struct sk_buff *skb = request->reply;

	/* No PD has a key for all of memory, and 0 is how the tool is told so. */
	if (may_see_keys(request) && nldev_put_u32(skb, RDMA_NLDEV_ATTR_RES_LOCAL_DMA_LKEY, 0))
		return -EMSGSIZE;
	return put_users(skb, obj) ?: put_context(skb, obj);
}

static int put_qp_range(struct sk_buff *skb, u32 first, u32 last)
{
	struct nlattr *entry = nla_nest_start(skb, RDMA_NLDEV_ATTR_RES_QP_ENTRY);

	if (!entry || (first == last ? nldev_put_u32(skb, RDMA_NLDEV_ATTR_RES_LQPN, first) :
				       nldev_put_u32(skb, RDMA_NLDEV_ATTR_MIN_RANGE, first) ||
				       nldev_put_u32(skb, RDMA_NLDEV_ATTR_MAX_RANGE, last)))
		return -EMSGSIZE;
	nla_nest_end(skb, entry);
	return 0;
}

static int nldev_fill_srq(struct nldev_request *request, struct keel_object *obj)
{
	struct xarray *qps = &container_of(obj, struct keel_srq, obj)->qps;
	struct sk_buff *skb = request->reply;
	struct nlattr *table = nla_nest_start(skb, RDMA_NLDEV_ATTR_RES_QP);
	unsigned long first = 0, end;

	if (!table)
		return -EMSGSIZE;
	for (int i = 0; i < MAX_SRQ_RANGES && xa_find(qps, &first, ULONG_MAX, XA_PRESENT); i++) {
		for (end = first + 1; xa_load(qps, end); end++)
			;
		if (put_qp_range(skb, first, end - 1))
			return -EMSGSIZE;
		first = end;
	}
	nla_nest_end(skb, table);
	return nldev_put_u8(skb, RDMA_NLDEV_ATTR_RES_TYPE, IB_UVERBS_SRQT_BASIC);
}

static int put_provider_values(struct sk_buff *skb, struct keel_object *obj)
{
	void (*describe)(struct keel_object *obj, struct keel_description *out);
	struct keel_description description;
	struct nlattr *table;

	if (obj->type == KEEL_OBJECT_QP)
		describe = container_of(obj, struct keel_qp, obj)->ops->describe;
	else
		describe = obj->dev->ops->describe[obj->type];
	description.count = 0;
	if (describe)
		describe(obj, &description);
	if (!description.count)
		return 0;

	table = nla_nest_start_noflag(skb, RDMA_NLDEV_ATTR_DRIVER);
	if (!table)
		return -EMSGSIZE;
	for (unsigned int i = 0; i < description.count; i++) {
		const typeof(*description.values) *value = &description.values[i];

		if (nla_put_string(skb, RDMA_NLDEV_ATTR_DRIVER_STRING, value->name) ||
		    (value->text ? nla_put_string(skb, RDMA_NLDEV_ATTR_DRIVER_STRING, value->text) :
				   nldev_put_u32(skb, RDMA_NLDEV_ATTR_DRIVER_U32, value->number)))
			return -EMSGSIZE;
	}
	nla_nest_end(skb, table);
	return 0;
}

static int put_fields(struct nldev_request *request, struct keel_object *obj, pid_t pid)
{
	const struct nldev_resource *resource = request->resource;
	struct sk_buff *skb = request->reply;
	int result;

	result = resource->fill ? resource->fill(request, obj) : 0;
	if (!result && obj->pd && pid)
		result = nldev_put_u32(skb, RDMA_NLDEV_ATTR_RES_PDN, obj->pd->obj.id);
	return result ?: nldev_put_identity(request, obj->id, pid, obj->ctx->kernel_name) ?:
	       put_provider_values(skb, obj);
}

/* NLDEV_NOTHING if the object is not for this reader or this request. */
static int put_object(struct nldev_request *request, struct keel_object *obj)
{
	pid_t pid = keel_nl_visible_pid(&obj->owner);

	if (pid < 0)
		return NLDEV_NOTHING;
	/* The others are locked only to be resized, which their owner can make last for minutes. */
	if (obj->type != KEEL_OBJECT_QP && obj->type != KEEL_OBJECT_MR)
		return put_fields(request, obj, pid);

	guard(mutex)(&obj->lock);
	return put_fields(request, obj, pid);
}

static int nldev_put_next_object(struct nldev_request *request, unsigned long *id,
				 unsigned long last)
{
	enum keel_object_type type = request->resource->type;
	struct keel_object *obj;

	for (; (obj = keel_object_enter_next(request->dev, type, id, last)); ++*id) {
		int result = put_object(request, obj);

		keel_object_leave(obj);
		if (result != NLDEV_NOTHING)
			return result;
		cond_resched();
	}
	return NLDEV_NOTHING;
}

/* The host sees everything, so only a reader in a pid namespace has to count. */
static u64 nldev_count_objects(struct keel_device *dev, const struct nldev_resource *resource)
{
	struct keel_object *obj;
	unsigned long id = 0;
	u64 total = 0;

	if (task_active_pid_ns(current) == &init_pid_ns)
		return READ_ONCE(dev->objects[resource->type].quota.used);
	for (; (obj = keel_object_enter_next(dev, resource->type, &id, ULONG_MAX)); id++) {
		total += keel_nl_visible_pid(&obj->owner) >= 0;
		keel_object_leave(obj);
		cond_resched();
	}
	return total;
}

#define OBJECTS(of) \
	.put_next = nldev_put_next_object, .count = nldev_count_objects, .type = KEEL_OBJECT_##of

const struct nldev_resource
	nldev_pds	= { "pd",  NLDEV_ATTRS(PD, PDN),   OBJECTS(PD),  .fill = nldev_fill_pd },
	nldev_cqs	= { "cq",  NLDEV_ATTRS(CQ, CQN),   OBJECTS(CQ),  .fill = nldev_fill_cq },
	nldev_qps	= { "qp",  NLDEV_ATTRS(QP, LQPN),  OBJECTS(QP),  .fill = nldev_fill_qp },
	nldev_mrs	= { "mr",  NLDEV_ATTRS(MR, MRN),   OBJECTS(MR),  .fill = nldev_fill_mr },
	nldev_srqs	= { "srq", NLDEV_ATTRS(SRQ, SRQN), OBJECTS(SRQ), .fill = nldev_fill_srq },
	nldev_mr_counters = { "mr", NLDEV_ATTRS(MR, MRN), OBJECTS(MR),
			      .fill = nldev_fill_mr_counters },
	nldev_jkeys	= { "jkey", OBJECTS(JKEY) },
	nldev_contexts	= { "ctx", NLDEV_ATTRS(CTX, CTXN), OBJECTS(CONTEXT) };
