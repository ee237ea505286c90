// SPDX-License-Identifier: GPL-2.0
/* "keelctl gids" and "keelctl resolve". */

#include "addr/resolution.h"
#include "addr/source.h"
#include "base/device.h"
#include "base/gid.h"
#include "base/netdev.h"
#include "base/netns.h"
#include "base/refusal.h"
#include "cm/user.h"
#include "genl.h"

static int put_gid(struct sk_buff *skb, const struct keel_device *dev, u32 index,
		   const struct keel_gid_info *gid)
{
	u32 version = gid->type == KEEL_GID_ROCE_V1 ? 1 : 2;

	return nla_put_string(skb, KEEL_ATTR_DEVICE, dev->name) ?:
	       nla_put_u32(skb, KEEL_ATTR_GID_INDEX, index) ?:
	       (dev->attr.roce_v1 ? nla_put_u32(skb, KEEL_ATTR_ROCE_VERSION, version) : 0) ?:
	       nla_put_string(skb, KEEL_ATTR_IFNAME, gid->ifname) ?:
	       (gid->vrf[0] ? nla_put_string(skb, KEEL_ATTR_VRF, gid->vrf) : 0);
}

static int dump_gid(struct sk_buff *skb, struct netlink_callback *callback, struct keel_device *dev,
		    u32 index)
{
	struct keel_gid_info gid;
	void *record;

	if (keel_gid_query(&dev->port, index, sock_net(skb->sk), &gid) || gid.foreign)
		return 0;
	record = keel_genl_begin(skb, callback);
	return keel_genl_end(skb, record, !record || put_gid(skb, dev, index, &gid) ||
			     nla_put_in6_addr(skb, KEEL_ATTR_SOURCE, &gid.addr));
}

/* The position is a device's index and a GID's, as one number. */
int keel_genl_dump_gids(struct sk_buff *skb, struct netlink_callback *callback)
{
	unsigned long start = callback->args[0], index;
	struct keel_device *dev;

	keel_netdev_settle();
	guard(rwsem_read)(&keel_devices_lock);
	xa_for_each_start(&keel_devices, index, dev, start / KEEL_MAX_GIDS) {
		if (!keel_netns_sees(sock_net(skb->sk), dev))
			continue;
		for (u32 gid = 0; gid < READ_ONCE(dev->port.gids_touched); gid++) {
			callback->args[0] = index * KEEL_MAX_GIDS + gid;
			if (callback->args[0] >= start && dump_gid(skb, callback, dev, gid))
				return -EMSGSIZE;
		}
	}
	return 0;
}

/* The question goes through a real id, so that the answer is the one a program would get. */
struct question {
	struct completion answered;
	int err;
	u64 refusals_before;
	struct keel_cm_findings findings;
};

static void keel_genl_resolve_event(struct keel_cm_id *id, const struct keel_cm_event *event,
				    void *context)
{
	struct question *question = context;

	if (event->type == KEEL_CM_ADDR_CHANGE || completion_done(&question->answered))
		return;
	question->err = event->type == KEEL_CM_DEVICE_REMOVAL ? -ENODEV : event->status;
	complete_all(&question->answered);
}

static int ask(const struct genl_info *request, int vrf, struct question *question)
{
	const struct nlattr *source = request->attrs[KEEL_ATTR_SOURCE];
	const struct nlattr *scope = request->attrs[KEEL_ATTR_SCOPE_INDEX];
	struct keel_endpoint local = { .scope = scope ? nla_get_u32(scope) : 0 }, peer = local;
	struct keel_cm_id *id = keel_cm_create_user(&(struct keel_cm_config){
		.net		= genl_info_net(request),
		.vrf		= vrf,
		.space		= RDMA_PS_TCP,
		.qp_type	= KEEL_QP_RC,
		.handler	= keel_genl_resolve_event,
		.context	= question,
	});
	int refused, err = 0;

	if (IS_ERR(id))
		return PTR_ERR(id);
	peer.addr = nla_get_in6_addr(request->attrs[KEEL_ATTR_DESTINATION]);
	if (source)
		local.addr = nla_get_in6_addr(source);

	refused = keel_cm_resolve_addr(id, source ? &local : NULL, &peer,
				       KEEL_NEIGHBOUR_TIMEOUT_MS);
	if (refused)
		question->err = refused;
	else if (wait_for_completion_interruptible(&question->answered))
		err = -EINTR;
	keel_cm_findings(id, &question->findings);
	keel_cm_destroy(id);
	return err;
}

static int put_source(struct sk_buff *skb, const struct net *net, const struct question *question)
{
	const struct keel_cm_findings *found = &question->findings;
	struct keel_gid_info gid;
	struct keel_device *dev;

	if (!keel_addr_is_any(&found->source) &&
	    nla_put_in6_addr(skb, KEEL_ATTR_SOURCE, &found->source))
		return -EMSGSIZE;

	guard(rwsem_read)(&keel_devices_lock);
	dev = found->device_index < 0 ? NULL : xa_load(&keel_devices, found->device_index);
	if (!dev || keel_gid_query(&dev->port, found->gid_index, net, &gid))
		return 0;
	return put_gid(skb, dev, found->gid_index, &gid);
}

static int put_outcome(struct sk_buff *skb, const struct question *question)
{
	const struct keel_cm_findings *found = &question->findings;
	char reason[sizeof_field(struct keel_refusal, reason)] = "the device has gone";

	if (!question->err)
		return nla_put_u32(skb, KEEL_ATTR_KIND, found->kind) ?:
		       nla_put(skb, KEEL_ATTR_MAC, ETH_ALEN, found->mac) ?:
		       (found->kind == KEEL_PATH_GATEWAY ?
				nla_put_in6_addr(skb, KEEL_ATTR_NEXT_HOP, &found->next_hop) : 0);

	keel_refusal_of_caller(question->refusals_before, reason, sizeof(reason));
	return nla_put_u32(skb, KEEL_ATTR_FAILED_STEP, found->step) ?:
	       nla_put_u32(skb, KEEL_ATTR_ERRNO, -question->err) ?:
	       nla_put_string(skb, KEEL_ATTR_REASON, reason);
}

static int choose_vrf(struct genl_info *request)
{
	const struct nlattr *index = request->attrs[KEEL_ATTR_VRF_INDEX];

	if (!index)
		return keel_vrf_of_caller();
	if (netif_index_is_l3_master(genl_info_net(request), nla_get_u32(index)))
		return nla_get_u32(index);
	NL_SET_ERR_MSG_ATTR(request->extack, index, "that interface is not a VRF");
	return -EINVAL;
}

int keel_genl_resolve(struct sk_buff *skb, struct genl_info *request)
{
	struct question question = {
		.answered		= COMPLETION_INITIALIZER_ONSTACK(question.answered),
		.refusals_before	= keel_refusal_sequence(),
	};
	int vrf = choose_vrf(request), err;
	struct sk_buff *reply;
	void *message;

	if (GENL_REQ_ATTR_CHECK(request, KEEL_ATTR_DESTINATION))
		return -EINVAL;
	err = vrf < 0 ? vrf : ask(request, vrf, &question);
	if (err)
		return err;

	reply = genlmsg_new(GENLMSG_DEFAULT_SIZE, GFP_KERNEL);
	if (!reply)
		return -ENOMEM;
	message = genlmsg_iput(reply, request);
	if (!message || put_source(reply, genl_info_net(request), &question) ||
	    put_outcome(reply, &question)) {
		nlmsg_free(reply);
		return -EMSGSIZE;
	}
	genlmsg_end(reply, message);
	return genlmsg_reply(reply, request);
}
