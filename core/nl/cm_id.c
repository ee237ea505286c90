// SPDX-License-Identifier: GPL-2.0
/* The connection manager's ids in "rdma resource". */

#include "cm/user.h"
#include "resource.h"

int keel_nl_put_endpoint(struct sk_buff *skb, int type, const struct keel_endpoint *endpoint)
{
	struct __kernel_sockaddr_storage storage = {};

	keel_endpoint_write(endpoint, &storage);
	return nla_put(skb, type, sizeof(storage), &storage);
}

static int put_id(struct sk_buff *skb, const struct keel_cm_listing *id)
{
	const struct keel_cm_info *info = &id->info;

	if ((info->has_device && nla_put_u32(skb, RDMA_NLDEV_ATTR_PORT_INDEX, KEEL_PORT_NUMBER)) ||
	    (id->qpn && (nla_put_u32(skb, RDMA_NLDEV_ATTR_RES_LQPN, id->qpn) ||
			 nla_put_u8(skb, RDMA_NLDEV_ATTR_RES_TYPE, id->qp_type))) ||
	    (info->has_local &&
	     keel_nl_put_endpoint(skb, RDMA_NLDEV_ATTR_RES_SRC_ADDR, &info->local)) ||
	    (info->has_peer &&
	     keel_nl_put_endpoint(skb, RDMA_NLDEV_ATTR_RES_DST_ADDR, &info->peer)))
		return -EMSGSIZE;
	return nla_put_u32(skb, RDMA_NLDEV_ATTR_RES_PS, id->space) ?:
	       nla_put_u8(skb, RDMA_NLDEV_ATTR_RES_STATE, id->state);
}

/* Returns the owner's pid, or -1 when there are no more. */
static pid_t next_visible(struct keel_device *dev, unsigned long *index, struct keel_cm_listing *id)
{
	for (; keel_cm_list_next(dev, index, id); ++*index) {
		pid_t pid = keel_nl_visible_pid(&id->owner);

		put_pid(id->owner.pid);
		if (pid >= 0)
			return pid;
		cond_resched();
	}
	return -1;
}

static int nldev_put_next_cm_id(struct nldev_request *request, unsigned long *index,
				unsigned long last)
{
	struct keel_cm_listing id;
	pid_t pid;

	/* A wildcard listener is on the device, but on no port of it. */
	for (; (pid = next_visible(request->dev, index, &id)) >= 0 && *index <= last; ++*index) {
		if (id.info.has_device || !request->attr[RDMA_NLDEV_ATTR_PORT_INDEX])
			return put_id(request->reply, &id) ?:
			       nldev_put_identity(request, *index, pid,
						  *id.kernel_name ? id.kernel_name : NULL);
	}
	return NLDEV_NOTHING;
}

static u64 nldev_count_cm_ids(struct keel_device *dev, const struct nldev_resource *resource)
{
	struct keel_cm_listing id;
	u64 total = 0;

	for (unsigned long index = 0; next_visible(dev, &index, &id) >= 0; index++) {
		total++;
		cond_resched();
	}
	return total;
}

const struct nldev_resource nldev_cm_ids = {
	"cm_id", NLDEV_ATTRS(CM_ID, CM_IDN),
	.put_next = nldev_put_next_cm_id, .count = nldev_count_cm_ids,
};
