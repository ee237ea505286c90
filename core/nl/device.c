// SPDX-License-Identifier: GPL-2.0
/* "rdma dev", "rdma link" and "rdma system", and what libraries ask to find a device. */

#include "base/link.h"
#include "base/netns.h"
#include "base/port.h"
#include "base/protocol.h"
#include "nldev.h"
#include "verbs/verbs.h"

/* udev gives a card a name that says where it sits, unless a user has chosen the one it has. */
static u8 name_assign_type(const struct keel_device *dev)
{
	return dev->link_type ? RDMA_NAME_ASSIGN_TYPE_USER : RDMA_NAME_ASSIGN_TYPE_UNKNOWN;
}

int nldev_get_device(struct nldev_request *request)
{
	const struct keel_device *dev = request->dev;
	const struct keel_protocol_info *protocol = keel_protocol_of(dev);
	u64 guid = be64_to_cpu(dev->attr.guid);
	struct sk_buff *skb = request->reply;
	char firmware[KEEL_FIRMWARE_SIZE];

	if (*keel_device_firmware(dev, firmware) &&
	    nla_put_string(skb, RDMA_NLDEV_ATTR_FW_VERSION, firmware))
		return -EMSGSIZE;
	/* Here the port's attribute is the number of ports. */
	return nla_put_u32(skb, RDMA_NLDEV_ATTR_PORT_INDEX, 1) ?:
	       nldev_put_u64(skb, RDMA_NLDEV_ATTR_CAP_FLAGS, dev->attr.capabilities) ?:
	       nldev_put_u64(skb, RDMA_NLDEV_ATTR_NODE_GUID, guid) ?:
	       nldev_put_u64(skb, RDMA_NLDEV_ATTR_SYS_IMAGE_GUID, guid) ?:
	       nla_put_u8(skb, RDMA_NLDEV_ATTR_DEV_NODE_TYPE, protocol->node_type) ?:
	       nla_put_u8(skb, RDMA_NLDEV_ATTR_DEV_DIM, false) ?:
	       nla_put_u8(skb, RDMA_NLDEV_ATTR_NAME_ASSIGN_TYPE, name_assign_type(dev)) ?:
	       nla_put_string(skb, RDMA_NLDEV_ATTR_DEV_PROTOCOL, protocol->name);
}

static int move_device(struct nldev_request *request, int fd)
{
	struct net *net;
	int err;

	if (keel_netns_shared())
		return keel_refuse(-EOPNOTSUPP,
				   "moving a device needs \"rdma system set netns exclusive\"");
	net = get_net_ns_by_fd(fd);
	if (IS_ERR(net))
		return keel_refuse(PTR_ERR(net), "descriptor %d is not a network namespace", fd);
	err = keel_netns_move(request->dev, net);
	put_net(net);
	return err;
}

int nldev_set_device(struct nldev_request *request)
{
	struct nlattr **attr = request->attr;

	if (attr[RDMA_NLDEV_ATTR_DEV_NAME])
		return keel_device_rename(request->dev, nla_data(attr[RDMA_NLDEV_ATTR_DEV_NAME]));
	if (attr[RDMA_NLDEV_NET_NS_FD])
		return move_device(request, nla_get_u32(attr[RDMA_NLDEV_NET_NS_FD]));
	if (attr[RDMA_NLDEV_ATTR_DEV_DIM] && nla_get_u8(attr[RDMA_NLDEV_ATTR_DEV_DIM]))
		return keel_refuse(-EOPNOTSUPP, "%s has no adaptive moderation",
				   request->dev->name);
	return 0;
}

/* An interface's name and index mean something only in its own namespace. */
int nldev_put_port(struct sk_buff *skb, const struct keel_device *dev, const struct net *net)
{
	const struct net_device *netdev = dev->port.netdev;
	int err = nla_put_u32(skb, RDMA_NLDEV_ATTR_PORT_INDEX, KEEL_PORT_NUMBER);

	if (err || !net_eq(dev_net(netdev), net))
		return err;
	return nla_put_u32(skb, RDMA_NLDEV_ATTR_NDEV_INDEX, READ_ONCE(netdev->ifindex)) ?:
	       nla_put_string(skb, RDMA_NLDEV_ATTR_NDEV_NAME, netdev->name);
}

int nldev_get_port(struct nldev_request *request)
{
	struct sk_buff *skb = request->reply;
	struct keel_port_status status;

	keel_port_query(&request->dev->port, &status);
	return nldev_put_port(skb, request->dev, request->net) ?:
	       nla_put_u8(skb, RDMA_NLDEV_ATTR_PORT_STATE, status.state) ?:
	       nla_put_u8(skb, RDMA_NLDEV_ATTR_PORT_PHYS_STATE, status.physical_state);
}

int nldev_get_chardev(struct nldev_request *request)
{
	const struct nlattr *type = request->attr[RDMA_NLDEV_ATTR_CHARDEV_TYPE];
	struct keel_device *dev = request->dev;
	struct sk_buff *skb = request->reply;
	struct keel_chardev chardev;
	int err;

	if (!type)
		return keel_refuse(-EINVAL, "the request names no type of character device");
	err = keel_subsystems_chardev(dev, nla_data(type), &chardev);
	if (!err && dev && !nla_strcmp(type, "uverbs"))
		err = nla_put_u32(skb, RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID, dev->ops->driver_id);
	return err ?:
	       nldev_put_u64(skb, RDMA_NLDEV_ATTR_CHARDEV, huge_encode_dev(chardev.number)) ?:
	       nldev_put_u64(skb, RDMA_NLDEV_ATTR_CHARDEV_ABI, chardev.abi_version) ?:
	       nla_put_string(skb, RDMA_NLDEV_ATTR_CHARDEV_NAME, chardev.name);
}

int nldev_load_link_type(struct nldev_request *request)
{
	struct nlattr **attr = request->attr;

	if (!attr[RDMA_NLDEV_ATTR_DEV_NAME] || !attr[RDMA_NLDEV_ATTR_LINK_TYPE] ||
	    !attr[RDMA_NLDEV_ATTR_NDEV_NAME])
		return keel_refuse(-EINVAL, "a link needs a name, a type and a netdev");
	keel_link_type_load(nla_data(attr[RDMA_NLDEV_ATTR_LINK_TYPE]));
	return 0;
}

int nldev_add_link(struct nldev_request *request)
{
	const char *ifname = nla_data(request->attr[RDMA_NLDEV_ATTR_NDEV_NAME]);
	struct net_device *netdev = dev_get_by_name(request->net, ifname);
	struct keel_device *dev;

	if (!netdev)
		return keel_refuse(-ENODEV, "this namespace has no interface %s", ifname);
	dev = keel_link_add(nla_data(request->attr[RDMA_NLDEV_ATTR_LINK_TYPE]),
			    nla_data(request->attr[RDMA_NLDEV_ATTR_DEV_NAME]), netdev);
	dev_put(netdev);
	return PTR_ERR_OR_ZERO(dev);
}

int nldev_delete_link(struct nldev_request *request)
{
	return keel_link_delete(request->dev);
}

int nldev_get_system(struct nldev_request *request)
{
	struct sk_buff *skb = request->reply;

	/* fork() copies pinned pages at once, so programs need not call ibv_fork_init(). */
	return nla_put_u8(skb, RDMA_NLDEV_SYS_ATTR_NETNS_MODE, keel_netns_shared()) ?:
	       nla_put_u8(skb, RDMA_NLDEV_SYS_ATTR_PRIVILEGED_QKEY_MODE, keel_privileged_qkey) ?:
	       nla_put_u8(skb, RDMA_NLDEV_SYS_ATTR_MONITOR_MODE, true) ?:
	       nla_put_u8(skb, RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK, true);
}

int nldev_set_system(struct nldev_request *request)
{
	const struct nlattr *mode = request->attr[RDMA_NLDEV_SYS_ATTR_NETNS_MODE];
	const struct nlattr *value = mode ?:
				     request->attr[RDMA_NLDEV_SYS_ATTR_PRIVILEGED_QKEY_MODE];

	if (!value || nla_get_u8(value) > 1)
		return keel_refuse(-EINVAL,
				   "the request sets neither netns nor privileged-qkey to 0 or 1");
	if (mode)
		return keel_netns_set_shared(nla_get_u8(value));
	WRITE_ONCE(keel_privileged_qkey, nla_get_u8(value));
	return 0;
}
