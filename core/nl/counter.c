// SPDX-License-Identifier: GPL-2.0
/* Tables of counters, and those of single QPs: the counter sets of "rdma statistic qp". */

#include "base/counter.h"
#include "counter.h"

/* More than the headers and the device's name that start a buffer, and less than a set. */
#define BEFORE_FIRST_ENTRY 256

/* With @values, a counter's name and value; without, its name and index. */
int nldev_put_counter(struct sk_buff *skb, const char *name, u32 index, const u64 *values)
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

/* The port, and the first @count of its counters. */
int nldev_put_counters(struct nldev_request *request, unsigned int count, const u64 *values)
{
	struct sk_buff *skb = request->reply;
	struct nlattr *table;

	if (nla_put_u32(skb, RDMA_NLDEV_ATTR_PORT_INDEX, KEEL_PORT_NUMBER))
		return -EMSGSIZE;
	table = nla_nest_start(skb, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
	if (!table)
		return -EMSGSIZE;
	for (unsigned int i = 0; i < count; i++) {
		if (nldev_put_counter(skb, keel_counter_name(request->dev, i), i, values))
			return -EMSGSIZE;
	}
	nla_nest_end(skb, table);
	return 0;
}

/* As many as fit, from *@qpn on. That becomes the first that is left out, or 0. */
static int put_qps(struct sk_buff *skb, struct keel_counter_set *set, unsigned long *qpn)
{
	struct nlattr *table = nla_nest_start(skb, RDMA_NLDEV_ATTR_RES_QP), *entry;
	int room = nla_total_size(nla_total_size(sizeof(u32)));
	unsigned long first = *qpn;
	struct keel_qp *qp;

	if (!table || skb_tailroom(skb) < room)
		return -EMSGSIZE;
	xa_for_each_start(&set->qps, *qpn, qp, first) {
		if (skb_tailroom(skb) < room)
			break;
		entry = nla_nest_start(skb, RDMA_NLDEV_ATTR_RES_QP_ENTRY);
		nldev_put_u32(skb, RDMA_NLDEV_ATTR_RES_LQPN, *qpn);
		nla_nest_end(skb, entry);
	}
	nla_nest_end(skb, table);
	if (!qp)
		*qpn = 0;
	return 0;
}

static int put_set(struct nldev_request *request, struct keel_counter_set *set, unsigned long *qpn)
{
	struct sk_buff *skb = request->reply;
	u64 values[KEEL_MAX_COUNTERS];

	if (nldev_put_u32(skb, RDMA_NLDEV_ATTR_STAT_COUNTER_ID, set->id) ||
	    nldev_put_u32(skb, RDMA_NLDEV_ATTR_STAT_MODE,
			  set->criteria ? RDMA_COUNTER_MODE_AUTO : RDMA_COUNTER_MODE_MANUAL))
		return -EMSGSIZE;
	if ((set->criteria & RDMA_COUNTER_MASK_QP_TYPE) &&
	    nldev_put_u8(skb, RDMA_NLDEV_ATTR_RES_TYPE, set->type))
		return -EMSGSIZE;
	if ((set->criteria & RDMA_COUNTER_MASK_PID) &&
	    nldev_put_u32(skb, RDMA_NLDEV_ATTR_RES_PID, keel_nl_visible_pid(&set->owner)))
		return -EMSGSIZE;

	/* An entry that only goes on with the QPs has no values, so that sums stay right. */
	if (!*qpn)
		set->dev->ops->counter_sets->read(set, values);
	return nldev_put_counters(request, *qpn ? 0 : set->counter_count, values) ?:
	       put_qps(skb, set, qpn);
}

/* In a pid namespace a reader sees the sets of its processes, and those that it could bind. */
static bool is_visible(const struct nldev_request *request, const struct keel_counter_set *set)
{
	if (task_active_pid_ns(current) == &init_pid_ns)
		return true;
	if (set->criteria & RDMA_COUNTER_MASK_PID)
		return keel_nl_visible_pid(&set->owner) > 0;
	return netlink_capable(request->skb, CAP_NET_ADMIN);
}

/*
 * A set with more QPs than a whole buffer holds takes several entries of a dump. So a position is
 * the set's id and, below that, the QP to go on with. The caller adds 1 to get the next.
 */
static int nldev_put_next_set(struct nldev_request *request, unsigned long *position,
			      unsigned long last)
{
	struct keel_counter_sets *sets = &request->dev->counter_sets;
	bool is_first = request->reply->len < BEFORE_FIRST_ENTRY;
	unsigned long id = upper_32_bits(*position), qpn;
	struct keel_counter_set *set;
	int err;

	guard(mutex)(&sets->lock);
	while ((set = xa_find(&sets->by_id, &id, upper_32_bits(last), XA_PRESENT)) &&
	       !is_visible(request, set))
		id++;
	if (!set)
		return NLDEV_NOTHING;

	qpn = id == upper_32_bits(*position) ? lower_32_bits(*position) : 0;
	err = put_set(request, set, &qpn);
	if (err)
		return err;
	if (qpn && !request->cursor)
		return keel_refuse(-EMSGSIZE, "the QPs of the counter set %lu do not fit one reply",
				   id);
	if (qpn && !is_first)
		return -EMSGSIZE;
	*position = id << 32 | (u32)(qpn - 1);
	return 0;
}

const struct nldev_resource nldev_counter_sets = {
	.name		= "counter set",
	.table_attr	= RDMA_NLDEV_ATTR_STAT_COUNTER,
	.entry_attr	= RDMA_NLDEV_ATTR_STAT_COUNTER_ENTRY,
	.id_attr	= RDMA_NLDEV_ATTR_STAT_COUNTER_ID,
	.id_shift	= 32,
	.put_next	= nldev_put_next_set,
};
