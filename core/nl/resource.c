// SPDX-License-Identifier: GPL-2.0
/*
 * "rdma resource": who holds what.
 *
 * A dump resumes at an id. So an entry costs the same however many there are,
 * and one that lives through the dump appears once.
 */

#include "resource.h"

/* @pid is from keel_nl_visible_pid(). */
int nldev_put_identity(struct nldev_request *request, u32 id, pid_t pid, const char *kernel_name)
{
	struct sk_buff *skb = request->reply;

	return nldev_put_u32(skb, request->resource->id_attr, id) ?:
	       (pid ? nldev_put_u32(skb, RDMA_NLDEV_ATTR_RES_PID, pid) :
		      nla_put_string(skb, RDMA_NLDEV_ATTR_RES_KERN_NAME, kernel_name));
}

int nldev_get_resource(struct nldev_request *request)
{
	const struct nldev_resource *resource = request->resource;
	const struct nlattr *wanted = request->attr[resource->id_attr];
	unsigned long id;
	int result;

	if (!wanted)
		return keel_refuse(-EINVAL, "the request names no %s", resource->name);
	id = (unsigned long)nla_get_u32(wanted) << resource->id_shift;
	result = resource->put_next(request, &id, id);
	if (result != NLDEV_NOTHING)
		return result;
	return keel_refuse(-ENOENT, "%s has no %s %u", request->dev->name, resource->name,
			   nla_get_u32(wanted));
}

static int put_entry(struct nldev_request *request)
{
	const struct nldev_resource *resource = request->resource;
	struct nlattr *entry = nla_nest_start_noflag(request->reply, resource->entry_attr);
	int result = entry ? resource->put_next(request, request->cursor, ULONG_MAX) : -EMSGSIZE;

	if (result)
		nla_nest_cancel(request->reply, entry);
	else
		nla_nest_end(request->reply, entry);
	return result;
}

int nldev_dump_resources(struct nldev_request *request)
{
	struct sk_buff *skb = request->reply;
	struct nlattr *table = nla_nest_start_noflag(skb, request->resource->table_attr);
	int result = table ? put_entry(request) : -EMSGSIZE;

	if (result)
		return result;
	do {
		++*request->cursor;
		result = put_entry(request);
	} while (!result);
	nla_nest_end(skb, table);
	return result < 0 ? NLDEV_MORE : 0;
}

int nldev_get_summary(struct nldev_request *request)
{
	static const struct nldev_resource *const all[] = {
		&nldev_pds, &nldev_cqs, &nldev_qps, &nldev_cm_ids, &nldev_mrs, &nldev_contexts,
		&nldev_srqs, &nldev_jobs, &nldev_jkeys,
	};
	struct sk_buff *skb = request->reply;
	struct nlattr *table = nla_nest_start_noflag(skb, RDMA_NLDEV_ATTR_RES_SUMMARY), *entry;

	if (!table)
		return -EMSGSIZE;
	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		if ((all[i] == &nldev_jobs || all[i] == &nldev_jkeys) &&
		    !request->dev->ops->create_job)
			continue;
		entry = nla_nest_start_noflag(skb, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY);
		if (!entry ||
		    nla_put_string(skb, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME, all[i]->name) ||
		    nldev_put_u64(skb, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR,
				  all[i]->count(request->dev, all[i])))
			return -EMSGSIZE;
		nla_nest_end(skb, entry);
	}
	nla_nest_end(skb, table);
	return 0;
}
