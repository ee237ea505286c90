// SPDX-License-Identifier: GPL-2.0
/* The messages between the port mapper and iwpmd, in versions 3 and 4. */

#include <linux/nospec.h>

#include "cm/portmap.h"
#include "nl.h"
#include "nldev.h"

#define LIBRARY_NAME	"iWarpPortMapperUser"
#define NAME_SIZE	32
#define MAX_ATTRS	IWPM_NLA_RQUERY_MAPPING_ERR

/* Every message has the attributes from 1 to its last, so a list of kinds describes it. */
enum field { END, NUMBER, SHORT, TEXT, LOCAL, PEER, MAPPED_LOCAL, MAPPED_PEER };

struct message {
	struct keel_portmap_daemon sender;
	u8 op;
	u32 number;			/* the first: the sequence of a request */
	u16 code;			/* the last short: an error, or a version */
	const struct nlattr *text;
	struct keel_portmap_addresses addresses;
};

static struct sk_buff *start_message(u16 type, u32 sequence)
{
	size_t size = 2 * nla_total_size(sizeof(struct __kernel_sockaddr_storage)) +
		      2 * nla_total_size(sizeof(u32));
	struct sk_buff *skb = nlmsg_new(size, GFP_KERNEL);

	/* The daemon answers to the header's pid, so that is the kernel's. */
	if (skb)
		nlmsg_put(skb, 0, sequence, type, 0, 0);
	return skb;
}

static struct sk_buff *start_op(u8 op, u32 sequence)
{
	return start_message(RDMA_NL_GET_TYPE(RDMA_NL_IWCM, op), sequence);
}

/* Each in a datagram of its own, as the daemon reads no further than its first error. */
static int finish_message(const struct keel_portmap_daemon *daemon, struct sk_buff *skb, int err)
{
	if (err) {
		nlmsg_free(skb);
		return err;
	}
	nlmsg_end(skb, nlmsg_hdr(skb));
	return nlmsg_unicast(keel_nl_socket(daemon->net), skb, daemon->portid);
}

static int iwpm_send_request(const struct keel_portmap_daemon *daemon,
			     const struct keel_portmap_request *request)
{
	bool replay = request->op == RDMA_NL_IWPM_MAPINFO;
	struct sk_buff *skb = start_op(request->op, request->sequence);
	int type = 1, err = skb ? 0 : -ENOMEM;

	if (!err && !replay)
		err = nla_put_u32(skb, type++, request->sequence);
	if (!err)
		err = keel_nl_put_endpoint(skb, type++, &request->local);
	if (!err && (replay || request->op == RDMA_NL_IWPM_QUERY_MAPPING))
		err = keel_nl_put_endpoint(skb, type++, &request->other);
	if (!err && daemon->version >= 4 && request->op != RDMA_NL_IWPM_REMOVE_MAPPING)
		err = nla_put_u32(skb, type, request->no_port ? IWPM_FLAGS_NO_PORT_MAP : 0);
	return finish_message(daemon, skb, err);
}

/* The daemon copies each name at its full size, and keeps one device's for its log. */
static int send_registration(const struct keel_portmap_daemon *daemon)
{
	static const char library[NAME_SIZE] = LIBRARY_NAME, device[NAME_SIZE] = "keel";
	struct sk_buff *skb = start_op(RDMA_NL_IWPM_REG_PID, 0);

	return finish_message(daemon, skb, !skb ? -ENOMEM :
			      nla_put_u32(skb, IWPM_NLA_REG_PID_SEQ, 0) ?:
			      nla_put(skb, IWPM_NLA_REG_IF_NAME, IFNAMSIZ, device) ?:
			      nla_put(skb, IWPM_NLA_REG_IBDEV_NAME, NAME_SIZE, device) ?:
			      nla_put(skb, IWPM_NLA_REG_ULIB_NAME, NAME_SIZE, library));
}

static int end_replay(const struct keel_portmap_daemon *daemon, u32 count)
{
	struct sk_buff *skb = start_message(NLMSG_DONE, 0);
	int err = finish_message(daemon, skb, skb ? 0 : -ENOMEM);

	if (err)
		return err;
	skb = start_op(RDMA_NL_IWPM_MAPINFO_NUM, 0);
	return finish_message(daemon, skb, !skb ? -ENOMEM :
			      nla_put_u32(skb, IWPM_NLA_MAPINFO_SEQ, 0) ?:
			      nla_put_u32(skb, IWPM_NLA_MAPINFO_SEND_NUM, count));
}

static int agree_on_version(struct message *message)
{
	if (message->code < IWPM_UABI_VERSION_MIN)
		return keel_refuse(-EINVAL, "iwpmd speaks version %u, and the oldest known is %d",
				   message->code, IWPM_UABI_VERSION_MIN);
	message->sender.version = min(message->code, IWPM_UABI_VERSION);
	return 0;
}

static int iwpm_receive_hello(struct message *message)
{
	int err = agree_on_version(message);
	struct sk_buff *skb;

	if (err)
		return err;
	skb = start_op(RDMA_NL_IWPM_HELLO, 0);
	return finish_message(&message->sender, skb, !skb ? -ENOMEM :
			      nla_put_u16(skb, IWPM_NLA_HELLO_ABI_VERSION,
					  message->sender.version));
}

/* Every daemon asks for the mappings when it starts. It reads in order, so nothing waits. */
static int iwpm_receive_mapinfo(struct message *message)
{
	u32 count;
	int err;

	if (nla_strcmp(message->text, LIBRARY_NAME))
		return keel_refuse(-EINVAL, "the port mapper is not \"" LIBRARY_NAME "\"");
	err = agree_on_version(message) ?: send_registration(&message->sender);
	if (err)
		return err;
	count = keel_portmap_adopt(&message->sender);
	return count ? end_replay(&message->sender, count) : 0;
}

static int iwpm_receive_ack(struct message *message)
{
	return 0;
}

static int iwpm_receive_mapping(struct message *message)
{
	bool alone = message->op == RDMA_NL_IWPM_HANDLE_ERR;

	return keel_portmap_answer(message->sender.net, message->number, message->op,
				   alone ? NULL : &message->addresses, message->code);
}

static int iwpm_receive_remote_info(struct message *message)
{
	if (message->code)
		return keel_refuse(-EINVAL, "a peer's address comes with error %u", message->code);
	return keel_portmap_announce(message->sender.net, &message->addresses);
}

#define CONNECTION { NUMBER, LOCAL, PEER, MAPPED_LOCAL, MAPPED_PEER, SHORT }

static const struct form {
	int (*receive)(struct message *message);
	u8 fields[MAX_ATTRS];
} forms[] = {
	[RDMA_NL_IWPM_HELLO]		= { iwpm_receive_hello, { SHORT } },
	[RDMA_NL_IWPM_MAPINFO]		= { iwpm_receive_mapinfo, { TEXT, SHORT } },
	[RDMA_NL_IWPM_REG_PID]		= { iwpm_receive_ack,
					    { NUMBER, TEXT, TEXT, SHORT, SHORT } },
	[RDMA_NL_IWPM_MAPINFO_NUM]	= { iwpm_receive_ack, { NUMBER, NUMBER, NUMBER } },
	[RDMA_NL_IWPM_ADD_MAPPING]	= { iwpm_receive_mapping,
					    { NUMBER, LOCAL, MAPPED_LOCAL, SHORT } },
	[RDMA_NL_IWPM_QUERY_MAPPING]	= { iwpm_receive_mapping, CONNECTION },
	[RDMA_NL_IWPM_HANDLE_ERR]	= { iwpm_receive_mapping, { NUMBER, SHORT } },
	[RDMA_NL_IWPM_REMOTE_INFO]	= { iwpm_receive_remote_info, CONNECTION },
};

static bool read_endpoint(const struct nlattr *attr, struct keel_endpoint *endpoint)
{
	const union keel_sockaddr *sa = nla_data(attr);

	return nla_len(attr) >= sizeof(struct __kernel_sockaddr_storage) &&
	       keel_endpoint_read(sa, endpoint) && endpoint->port;
}

static bool read_field(struct message *message, enum field field, const struct nlattr *attr)
{
	struct keel_endpoint *const endpoints[] = {
		&message->addresses.local, &message->addresses.peer,
		&message->addresses.mapped_local, &message->addresses.mapped_peer,
	};

	if (field >= LOCAL)
		return read_endpoint(attr, endpoints[field - LOCAL]);
	if (field == TEXT) {
		message->text = attr;
		return memchr(nla_data(attr), '\0', nla_len(attr));
	}
	if (nla_len(attr) < (field == NUMBER ? sizeof(u32) : sizeof(u16)))
		return false;
	if (field == SHORT)
		message->code = nla_get_u16(attr);
	else if (nla_type(attr) == 1)
		message->number = nla_get_u32(attr);
	return true;
}

static bool is_ipv4(const struct keel_endpoint *endpoint)
{
	return ipv6_addr_v4mapped(&endpoint->addr);
}

/* The IPv6 wildcard hears IPv4 too. */
static bool families_agree(const struct keel_portmap_addresses *a)
{
	return is_ipv4(&a->local) == is_ipv4(&a->mapped_local) &&
	       is_ipv4(&a->peer) == is_ipv4(&a->mapped_peer) &&
	       (!a->peer.port || ipv6_addr_any(&a->local.addr) ||
		is_ipv4(&a->local) == is_ipv4(&a->peer));
}

static int decode(const struct form *form, const struct nlmsghdr *header, struct message *message)
{
	struct nlattr *attrs[MAX_ATTRS + 1];

	if (nlmsg_parse_deprecated(header, 0, attrs, MAX_ATTRS, NULL, NULL))
		return keel_refuse(-EINVAL, "the port mapper's message %u is malformed",
				   message->op);
	for (int i = 0; i < MAX_ATTRS && form->fields[i]; i++) {
		if (!attrs[i + 1] || !read_field(message, form->fields[i], attrs[i + 1]))
			return keel_refuse(-EINVAL,
					   "attribute %d of the port mapper's message %u is %s",
					   i + 1, message->op,
					   attrs[i + 1] ? "short or invalid" : "missing");
	}
	if (!families_agree(&message->addresses))
		return keel_refuse(-EINVAL, "the port mapper's addresses are not of one family");
	return 0;
}

int iwpm_receive(struct sk_buff *skb, struct nlmsghdr *header)
{
	unsigned int op = RDMA_NL_GET_OP(header->nlmsg_type);
	struct message message = {
		{ sock_net(skb->sk), NETLINK_CB(skb).portid, .send = iwpm_send_request }, op
	};
	const struct form *form;

	if (!netlink_net_capable(skb, CAP_NET_ADMIN))
		return keel_refuse(-EPERM, "speaking for the port mapper needs CAP_NET_ADMIN");
	form = op < ARRAY_SIZE(forms) ? &forms[array_index_nospec(op, ARRAY_SIZE(forms))] : NULL;
	if (!form || !form->receive)
		return keel_refuse(-EOPNOTSUPP, "the port mapper has no message %u", op);
	return decode(form, header, &message) ?: form->receive(&message);
}

/* So that nobody waits for a daemon that has died, or writes to the next holder of its portid. */
static int iwpm_netlink_event(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *socket = data;

	if (event == NETLINK_URELEASE && socket->protocol == NETLINK_RDMA)
		keel_portmap_lose(socket->net, socket->portid);
	return NOTIFY_DONE;
}

static struct notifier_block netlink_notifier = { .notifier_call = iwpm_netlink_event };

int __init keel_iwpm_init(void)
{
	return netlink_register_notifier(&netlink_notifier);
}

void keel_iwpm_exit(void)
{
	netlink_unregister_notifier(&netlink_notifier);
}
