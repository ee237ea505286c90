// SPDX-License-Identifier: GPL-2.0
/* Which QPs get the datagrams of a multicast group. */

#include "mcast.h"
#include "responder.h"
#include "roce/base/address.h"

/* It counts against the user who attached first, until its last member has left. */
struct group {
	struct keel_payer payer;
	struct keel_quota members;
};

struct member {
	struct hlist_node node;
	struct in6_addr address;
	struct group *group;
	struct roce_qp *qp;
	struct rcu_head rcu;
};

/* With groups_lock. Any member of the group will do if @qp is NULL. */
static struct member *find_member(struct roce_device *dev, const struct in6_addr *address,
				  const struct keel_qp *qp)
{
	struct member *member;

	hash_for_each_possible(dev->members, member, node, ipv6_addr_hash(address)) {
		if (ipv6_addr_equal(&member->address, address) && (!qp || &member->qp->base == qp))
			return member;
	}
	return NULL;
}

static struct group *create_group(struct roce_device *dev, const struct keel_payer *payer)
{
	struct group *group = kmalloc(sizeof(*group), GFP_KERNEL_ACCOUNT);

	if (!group || keel_quota_take(&dev->groups, payer, "multicast group", NULL)) {
		kfree(group);
		return NULL;
	}
	group->payer = *payer;
	keel_quota_init(&group->members, "the group", dev->soft.base.attr.max_group_qps, 0);
	return group;
}

static void free_group_if_empty(struct roce_device *dev, struct group *group)
{
	if (group->members.used)
		return;
	keel_quota_destroy(&group->members);
	keel_quota_return(&dev->groups, &group->payer);
	kfree(group);
}

int roce_attach_mcast(struct keel_qp *base, const struct in6_addr *address)
{
	const struct keel_payer *payer = &base->obj.ctx->payer;
	struct roce_device *dev = to_roce_qp(base)->dev;
	struct member *member;
	struct group *group;

	guard(mutex)(&dev->groups_lock);
	member = find_member(dev, address, NULL);
	group = member ? member->group : create_group(dev, payer);
	if (!group)
		return -ENOMEM;

	member = kmalloc(sizeof(*member), GFP_KERNEL_ACCOUNT);
	if (!member || keel_quota_take(&group->members, payer, "member", NULL)) {
		kfree(member);
		free_group_if_empty(dev, group);
		return -ENOMEM;
	}
	*member = (struct member){ .address = *address, group, to_roce_qp(base) };
	hash_add_rcu(dev->members, &member->node, ipv6_addr_hash(address));
	return 0;
}

void roce_detach_mcast(struct keel_qp *base, const struct in6_addr *address)
{
	struct roce_device *dev = to_roce_qp(base)->dev;
	struct member *member;

	guard(mutex)(&dev->groups_lock);
	member = find_member(dev, address, base);
	hash_del_rcu(&member->node);
	keel_quota_return(&member->group->members, &base->obj.ctx->payer);
	free_group_if_empty(dev, member->group);
	kfree_rcu(member, rcu);
}

/* A sender on this interface is read once for each member. */
static bool deliver_to_members(struct roce_device *dev, const struct roce_arrival *arrival)
{
	const struct in6_addr *group = arrival->destination;
	struct member *member;
	bool any = false;

	hash_for_each_possible_rcu(dev->members, member, node, ipv6_addr_hash(group)) {
		struct roce_arrival own = *arrival;
		struct soft_cursor memory;

		if (!ipv6_addr_equal(&member->address, group))
			continue;
		if (arrival->memory) {
			memory = *arrival->memory;	/* which has nothing open yet */
			own.memory = &memory;
		}
		roce_respond_as(member->qp, &own);
		if (arrival->memory) {
			soft_cursor_close(&memory);
			/* The sender found its pages present just now. */
			if (soft_cursor_waits(&memory))
				roce_qp_count(member->qp, ROCE_DROP_NO_PAGE);
		}
		any = true;
	}
	return any;
}

/* False if the group has no member on any device of the interface. */
bool roce_mcast_deliver(const struct roce_arrival *arrival)
{
	struct roce_device *dev = NULL;
	bool any = false;

	if (arrival->packet->qpn != KEEL_MULTICAST_QPN)
		return false;
	while ((dev = roce_next_device(arrival->netdev, arrival->destination, dev)))
		any |= deliver_to_members(dev, arrival);
	return any;
}
