// SPDX-License-Identifier: GPL-2.0
/* The commands of the "rdma" tool: their table, and what running any of them takes. */

#include <linux/nospec.h>

#include "base/netns.h"
#include "base/refusal.h"
#include "nldev.h"

#define RESOURCE(table) \
	{ nldev_get_resource, NLDEV_DEVICE, nldev_dump_resources, .resource = &(table) }

static const struct nldev_command commands[] = {
	[RDMA_NLDEV_CMD_GET]		= { nldev_get_device, NLDEV_DEVICE, nldev_get_device },
	[RDMA_NLDEV_CMD_SET]		= { nldev_set_device, NLDEV_DEVICE | NLDEV_ADMIN },
	[RDMA_NLDEV_CMD_NEWLINK]	= { nldev_add_link, NLDEV_ADMIN,
					    .prepare = nldev_load_link_type },
	[RDMA_NLDEV_CMD_DELLINK]	= { nldev_delete_link, NLDEV_DEVICE | NLDEV_ADMIN },
	[RDMA_NLDEV_CMD_PORT_GET]	= { nldev_get_port, NLDEV_DEVICE | NLDEV_PORT,
					    nldev_get_port },
	[RDMA_NLDEV_CMD_SYS_GET]	= { nldev_get_system },
	[RDMA_NLDEV_CMD_SYS_SET]	= { nldev_set_system, NLDEV_ADMIN },
	[RDMA_NLDEV_CMD_GET_CHARDEV]	= { nldev_get_chardev },
	[RDMA_NLDEV_CMD_RES_GET]	= { nldev_get_summary, NLDEV_DEVICE, nldev_get_summary },
	[RDMA_NLDEV_CMD_RES_QP_GET]	= RESOURCE(nldev_qps),
	[RDMA_NLDEV_CMD_RES_CM_ID_GET]	= RESOURCE(nldev_cm_ids),
	[RDMA_NLDEV_CMD_RES_CQ_GET]	= RESOURCE(nldev_cqs),
	[RDMA_NLDEV_CMD_RES_MR_GET]	= RESOURCE(nldev_mrs),
	[RDMA_NLDEV_CMD_RES_PD_GET]	= RESOURCE(nldev_pds),
	[RDMA_NLDEV_CMD_RES_CTX_GET]	= RESOURCE(nldev_contexts),
	[RDMA_NLDEV_CMD_RES_SRQ_GET]	= RESOURCE(nldev_srqs),
	[RDMA_NLDEV_CMD_STAT_GET]	= { nldev_get_counters, NLDEV_DEVICE, nldev_dump_counters },
	[RDMA_NLDEV_CMD_STAT_SET]	= { nldev_set_counters,
					    NLDEV_DEVICE | NLDEV_PORT | NLDEV_TRUST },
	[RDMA_NLDEV_CMD_STAT_DEL]	= { nldev_unbind_counters,
					    NLDEV_DEVICE | NLDEV_PORT | NLDEV_TRUST },
	[RDMA_NLDEV_CMD_STAT_GET_STATUS] = { nldev_get_counter_status, NLDEV_DEVICE | NLDEV_PORT },
};

#define U8		NLA_POLICY_EXACT_LEN(sizeof(u8))
#define U32		NLA_POLICY_EXACT_LEN(sizeof(u32))
#define STRING(size)	{ .type = NLA_NUL_STRING, .len = (size) - 1 }

static const struct nla_policy policy[NLDEV_LAST_ATTR + 1] = {
	[RDMA_NLDEV_ATTR_DEV_INDEX]		= U32,
	[RDMA_NLDEV_ATTR_DEV_NAME]		= STRING(IB_DEVICE_NAME_MAX),
	[RDMA_NLDEV_ATTR_DEV_DIM]		= U8,
	[RDMA_NLDEV_ATTR_PORT_INDEX]		= U32,
	[RDMA_NLDEV_ATTR_NDEV_NAME]		= STRING(ALTIFNAMSIZ),
	[RDMA_NLDEV_ATTR_LINK_TYPE]		= STRING(IFNAMSIZ),
	[RDMA_NLDEV_ATTR_CHARDEV_TYPE]		= STRING(32),
	[RDMA_NLDEV_NET_NS_FD]			= U32,
	[RDMA_NLDEV_SYS_ATTR_NETNS_MODE]	= U8,
	[RDMA_NLDEV_SYS_ATTR_PRIVILEGED_QKEY_MODE] = U8,
	[RDMA_NLDEV_ATTR_RES_LQPN]		= U32,
	[RDMA_NLDEV_ATTR_RES_CM_IDN]		= U32,
	[RDMA_NLDEV_ATTR_RES_CQN]		= U32,
	[RDMA_NLDEV_ATTR_RES_MRN]		= U32,
	[RDMA_NLDEV_ATTR_RES_PDN]		= U32,
	[RDMA_NLDEV_ATTR_RES_CTXN]		= U32,
	[RDMA_NLDEV_ATTR_RES_SRQN]		= U32,
	[RDMA_NLDEV_ATTR_STAT_RES]		= U32,
	[RDMA_NLDEV_ATTR_STAT_COUNTER_ID]	= U32,
	[RDMA_NLDEV_ATTR_STAT_MODE]		= U32,
	[RDMA_NLDEV_ATTR_STAT_AUTO_MODE_MASK]	= U32,
};

static const struct nldev_command *find_command(const struct nlmsghdr *header)
{
	unsigned int op = RDMA_NL_GET_OP(header->nlmsg_type);

	if (op >= ARRAY_SIZE(commands))
		return NULL;
	op = array_index_nospec(op, ARRAY_SIZE(commands));
	return commands[op].run ? &commands[op] : NULL;
}

static int parse(struct nldev_request *request, const struct sk_buff *skb,
		 const struct nlmsghdr *header)
{
	struct netlink_ext_ack detail = {};
	int err;

	*request = (struct nldev_request){
		.skb = skb, .header = header, .net = sock_net(skb->sk),
		.command = find_command(header),
	};
	request->resource = request->command->resource;
	err = nlmsg_parse_deprecated(header, 0, request->attr, NLDEV_LAST_ATTR, policy, &detail);
	if (err)
		return keel_refuse(-EINVAL, "attribute %d is malformed or too long",
				   detail.bad_attr ? nla_type(detail.bad_attr) : 0);
	return 0;
}

static int find_device(struct nldev_request *request, u32 needs)
{
	const struct nlattr *index = request->attr[RDMA_NLDEV_ATTR_DEV_INDEX];
	const struct nlattr *port = request->attr[RDMA_NLDEV_ATTR_PORT_INDEX];

	if (((needs & NLDEV_DEVICE) && !index) || ((needs & NLDEV_PORT) && !port))
		return keel_refuse(-EINVAL, "the request names no %s", index ? "port" : "device");
	if (port && nla_get_u32(port) != KEEL_PORT_NUMBER)
		return keel_refuse(-EINVAL, "a device has only port %d, not %u", KEEL_PORT_NUMBER,
				   nla_get_u32(port));
	if (!index)
		return 0;

	request->dev = xa_load(&keel_devices, nla_get_u32(index));
	if (!request->dev || !keel_netns_sees(request->net, request->dev))
		return keel_refuse(-EINVAL, "this namespace has no device %u", nla_get_u32(index));
	return 0;
}

int nldev_put_device(struct sk_buff *skb, const struct keel_device *dev)
{
	return nla_put_u32(skb, RDMA_NLDEV_ATTR_DEV_INDEX, dev->index) ?:
	       nla_put_string(skb, RDMA_NLDEV_ATTR_DEV_NAME, dev->name);
}

/* Adds one message to the reply, and has @fill complete it. */
static int add_message(struct nldev_request *request, nldev_handler *fill, int flags)
{
	struct nlmsghdr *message;
	int result;

	message = nlmsg_put(request->reply, NETLINK_CB(request->skb).portid,
			    request->header->nlmsg_seq, request->header->nlmsg_type, 0, flags);
	if (!message)
		return -EMSGSIZE;
	result = request->dev ? nldev_put_device(request->reply, request->dev) : 0;
	if (!result)
		result = fill(request);
	if (result < 0 || result == NLDEV_NOTHING)
		nlmsg_cancel(request->reply, message);
	else
		nlmsg_end(request->reply, message);
	return result;
}

struct dump_position {
	unsigned long device;
	unsigned long object;
};

/* Goes through the devices, or the one that the request names. */
static int dump_devices(struct nldev_request *request, struct dump_position *position)
{
	unsigned long resumed = position->device, last = ULONG_MAX;
	int result;

	guard(rwsem_read)(&keel_devices_lock);
	result = find_device(request, 0);
	if (result)
		return result;
	if (request->dev) {
		last = request->dev->index;
		position->device = max(position->device, last);
	}

	request->cursor = &position->object;
	while ((request->dev = xa_find(&keel_devices, &position->device, last, XA_PRESENT))) {
		/* This is not the device that the previous buffer ended in. */
		if (position->device != resumed)
			position->object = 0;
		if (keel_netns_sees(request->net, request->dev)) {
			result = add_message(request, request->command->dump, NLM_F_MULTI);
			if (result == NLDEV_MORE || (result == -EMSGSIZE && request->reply->len))
				return request->reply->len;
			if (result < 0)
				return result;
		}
		*position = (struct dump_position){ position->device + 1 };
		/* Anybody may ask for a dump, so a removal must not wait for all of it. */
		if (position->device <= last && request->reply->len &&
		    rwsem_is_contended(&keel_devices_lock))
			return request->reply->len;
	}
	return 0;
}

static int nldev_dump(struct sk_buff *reply, struct netlink_callback *callback)
{
	u64 since = keel_refusal_sequence();
	struct nldev_request request;
	int result = parse(&request, callback->skb, callback->nlh);

	request.reply = reply;
	if (!result)
		result = dump_devices(&request, (struct dump_position *)callback->ctx);
	return keel_nl_explain(callback->extack, since, result);
}

static int answer(struct nldev_request *request)
{
	int err;

	/* Libraries read a page at a time. */
	request->reply = nlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);
	if (!request->reply)
		return -ENOMEM;
	scoped_guard(rwsem_read, &keel_devices_lock) {
		err = find_device(request, request->command->needs) ?:
		      add_message(request, request->command->run, 0);
	}
	if (err) {
		nlmsg_free(request->reply);
		return err;
	}
	return nlmsg_unicast(keel_nl_socket(request->net), request->reply,
			     NETLINK_CB(request->skb).portid);
}

static int administer(struct nldev_request *request)
{
	const struct nldev_command *command = request->command;
	int err = command->prepare ? command->prepare(request) : 0;

	if (err)
		return err;

	guard(rwsem_write)(&keel_devices_lock);
	return find_device(request, command->needs) ?: command->run(request);
}

static noinline_for_stack int run_once(struct sk_buff *skb, const struct nlmsghdr *header)
{
	struct nldev_request request;
	int err = parse(&request, skb, header);

	if (err)
		return err;
	if ((request.command->needs & (NLDEV_ADMIN | NLDEV_TRUST)) &&
	    !netlink_capable(skb, CAP_NET_ADMIN))
		return keel_refuse(-EPERM, "changing RDMA devices needs CAP_NET_ADMIN");
	return request.command->needs & NLDEV_ADMIN ? administer(&request) : answer(&request);
}

int nldev_receive(struct sk_buff *skb, struct nlmsghdr *header)
{
	const struct nldev_command *command = find_command(header);
	unsigned int op = RDMA_NL_GET_OP(header->nlmsg_type);
	struct netlink_dump_control control = { .dump = nldev_dump };

	if (!command)
		return keel_refuse(-EOPNOTSUPP, "the nldev command %u is not supported", op);
	if (!(header->nlmsg_flags & NLM_F_DUMP))
		return run_once(skb, header);
	if (!command->dump)
		return keel_refuse(-EINVAL, "the nldev command %u is not a dump", op);
	return netlink_dump_start(skb->sk, skb, header, &control);
}
