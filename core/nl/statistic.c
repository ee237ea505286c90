// SPDX-License-Identifier: GPL-2.0
/* The commands of "rdma statistic". A port's counters are always on, and none is optional. */

#include "base/counter.h"
#include "counter.h"
#include "verbs/counter_set.h"

static u32 number_or_0(const struct nldev_request *request, int type)
{
	return request->attr[type] ? nla_get_u32(request->attr[type]) : 0;
}

static int choose_resource(struct nldev_request *request)
{
	u32 kind = number_or_0(request, RDMA_NLDEV_ATTR_STAT_RES);

	if (kind != RDMA_NLDEV_ATTR_RES_QP && kind != RDMA_NLDEV_ATTR_RES_MR)
		return keel_refuse(-EINVAL, "only QPs and MRs have counters of their own");
	request->resource = kind == RDMA_NLDEV_ATTR_RES_QP ? &nldev_counter_sets :
							     &nldev_mr_counters;
	return 0;
}

static int put_mode(struct nldev_request *request)
{
	struct sk_buff *skb = request->reply;
	u32 criteria, mode = keel_counter_sets_mode(request->dev, &criteria);

	return nla_put_u32(skb, RDMA_NLDEV_ATTR_PORT_INDEX, KEEL_PORT_NUMBER) ?:
	       nla_put_u32(skb, RDMA_NLDEV_ATTR_STAT_MODE, mode) ?:
	       (criteria ? nla_put_u32(skb, RDMA_NLDEV_ATTR_STAT_AUTO_MODE_MASK, criteria) : 0);
}

static noinline_for_stack int put_port_counters(struct nldev_request *request)
{
	u64 values[KEEL_ALL_COUNTERS];

	keel_counters_read(request->dev, values);
	return nldev_put_counters(request, keel_counter_count(request->dev), values);
}

int nldev_get_counters(struct nldev_request *request)
{
	int err;

	if (!request->attr[RDMA_NLDEV_ATTR_STAT_RES])
		return put_port_counters(request);
	err = choose_resource(request);
	if (err)
		return err;
	if (request->resource == &nldev_counter_sets &&
	    !request->attr[RDMA_NLDEV_ATTR_STAT_COUNTER_ID])
		return put_mode(request);
	return nldev_get_resource(request);
}

int nldev_dump_counters(struct nldev_request *request)
{
	return choose_resource(request) ?: nldev_dump_resources(request);
}

int nldev_get_counter_status(struct nldev_request *request)
{
	return nldev_put_counters(request, keel_counter_count(request->dev), NULL);
}

static int check_for_qps(const struct nldev_request *request)
{
	if (number_or_0(request, RDMA_NLDEV_ATTR_STAT_RES) == RDMA_NLDEV_ATTR_RES_QP)
		return 0;
	return keel_refuse(-EINVAL, "only QPs are bound to counters");
}

static int put_binding(struct sk_buff *skb, u32 id, u32 qpn)
{
	return nla_put_u32(skb, RDMA_NLDEV_ATTR_STAT_COUNTER_ID, id) ?:
	       nla_put_u32(skb, RDMA_NLDEV_ATTR_RES_LQPN, qpn);
}

static int set_mode(struct nldev_request *request)
{
	u32 id = number_or_0(request, RDMA_NLDEV_ATTR_STAT_COUNTER_ID);
	u32 qpn = number_or_0(request, RDMA_NLDEV_ATTR_RES_LQPN);
	struct keel_device *dev = request->dev;

	if (number_or_0(request, RDMA_NLDEV_ATTR_STAT_MODE) == RDMA_COUNTER_MODE_AUTO)
		return keel_counter_sets_automate(dev, number_or_0(request,
						  RDMA_NLDEV_ATTR_STAT_AUTO_MODE_MASK));
	if (!request->attr[RDMA_NLDEV_ATTR_RES_LQPN])
		return keel_refuse(-EINVAL, "the request names no QP to bind");
	return keel_counter_set_bind(dev, qpn, &id,
				     !request->attr[RDMA_NLDEV_ATTR_STAT_COUNTER_ID]) ?:
	       put_binding(request->reply, id, qpn);
}

int nldev_set_counters(struct nldev_request *request)
{
	const struct nlattr *optional = request->attr[RDMA_NLDEV_ATTR_STAT_HWCOUNTERS];
	int err = nla_put_u32(request->reply, RDMA_NLDEV_ATTR_PORT_INDEX, KEEL_PORT_NUMBER);

	if (optional && nla_len(optional))
		return keel_refuse(-EINVAL, "%s has no optional counters", request->dev->name);
	if (err || !request->attr[RDMA_NLDEV_ATTR_STAT_MODE])
		return err;
	return check_for_qps(request) ?: set_mode(request);
}

int nldev_unbind_counters(struct nldev_request *request)
{
	u32 id = number_or_0(request, RDMA_NLDEV_ATTR_STAT_COUNTER_ID);
	u32 qpn = number_or_0(request, RDMA_NLDEV_ATTR_RES_LQPN);

	if (!request->attr[RDMA_NLDEV_ATTR_STAT_COUNTER_ID] ||
	    !request->attr[RDMA_NLDEV_ATTR_RES_LQPN])
		return keel_refuse(-EINVAL, "unbinding needs a counter set and a QP");
	return check_for_qps(request) ?: keel_counter_set_unbind(request->dev, qpn, id) ?:
	       nla_put_u32(request->reply, RDMA_NLDEV_ATTR_PORT_INDEX, KEEL_PORT_NUMBER) ?:
	       put_binding(request->reply, id, qpn);
}
