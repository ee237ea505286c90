// SPDX-License-Identifier: GPL-2.0
/* The multicast groups that a QP is attached to. */

#include "addr/group.h"
#include "base/gid.h"
#include "base/quota.h"
#include "verbs.h"

/* A QP has no interface of its own, so it joins on each that its namespace has GIDs on. */
struct membership {
	struct list_head node;
	int ifindex;
	struct socket *socket;
};

/* Counts as a user of its QP. */
struct attachment {
	struct list_head node;
	struct in6_addr group;
	struct list_head memberships;
};

static void leave_everywhere(struct keel_context *ctx, struct attachment *attachment)
{
	struct membership *membership, *next;

	list_for_each_entry_safe(membership, next, &attachment->memberships, node) {
		keel_group_leave(membership->socket);
		keel_memory_return(&ctx->payer, KEEL_MEMBERSHIP_COST);
		kfree(membership);
	}
}

static int join_on(struct keel_context *ctx, struct attachment *attachment, int ifindex)
{
	struct membership *membership;
	int err;

	list_for_each_entry(membership, &attachment->memberships, node) {
		if (membership->ifindex == ifindex)
			return 0;
	}
	membership = kmalloc(sizeof(*membership), GFP_KERNEL_ACCOUNT);
	if (!membership)
		return -ENOMEM;
	err = keel_memory_take(&ctx->payer, KEEL_MEMBERSHIP_COST, "membership");
	if (err)
		goto free;
	membership->ifindex = ifindex;
	membership->socket = keel_group_join(ctx->net, ifindex, &attachment->group);
	err = PTR_ERR_OR_ZERO(membership->socket);
	if (err)
		goto uncharge;
	list_add(&membership->node, &attachment->memberships);
	return 0;

uncharge:
	keel_memory_return(&ctx->payer, KEEL_MEMBERSHIP_COST);
free:
	kfree(membership);
	return err;
}

static int join_everywhere(struct keel_context *ctx, struct attachment *attachment)
{
	struct keel_port *port = &ctx->obj.dev->port;
	struct keel_gid_info gid;
	int err = 0;

	for (u32 i = 0; i < READ_ONCE(port->gids_touched) && !err; i++) {
		if (!keel_gid_query(port, i, ctx->net, &gid) && !gid.foreign &&
		    ipv6_addr_v4mapped(&gid.addr) == ipv6_addr_v4mapped(&attachment->group))
			err = join_on(ctx, attachment, gid.ifindex);
	}
	if (!err && list_empty(&attachment->memberships))
		return keel_refuse(-EADDRNOTAVAIL, "%s has no address here of the family of %pISc",
				   ctx->obj.dev->name, keel_printable(&attachment->group));
	return err;
}

static struct attachment *find_attachment(struct keel_qp *qp, const struct in6_addr *group)
{
	struct attachment *attachment;

	list_for_each_entry(attachment, &qp->groups, node) {
		if (ipv6_addr_equal(&attachment->group, group))
			return attachment;
	}
	return NULL;
}

/* Attaching twice is the same as attaching once. */
int keel_mcast_attach(struct keel_qp *qp, const struct in6_addr *group)
{
	struct keel_device *dev = qp->obj.dev;
	struct attachment *attachment;
	int err;

	if (!dev->ops->attach_mcast)
		return keel_refuse(-EOPNOTSUPP, "%s has no multicast", dev->name);
	if (qp->config.type != KEEL_QP_UD)
		return keel_refuse(-EINVAL, "only a UD QP can attach to a group");
	if (!keel_addr_is_multicast(group))
		return keel_refuse(-EINVAL, "%pISc is not a multicast address",
				   keel_printable(group));

	guard(mutex)(&qp->obj.lock);
	if (find_attachment(qp, group))
		return 0;
	attachment = kzalloc(sizeof(*attachment), GFP_KERNEL_ACCOUNT);
	if (!attachment)
		return -ENOMEM;
	attachment->group = *group;
	INIT_LIST_HEAD(&attachment->memberships);

	err = keel_object_depend(&qp->obj);
	if (err)
		goto free;
	err = join_everywhere(qp->obj.ctx, attachment) ?: dev->ops->attach_mcast(qp, group);
	if (err)
		goto leave;
	list_add(&attachment->node, &qp->groups);
	return 0;

leave:
	leave_everywhere(qp->obj.ctx, attachment);
	keel_object_unuse(&qp->obj);
free:
	kfree(attachment);
	return err;
}

static void detach(struct keel_qp *qp, struct attachment *attachment)
{
	qp->obj.dev->ops->detach_mcast(qp, &attachment->group);
	leave_everywhere(qp->obj.ctx, attachment);
	list_del(&attachment->node);
	kfree(attachment);
	keel_object_unuse(&qp->obj);
}

int keel_mcast_detach(struct keel_qp *qp, const struct in6_addr *group)
{
	struct attachment *attachment;

	if (!qp->obj.dev->ops->attach_mcast)
		return keel_refuse(-EOPNOTSUPP, "%s has no multicast", qp->obj.dev->name);

	guard(mutex)(&qp->obj.lock);
	attachment = find_attachment(qp, group);
	if (!attachment)
		return keel_refuse(-EINVAL, "QP %u is not attached to %pISc", qp->obj.id,
				   keel_printable(group));
	detach(qp, attachment);
	return 0;
}

void keel_mcast_detach_all(struct keel_qp *qp)
{
	struct attachment *attachment, *next;

	guard(mutex)(&qp->obj.lock);
	list_for_each_entry_safe(attachment, next, &qp->groups, node)
		detach(qp, attachment);
}
