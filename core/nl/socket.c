// SPDX-License-Identifier: GPL-2.0
/* The NETLINK_RDMA socket of each namespace. */

#include <net/netns/generic.h>

#include "base/refusal.h"
#include "nl.h"
#include "nldev.h"

static int keel_nl_receive_message(struct sk_buff *skb, struct nlmsghdr *header,
				   struct netlink_ext_ack *extack)
{
	unsigned int client = RDMA_NL_GET_CLIENT(header->nlmsg_type);
	u64 since = keel_refusal_sequence();
	int err;

	if (client == RDMA_NL_NLDEV)
		err = nldev_receive(skb, header);
	else if (client == RDMA_NL_IWCM)
		err = iwpm_receive(skb, header);
	else
		err = keel_refuse(-EINVAL, "RDMA netlink has no client %u", client);
	return keel_nl_explain(extack, since, err);
}

static void keel_nl_receive(struct sk_buff *skb)
{
	netlink_rcv_skb(skb, keel_nl_receive_message);
}

static int keel_nl_open_socket(struct net *net)
{
	struct netlink_kernel_cfg config = {
		.input = keel_nl_receive,
		.flags = NL_CFG_F_NONROOT_RECV,
	};
	struct sock **sk = net_generic(net, keel_nl_socket_id);

	*sk = netlink_kernel_create(net, NETLINK_RDMA, &config);
	return *sk ? 0 : -ENOMEM;
}

static void keel_nl_close_socket(struct net *net)
{
	netlink_kernel_release(keel_nl_socket(net));
}

static struct pernet_operations socket_ops = {
	.init	= keel_nl_open_socket,
	.exit	= keel_nl_close_socket,
	.id	= &keel_nl_socket_id,
	.size	= sizeof(struct sock *),
};

int __init keel_nl_init(void)
{
	int err = register_pernet_subsys(&socket_ops);

	if (!err)
		keel_subsystem_register(&nldev_monitor);
	return err;
}

void keel_nl_exit(void)
{
	keel_subsystem_unregister(&nldev_monitor);
	unregister_pernet_subsys(&socket_ops);
}
