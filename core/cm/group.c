// SPDX-License-Identifier: GPL-2.0
/* Joining multicast groups through an id. */

#include "addr/group.h"
#include "base/vlan.h"
#include "id.h"

/* Returns the interface on which to join. */
static int describe_group(struct keel_cm_id *id, const struct in6_addr *group,
			  struct keel_destination *dest)
{
	const struct keel_gid *sgid;

	guard(cm_id)(id);
	sgid = cm_path(id)->sgid;
	if (id->qp_type != KEEL_QP_UD || !keel_addr_is_multicast(group))
		return keel_refuse(-EINVAL, "joining needs a UD id and a multicast address");
	if (!sgid || id->state == CM_LISTENING || id->state == CM_RESOLVING)
		return keel_refuse(-EINVAL, "id %u cannot join before it has a device", id->index);
	if (ipv6_addr_v4mapped(group) != ipv6_addr_v4mapped(&sgid->addr))
		return keel_refuse(-EINVAL, "%pISc and %pISc are not of one family",
				   keel_printable(&sgid->addr), keel_printable(group));
	if (sgid->type == KEEL_GID_ROCE_V1 && ipv6_addr_v4mapped(group))
		return keel_refuse(-EOPNOTSUPP, "joining an IPv4 group needs the mode RoCE v2");

	*dest = cm_destination(id);
	/* As in the in-tree stack, the port's default class is for routes and not for groups. */
	if (!id->own_traffic_class) {
		dest->traffic_class = 0;
		dest->service_level = keel_vlan_priority(sgid, 0);
	}
	dest->dgid = *group;
	dest->hop_limit = IPV6_DEFAULT_HOPLIMIT;
	return sgid->ifindex;
}

struct socket *keel_cm_join(struct keel_cm_id *id, const struct in6_addr *group, bool send_only,
			    struct keel_destination *dest)
{
	int ifindex = describe_group(id, group, dest);

	if (ifindex < 0)
		return ERR_PTR(ifindex);
	/* Unlocked, as this waits for RTNL. The namespace stays while the client does. */
	return send_only ? NULL : keel_group_join(id->domain.net, ifindex, group);
}

void keel_cm_leave(struct socket *membership)
{
	if (membership)
		keel_group_leave(membership);
}
