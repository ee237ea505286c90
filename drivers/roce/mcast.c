// SPDX-License-Identifier: GPL-2.0
/* Which QPs get the datagrams of a multicast group. */

#include "mcast.h"
#include "responder.h"

struct member {
	struct hlist_node node;
	struct in6_addr group;
	struct roce_qp *qp;
	struct rcu_head rcu;
};

static u32 count_members(struct roce_device *dev, const struct in6_addr *group)
{
	struct member *member;
	u32 count = 0;

	guard(rcu)();
	hash_for_each_possible_rcu(dev->members, member, node, ipv6_addr_hash(group))
		count += ipv6_addr_equal(&member->group, group);
	return count;
}

int roce_attach_mcast(struct keel_qp *base, const struct in6_addr *group)
{
	const struct keel_device_attr *limits = &base->obj.dev->attr;
	struct roce_device *dev = to_roce_qp(base)->dev;
	struct member *member;
	u32 members;

	guard(mutex)(&dev->groups_lock);
	members = count_members(dev, group);
	if (members == limits->max_group_qps)
		return keel_refuse(-ENOMEM, "%pISc has its limit of %u QPs", keel_printable(group),
				   members);
	if (!members && dev->group_count == limits->max_groups)
		return keel_refuse(-ENOMEM, "%s has its limit of %u groups", dev->soft.base.name,
				   dev->group_count);

	member = kzalloc(sizeof(*member), GFP_KERNEL_ACCOUNT);
	if (!member)
		return -ENOMEM;
	member->group = *group;
	member->qp = to_roce_qp(base);
	hash_add_rcu(dev->members, &member->node, ipv6_addr_hash(group));
	dev->group_count += !members;
	return 0;
}

void roce_detach_mcast(struct keel_qp *base, const struct in6_addr *group)
{
	struct roce_device *dev = to_roce_qp(base)->dev;
	struct member *member;

	guard(mutex)(&dev->groups_lock);
	hash_for_each_possible(dev->members, member, node, ipv6_addr_hash(group)) {
		if (&member->qp->base == base && ipv6_addr_equal(&member->group, group)) {
			hash_del_rcu(&member->node);
			kfree_rcu(member, rcu);
			break;
		}
	}
	dev->group_count -= !count_members(dev, group);
}

/* False if the group has no member here. A sender on this device is read once for each. */
bool roce_mcast_deliver(struct roce_device *dev, const struct roce_arrival *arrival)
{
	const struct in6_addr *group = arrival->destination;
	struct member *member;
	bool any = false;

	if (arrival->packet->qpn != KEEL_MULTICAST_QPN)
		return false;

	hash_for_each_possible_rcu(dev->members, member, node, ipv6_addr_hash(group)) {
		struct roce_arrival own = *arrival;
		struct soft_cursor memory;

		if (!ipv6_addr_equal(&member->group, group))
			continue;
		if (arrival->memory) {
			memory = *arrival->memory;	/* which has nothing open yet */
			own.memory = &memory;
		}
		roce_respond_as(member->qp, &own);
		if (arrival->memory)
			soft_cursor_close(&memory);
		any = true;
	}
	return any;
}
