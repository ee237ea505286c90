// SPDX-License-Identifier: GPL-2.0
/* "rdma statistic". Counters are kept per port, are always on, and cannot be bound to QPs. */

#include "base/counter.h"
#include "nldev.h"

/* With @values, a counter's name and value; without, its name and index. */
static int put_counter(struct sk_buff *skb, const char *name, u32 index, const u64 *values)
{
	struct nlattr *entry = nla_nest_start(skb, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY);

	if (!entry || nla_put_string(skb, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME, name))
		return -EMSGSIZE;
	if (values ? nldev_put_u64(skb, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE, values[index]) :
		     nla_put_u32(skb, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_INDEX, index))
		return -EMSGSIZE;
	nla_nest_end(skb, entry);
	return 0;
}

static int put_counters(struct nldev_request *request, const u64 *values)
{
	struct sk_buff *skb = request->reply;
	struct nlattr *table;

	if (nla_put_u32(skb, RDMA_NLDEV_ATTR_PORT_INDEX, KEEL_PORT_NUMBER))
		return -EMSGSIZE;
	table = nla_nest_start(skb, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
	if (!table)
		return -EMSGSIZE;
	for (unsigned int i = 0; i < keel_counter_count(request->dev); i++) {
		if (put_counter(skb, keel_counter_name(request->dev, i), i, values))
			return -EMSGSIZE;
	}
	nla_nest_end(skb, table);
	return 0;
}

int nldev_get_counters(struct nldev_request *request)
{
	struct keel_device *dev = request->dev;
	u64 values[KEEL_ALL_COUNTERS];

	if (!request->attr[RDMA_NLDEV_ATTR_STAT_RES]) {
		keel_counters_read(dev, values);
		return put_counters(request, values);
	}
	if (!request->attr[RDMA_NLDEV_ATTR_STAT_MODE])
		return keel_refuse(-EOPNOTSUPP, "%s counts per port, not per object", dev->name);
	return nla_put_u32(request->reply, RDMA_NLDEV_ATTR_PORT_INDEX, KEEL_PORT_NUMBER) ?:
	       nla_put_u32(request->reply, RDMA_NLDEV_ATTR_STAT_MODE, RDMA_COUNTER_MODE_NONE);
}

/* A dump lists the counters of single QPs or MRs. */
int nldev_dump_counters(struct nldev_request *request)
{
	return NLDEV_NOTHING;
}

int nldev_get_counter_status(struct nldev_request *request)
{
	return put_counters(request, NULL);
}

/* Succeeds when it asks for what there is: no binding, and no optional counter. */
int nldev_set_counters(struct nldev_request *request)
{
	const struct nlattr *optional = request->attr[RDMA_NLDEV_ATTR_STAT_HWCOUNTERS];
	const struct nlattr *mask = request->attr[RDMA_NLDEV_ATTR_STAT_AUTO_MODE_MASK];
	const struct nlattr *mode = request->attr[RDMA_NLDEV_ATTR_STAT_MODE];

	if (mode && (nla_get_u32(mode) == RDMA_COUNTER_MODE_MANUAL || (mask && nla_get_u32(mask))))
		return keel_refuse(-EOPNOTSUPP, "%s counts per port, not per QP",
				   request->dev->name);
	if (optional && nla_len(optional))
		return keel_refuse(-EINVAL, "%s has no optional counters", request->dev->name);
	return 0;
}
