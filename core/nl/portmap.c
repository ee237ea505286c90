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

static int put_status(struct sk_buff *skb)
{
	struct keel_portmap_status status;

	keel_portmap_status(sock_net(skb->sk), &status);
	return nla_put_u32(skb, KEEL_ATTR_PORTMAP_KIND, KEEL_PORTMAP_STATUS) ?:
	       nla_put_u32(skb, KEEL_ATTR_DAEMON_VERSION, status.version) ?:
	       nla_put_64bit(skb, KEEL_ATTR_COUNTERS, sizeof(status.counters), status.counters,
			     KEEL_ATTR_PAD);
}

static int put_endpoint(struct sk_buff *skb, int type, const struct keel_endpoint *endpoint)
{
	struct keel_genl_endpoint value = { .port = endpoint->port };

	memcpy(value.address, &endpoint->addr, sizeof(value.address));
	return endpoint->port ? nla_put(skb, type, sizeof(value), &value) : 0;
}

static int put_entry(struct sk_buff *skb, const struct keel_portmap_entry *entry)
{
	const struct keel_portmap_addresses *addresses = &entry->addresses;

	return nla_put_u32(skb, KEEL_ATTR_PORTMAP_KIND, entry->kind) ?:
	       put_endpoint(skb, KEEL_ATTR_LOCAL, &addresses->local) ?:
	       put_endpoint(skb, KEEL_ATTR_PEER, &addresses->peer) ?:
	       put_endpoint(skb, KEEL_ATTR_MAPPED_LOCAL, &addresses->mapped_local) ?:
	       put_endpoint(skb, KEEL_ATTR_MAPPED_PEER, &addresses->mapped_peer);
}

static int keel_genl_put_mapping(const struct keel_portmap_entry *entry, void *data)
{
	const struct dump *dump = data;
	void *record = keel_genl_begin(dump->skb, dump->callback);

	return keel_genl_end(dump->skb, record, !record || put_entry(dump->skb, entry));
}

int keel_genl_dump_portmap(struct sk_buff *skb, struct netlink_callback *callback)
{
	struct dump_position *position = (void *)callback->ctx;
	struct dump dump = { skb, callback };

	if (!position->has_status) {
		void *record = keel_genl_begin(skb, callback);

		if (keel_genl_end(skb, record, !record || put_status(skb)))
			return -EMSGSIZE;
		position->has_status = true;
	}
	return keel_portmap_list(sock_net(skb->sk), &position->entry, keel_genl_put_mapping, &dump);
}
