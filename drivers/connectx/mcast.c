// SPDX-License-Identifier: GPL-2.0
/* Multicast groups. */

#include "mcast.h"

static union ib_gid to_gid(const struct in6_addr *group)
{
	union ib_gid gid;

	memcpy(gid.raw, group, sizeof(gid.raw));
	return gid;
}

int cx_attach_mcast(struct keel_qp *base, const struct in6_addr *group)
{
	struct cx_device *dev = cx_device_of(&base->obj);
	union ib_gid gid = to_gid(group);

	if (!dev->base.attr.max_groups)
		return keel_refuse(-EOPNOTSUPP, "the firmware of %s has no multicast",
				   dev->base.name);
	return cx_explain(dev->function,
			  mlx5_core_attach_mcg(dev->mdev, &gid, to_cx_qp(base)->resource->number),
			  "attach", "a QP to a group");
}

void cx_detach_mcast(struct keel_qp *base, const struct in6_addr *group)
{
	struct cx_device *dev = cx_device_of(&base->obj);
	union ib_gid gid = to_gid(group);

	cx_retry_command(dev->function,
			 mlx5_core_detach_mcg(dev->mdev, &gid, to_cx_qp(base)->resource->number),
			 "detach", "a QP from a group");
}
