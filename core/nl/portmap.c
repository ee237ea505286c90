// SPDX-License-Identifier: GPL-2.0
/* "keelctl portmap". Like the list of a namespace's sockets, it is no secret within it. */

#include "cm/portmap.h"
#include "genl.h"

struct dump {
	struct sk_buff *skb;
	struct netlink_callback *callback;
};

struct dump_position {
	bool has_status;
	u64 entry;
};

static void *start_record(const struct dump *dump, enum keel_portmap_kind kind)
{
	void *message = genlmsg_put(dump->skb, NETLINK_CB(dump->callback->skb).portid,
				    dump->callback->nlh->nlmsg_seq,
				    genl_info_dump(dump->callback)->family, NLM_F_MULTI,
				    KEEL_CMD_PORTMAP_GET);

	if (message && nla_put_u32(dump->skb, KEEL_ATTR_PORTMAP_KIND, kind)) {
		genlmsg_cancel(dump->skb, message);
		return NULL;
	}
	return message;
}

static int finish_record(const struct dump *dump, void *message, int err)
{
	if (err)
		genlmsg_cancel(dump->skb, message);
	else
		genlmsg_end(dump->skb, message);
	return err;
}

static int put_status(const struct dump *dump)
{
	void *message = start_record(dump, KEEL_PORTMAP_STATUS);
	struct keel_portmap_status status;

	keel_portmap_status(sock_net(dump->skb->sk), &status);
	return finish_record(dump, message, !message ? -EMSGSIZE :
			     nla_put_u32(dump->skb, KEEL_ATTR_DAEMON_VERSION, status.version) ?:
			     nla_put_64bit(dump->skb, KEEL_ATTR_COUNTERS, sizeof(status.counters),
					   status.counters, KEEL_ATTR_PAD));
}

static int put_endpoint(struct sk_buff *skb, int type, const struct keel_endpoint *endpoint)
{
	struct keel_genl_endpoint value = { .port = endpoint->port };

	memcpy(value.address, &endpoint->addr, sizeof(value.address));
	return endpoint->port ? nla_put(skb, type, sizeof(value), &value) : 0;
}

static int put_entry(const struct keel_portmap_entry *entry, void *data)
{
	const struct keel_portmap_addresses *addresses = &entry->addresses;
	const struct dump *dump = data;
	void *message = start_record(dump, entry->kind);

	return finish_record(dump, message, !message ? -EMSGSIZE :
			     put_endpoint(dump->skb, KEEL_ATTR_LOCAL, &addresses->local) ?:
			     put_endpoint(dump->skb, KEEL_ATTR_PEER, &addresses->peer) ?:
			     put_endpoint(dump->skb, KEEL_ATTR_MAPPED_LOCAL, &addresses->mapped_local) ?:
			     put_endpoint(dump->skb, KEEL_ATTR_MAPPED_PEER, &addresses->mapped_peer));
}

int keel_genl_dump_portmap(struct sk_buff *skb, struct netlink_callback *callback)
{
	struct dump_position *position = (void *)callback->ctx;
	struct dump dump = { skb, callback };

	if (!position->has_status && put_status(&dump))
		return -EMSGSIZE;
	position->has_status = true;
	return keel_portmap_list(sock_net(skb->sk), &position->entry, put_entry, &dump);
}
