// SPDX-License-Identifier: GPL-2.0
/*
 * "rdma resource": who holds what.
 *
 * A dump resumes at an id in the device's own table. So an entry costs the same
 * however many there are, and an object that lives through it appears once.
 */

#include "nldev.h"
#include "verbs/verbs.h"

#define MAX_SRQ_RANGES 64

struct nldev_resource {
	const char *name;
	enum keel_object_type type;	/* KEEL_OBJECT_TYPES: there are none */
	u16 table_attr;
	u16 entry_attr;
	u16 id_attr;
	/* With the object's mutex held. */
	int (*fill)(struct nldev_request *request, struct keel_object *obj);
};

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
	return obj->ctx->kernel_name ? 0 : nla_put_u32(skb, RDMA_NLDEV_ATTR_RES_CTXN, obj->ctx->obj.id);
}

static int fill_qp(struct nldev_request *request, struct keel_object *obj)
{
	struct keel_qp *qp = container_of(obj, struct keel_qp, obj);
	struct sk_buff *skb = request->reply;
	struct keel_qp_attr attr;

	keel_qp_query_locked(qp, &attr);
	/* The tool asks for the QPs of the port, and again for those that have none yet. */
	if (!attr.port && request->attr[RDMA_NLDEV_ATTR_PORT_INDEX])
		return NLDEV_NOTHING;
	if (attr.port && nla_put_u32(skb, RDMA_NLDEV_ATTR_PORT_INDEX, attr.port))
		return -EMSGSIZE;
	if (!keel_qp_is_datagram(qp) &&
	    (nla_put_u32(skb, RDMA_NLDEV_ATTR_RES_RQPN, attr.peer_qpn) ||
	     nla_put_u32(skb, RDMA_NLDEV_ATTR_RES_RQ_PSN, attr.rq_psn) ||
	     nla_put_u8(skb, RDMA_NLDEV_ATTR_RES_PATH_MIG_STATE, attr.migration_state)))
		return -EMSGSIZE;
	return nla_put_u32(skb, RDMA_NLDEV_ATTR_RES_SQ_PSN, attr.sq_psn) ?:
	       nla_put_u8(skb, RDMA_NLDEV_ATTR_RES_TYPE, qp->config.type) ?:
	       nla_put_u8(skb, RDMA_NLDEV_ATTR_RES_STATE, attr.state);
}

static int fill_cq(struct nldev_request *request, struct keel_object *obj)
{
	struct sk_buff *skb = request->reply;

	return nla_put_u32(skb, RDMA_NLDEV_ATTR_RES_CQE, container_of(obj, struct keel_cq, obj)->entries) ?:
	       nla_put_u8(skb, RDMA_NLDEV_ATTR_DEV_DIM, false) ?:
	       put_users(skb, obj) ?: put_context(skb, obj);
}

static int fill_mr(struct nldev_request *request, struct keel_object *obj)
{
	struct keel_mr *mr = container_of(obj, struct keel_mr, obj);
	struct sk_buff *skb = request->reply;

	if (may_see_keys(request) && (nla_put_u32(skb, RDMA_NLDEV_ATTR_RES_RKEY, mr->rkey) ||
				      nla_put_u32(skb, RDMA_NLDEV_ATTR_RES_LKEY, mr->lkey)))
		return -EMSGSIZE;
	return nldev_put_u64(skb, RDMA_NLDEV_ATTR_RES_MRLEN, mr->attr.umem->length);
}

static int fill_pd(struct nldev_request *request, struct keel_object *obj)
{
	struct sk_buff *skb = request->reply;

	/* No PD has a key for all of memory, and 0 is how the tool is told so. */
	if (may_see_keys(request) && nla_put_u32(skb, RDMA_NLDEV_ATTR_RES_LOCAL_DMA_LKEY, 0))
		return -EMSGSIZE;
	return put_users(skb, obj) ?: put_context(skb, obj);
}

static int put_qp_range(struct sk_buff *skb, u32 first, u32 last)
{
	struct nlattr *entry = nla_nest_start(skb, RDMA_NLDEV_ATTR_RES_QP_ENTRY);

	if (!entry || (first == last ? nla_put_u32(skb, RDMA_NLDEV_ATTR_RES_LQPN, first) :
				       nla_put_u32(skb, RDMA_NLDEV_ATTR_MIN_RANGE, first) ||
				       nla_put_u32(skb, RDMA_NLDEV_ATTR_MAX_RANGE, last)))
		return -EMSGSIZE;
	nla_nest_end(skb, entry);
	return 0;
}

static int fill_srq(struct nldev_request *request, struct keel_object *obj)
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
	return nla_put_u8(skb, RDMA_NLDEV_ATTR_RES_TYPE, IB_UVERBS_SRQT_BASIC);
}

#define ATTRS(table, id) RDMA_NLDEV_ATTR_RES_##table, RDMA_NLDEV_ATTR_RES_##table##_ENTRY, \
			 RDMA_NLDEV_ATTR_RES_##id

const struct nldev_resource
	nldev_pds	= { "pd",	KEEL_OBJECT_PD,		ATTRS(PD, PDN),		fill_pd },
	nldev_cqs	= { "cq",	KEEL_OBJECT_CQ,		ATTRS(CQ, CQN),		fill_cq },
	nldev_qps	= { "qp",	KEEL_OBJECT_QP,		ATTRS(QP, LQPN),	fill_qp },
	nldev_cm_ids	= { "cm_id",	KEEL_OBJECT_TYPES,	ATTRS(CM_ID, CM_IDN) },
	nldev_mrs	= { "mr",	KEEL_OBJECT_MR,		ATTRS(MR, MRN),		fill_mr },
	nldev_contexts	= { "ctx",	KEEL_OBJECT_CONTEXT,	ATTRS(CTX, CTXN) },
	nldev_srqs	= { "srq",	KEEL_OBJECT_SRQ,	ATTRS(SRQ, SRQN),	fill_srq };

static int put_provider_values(struct sk_buff *skb, struct keel_object *obj)
{
	struct keel_description description;
	struct nlattr *table;

	description.count = 0;
	if (obj->dev->ops->describe)
		obj->dev->ops->describe(obj, &description);
	if (!description.count)
		return 0;

	table = nla_nest_start_noflag(skb, RDMA_NLDEV_ATTR_DRIVER);
	if (!table)
		return -EMSGSIZE;
	for (unsigned int i = 0; i < description.count; i++) {
		const typeof(*description.values) *value = &description.values[i];

		if (nla_put_string(skb, RDMA_NLDEV_ATTR_DRIVER_STRING, value->name) ||
		    (value->text ? nla_put_string(skb, RDMA_NLDEV_ATTR_DRIVER_STRING, value->text) :
				   nla_put_u32(skb, RDMA_NLDEV_ATTR_DRIVER_U32, value->number)))
			return -EMSGSIZE;
	}
	nla_nest_end(skb, table);
	return 0;
}

/* NLDEV_NOTHING if the object is not for this reader or this request. */
static int put_object(struct nldev_request *request, struct keel_object *obj)
{
	const struct nldev_resource *resource = request->command->resource;
	pid_t pid = keel_nl_visible_pid(&obj->owner);
	struct sk_buff *skb = request->reply;
	int result;

	if (pid < 0)
		return NLDEV_NOTHING;

	guard(mutex)(&obj->lock);
	result = resource->fill ? resource->fill(request, obj) : 0;
	if (!result && obj->pd && pid)
		result = nla_put_u32(skb, RDMA_NLDEV_ATTR_RES_PDN, obj->pd->obj.id);
	return result ?: nla_put_u32(skb, resource->id_attr, obj->id) ?:
	       (pid ? nla_put_u32(skb, RDMA_NLDEV_ATTR_RES_PID, pid) :
		      nla_put_string(skb, RDMA_NLDEV_ATTR_RES_KERN_NAME, obj->ctx->kernel_name)) ?:
	       put_provider_values(skb, obj);
}

static struct keel_object *enter_next(struct keel_device *dev, const struct nldev_resource *resource,
				      unsigned long *id)
{
	cond_resched();
	return resource->type < KEEL_OBJECT_TYPES ? keel_object_enter_next(dev, resource->type, id) :
						    NULL;
}

int nldev_get_resource(struct nldev_request *request)
{
	const struct nldev_resource *resource = request->command->resource;
	const struct nlattr *id = request->attr[resource->id_attr];
	struct keel_object *obj = NULL;
	int result = NLDEV_NOTHING;

	if (!id)
		return keel_refuse(-EINVAL, "the request names no %s", resource->name);
	if (resource->type < KEEL_OBJECT_TYPES)
		obj = keel_object_enter(request->dev, resource->type, nla_get_u32(id));
	if (obj) {
		result = put_object(request, obj);
		keel_object_leave(obj);
	}
	if (result != NLDEV_NOTHING)
		return result;
	return keel_refuse(-ENOENT, "%s has no %s %u", request->dev->name, resource->name,
			   nla_get_u32(id));
}

static int put_entry(struct nldev_request *request, struct keel_object *obj)
{
	struct sk_buff *skb = request->reply;
	struct nlattr *entry = nla_nest_start_noflag(skb, request->command->resource->entry_attr);
	int result = entry ? put_object(request, obj) : -EMSGSIZE;

	if (result)
		nla_nest_cancel(skb, entry);
	else
		nla_nest_end(skb, entry);
	return result;
}

int nldev_dump_resources(struct nldev_request *request)
{
	const struct nldev_resource *resource = request->command->resource;
	struct nlattr *table = nla_nest_start_noflag(request->reply, resource->table_attr);
	struct keel_object *obj;
	bool any = false;
	int result = 0;

	if (!table)
		return -EMSGSIZE;
	for (; (obj = enter_next(request->dev, resource, request->cursor)); ++*request->cursor) {
		result = put_entry(request, obj);
		keel_object_leave(obj);
		if (result < 0)
			break;
		any |= !result;
	}
	nla_nest_end(request->reply, table);

	if (result < 0)
		return any ? NLDEV_MORE : result;
	return any ? 0 : NLDEV_NOTHING;
}

/* The host sees everything, so only a reader in a pid namespace has to count. */
static u64 count_visible(struct keel_device *dev, const struct nldev_resource *resource)
{
	struct keel_object *obj;
	u64 count = 0;

	if (resource->type < KEEL_OBJECT_TYPES && task_active_pid_ns(current) == &init_pid_ns)
		return atomic_read(&dev->objects[resource->type].count);
	for (unsigned long id = 0; (obj = enter_next(dev, resource, &id)); id++) {
		count += keel_nl_visible_pid(&obj->owner) >= 0;
		keel_object_leave(obj);
	}
	return count;
}

int nldev_get_summary(struct nldev_request *request)
{
	static const struct nldev_resource *const all[] = {
		&nldev_pds, &nldev_cqs, &nldev_qps, &nldev_cm_ids, &nldev_mrs, &nldev_contexts,
		&nldev_srqs,
	};
	struct sk_buff *skb = request->reply;
	struct nlattr *table = nla_nest_start_noflag(skb, RDMA_NLDEV_ATTR_RES_SUMMARY);

	if (!table)
		return -EMSGSIZE;
	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		struct nlattr *entry = nla_nest_start_noflag(skb, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY);

		if (!entry || nla_put_string(skb, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME, all[i]->name) ||
		    nldev_put_u64(skb, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR,
				  count_visible(request->dev, all[i])))
			return -EMSGSIZE;
		nla_nest_end(skb, entry);
	}
	nla_nest_end(skb, table);
	return 0;
}
