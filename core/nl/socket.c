// SPDX-License-Identifier: GPL-2.0
/* The NETLINK_RDMA socket of each namespace. */

#include <net/netns/generic.h>

#include "base/refusal.h"
#include "nl.h"
#include "nldev.h"

static unsigned int socket_id;

struct sock *keel_nl_socket(const struct net *net)
{
	return *(struct sock **)net_generic(net, socket_id);
}

/* Puts the reason for @err, which the caller recorded after @since, in the extended ack. */
int keel_nl_explain(struct netlink_ext_ack *extack, u64 since, int err)
{
	if (err >= 0 || !extack)
		return err;
	extack->_msg_buf[0] = '\0';
	keel_refusal_of_caller(since, extack->_msg_buf, sizeof(extack->_msg_buf));
	if (extack->_msg_buf[0])
		extack->_msg = extack->_msg_buf;
	return err;
}

static int receive_message(struct sk_buff *skb, struct nlmsghdr *header,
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

static void receive(struct sk_buff *skb)
{
	netlink_rcv_skb(skb, receive_message);
}

static int open_socket(struct net *net)
{
	struct netlink_kernel_cfg config = { .input = receive, .flags = NL_CFG_F_NONROOT_RECV };
	struct sock **sk = net_generic(net, socket_id);

	*sk = netlink_kernel_create(net, NETLINK_RDMA, &config);
	return *sk ? 0 : -ENOMEM;
}

static void close_socket(struct net *net)
{
	netlink_kernel_release(keel_nl_socket(net));
}

static struct pernet_operations socket_ops = {
	.init	= open_socket,
	.exit	= close_socket,
	.id	= &socket_id,
	.size	= sizeof(struct sock *),
};

int __init keel_nl_init(void)
{
	int err = register_pernet_subsys(&socket_ops);

	if (!err)
		keel_client_register(&nldev_monitor);
	return err;
}

void keel_nl_exit(void)
{
	keel_client_unregister(&nldev_monitor);
	unregister_pernet_subsys(&socket_ops);
}
