// SPDX-License-Identifier: GPL-2.0
/*
 * A namespace's mappings, and its dealings with iwpmd. A mapping is the identity
 * until the daemon says otherwise, so whatever goes wrong leaves it usable.
 */

#include <net/netns/generic.h>
#include <rdma/rdma_netlink.h>

#include "cm/id.h"
#include "mapping.h"
#include "remote_info.h"

#define SILENT_PEERS	16
#define SILENCE		(30 * HZ)

struct portmap {
	struct net *net;
	struct mutex adopt_lock;		/* one new daemon at a time; outside an id's */
	struct mutex lock;			/* the rest */
	struct keel_portmap_daemon daemon;	/* none while its version is 0 */
	bool daemon_silent;			/* since it left a listener waiting */

	struct xarray mappings;			/* by sequence */
	u32 next_sequence;
	struct list_head listeners;
	struct remote_info_table infos;
	struct delayed_work expiry;
	u64 counters[KEEL_PORTMAP_COUNTERS];

	/* Hosts that have lately left a query unanswered, and so seem to have no daemon. */
	struct silent_peer {
		struct in6_addr addr;
		unsigned long until;
	} silent[SILENT_PEERS];
};

static unsigned int portmap_id;

static struct portmap *portmap_of(const struct net *net)
{
	return net_generic(net, portmap_id);
}

static struct silent_peer *silent_slot(const struct mapping *mapping)
{
	u32 hash = ipv6_addr_hash(&mapping->addresses.peer.addr);

	return &mapping->map->silent[hash_32(hash, ilog2(SILENT_PEERS))];
}

static bool is_silent(const struct mapping *mapping)
{
	const struct silent_peer *slot = silent_slot(mapping);

	lockdep_assert_held(&mapping->map->lock);
	return ipv6_addr_equal(&slot->addr, &mapping->addresses.peer.addr) &&
	       time_in_range(jiffies, slot->until - SILENCE, slot->until);
}

bool mapping_peer_is_silent(const struct mapping *mapping)
{
	guard(mutex)(&mapping->map->lock);
	return is_silent(mapping);
}

static void make_identity(struct mapping *mapping)
{
	mapping->addresses.mapped_local = mapping->addresses.local;
	mapping->addresses.mapped_peer = mapping->addresses.peer;
	mapping->reserved = false;
}

static bool tell_daemon(struct mapping *mapping, u8 op)
{
	const struct keel_portmap_addresses *addresses = &mapping->addresses;
	struct portmap *map = mapping->map;
	bool replay = op == RDMA_NL_IWPM_MAPINFO;
	/* A new daemon could not bind a port that is in use by now, and need not. */
	const struct keel_portmap_request request = {
		op, mapping->sequence, addresses->local,
		replay ? addresses->mapped_local : addresses->peer, replay || !mapping->wants_port,
	};

	lockdep_assert_held(&map->lock);
	/* Version 3 would bind a port regardless. */
	if (!map->daemon.version || (map->daemon.version < 4 && !mapping->wants_port))
		return false;
	if (!map->daemon.send(&map->daemon, &request))
		return true;
	map->counters[KEEL_PORTMAP_UNSENT]++;
	return false;
}

static u8 question_of(const struct mapping *mapping)
{
	return mapping->listens ? RDMA_NL_IWPM_ADD_MAPPING : RDMA_NL_IWPM_QUERY_MAPPING;
}

/*
 * Asks the daemon, if there is one. A listener is remembered for a later daemon too.
 * iwpmd knows nothing of VRFs, and would take two addresses for one.
 */
int mapping_open(struct mapping *mapping)
{
	const struct keel_domain *domain = &mapping->id->domain;
	struct portmap *map = portmap_of(domain->net);

	lockdep_assert_held(&mapping->id->lock);
	make_identity(mapping);
	guard(mutex)(&map->lock);
	if (domain->vrf || (!mapping->listens && !map->daemon.version))
		return 0;
	if (xa_alloc_cyclic(&map->mappings, &mapping->sequence, mapping, xa_limit_31b,
			    &map->next_sequence, GFP_KERNEL_ACCOUNT) < 0)
		return -ENOMEM;
	mapping->map = map;
	get_net(map->net);
	if (mapping->listens) {
		INIT_LIST_HEAD(&mapping->announced);
		list_add(&mapping->listener_node, &map->listeners);
	}
	if (!map->daemon_silent && tell_daemon(mapping, question_of(mapping))) {
		map->counters[KEEL_PORTMAP_REQUESTS]++;
		mapping->asking = true;
		mapping->registered = true;
	}
	return 0;
}

static void withdraw(struct mapping *mapping)
{
	if (mapping->registered)
		tell_daemon(mapping, RDMA_NL_IWPM_REMOVE_MAPPING);
	mapping->registered = false;
	mapping->asking = false;
}

/* The owner has gone ahead unmapped, so a late answer must not make the daemon say otherwise. */
void mapping_give_up(struct mapping *mapping)
{
	if (!mapping->map)
		return;
	guard(mutex)(&mapping->map->lock);
	if (mapping->asking) {
		mapping->map->counters[KEEL_PORTMAP_TIMEOUTS]++;
		if (mapping->listens)
			mapping->map->daemon_silent = true;
		else if (!is_silent(mapping))
			*silent_slot(mapping) = (struct silent_peer){
				mapping->addresses.peer.addr, jiffies + SILENCE
			};
	}
	withdraw(mapping);
	make_identity(mapping);
}

void mapping_close(struct mapping *mapping)
{
	struct portmap *map = mapping->map;

	if (!map)
		return;
	scoped_guard(mutex, &map->lock) {
		withdraw(mapping);
		if (mapping->listens) {
			remote_info_purge(&map->infos, &mapping->announced);
			list_del(&mapping->listener_node);
		}
		xa_erase(&map->mappings, mapping->sequence);
	}
	mapping->map = NULL;
	put_net(map->net);
}

static void conclude(struct mapping *mapping)
{
	lockdep_assert_held(&mapping->id->lock);
	if (!mapping->asking)
		return;
	mapping->asking = false;
	mapping->answered(mapping);
}

/* The id of the first mapping from *@sequence to @last, with a reference but not locked. */
static struct keel_cm_id *get_next_id(struct portmap *map, unsigned long *sequence,
				      unsigned long last)
{
	struct mapping *mapping;

	guard(mutex)(&map->lock);
	mapping = xa_find(&map->mappings, sequence, last, XA_PRESENT);
	return mapping ? keel_cm_get(mapping->id) : NULL;
}

static void drop_daemon(struct portmap *map)
{
	struct mapping *mapping;
	unsigned long sequence;

	lockdep_assert_held(&map->lock);
	map->daemon.version = 0;
	map->daemon_silent = false;
	xa_for_each(&map->mappings, sequence, mapping)
		mapping->registered = false;
}

/* Ends the wait of those that have asked a daemon which has since been dropped. */
static void conclude_orphans(struct portmap *map)
{
	struct keel_cm_id *next;

	for (unsigned long seq = 0; (next = get_next_id(map, &seq, ULONG_MAX)); seq++) {
		struct keel_cm_id *id __free(cm_id) = cm_id_lock_live(next);
		struct mapping *mapping;

		guard(mutex)(&map->lock);
		mapping = id ? xa_load(&map->mappings, seq) : NULL;
		if (mapping && !mapping->registered)
			conclude(mapping);
	}
}

u32 keel_portmap_adopt(const struct keel_portmap_daemon *daemon)
{
	struct portmap *map = portmap_of(daemon->net);
	struct mapping *mapping;
	unsigned long sequence;
	u32 sent = 0;

	guard(mutex)(&map->adopt_lock);
	scoped_guard(mutex, &map->lock)
		drop_daemon(map);
	conclude_orphans(map);

	guard(mutex)(&map->lock);
	map->daemon = *daemon;
	xa_for_each(&map->mappings, sequence, mapping) {
		mapping->registered = tell_daemon(mapping, RDMA_NL_IWPM_MAPINFO);
		sent += mapping->registered;
	}
	map->counters[KEEL_PORTMAP_REPLAYED] += sent;
	return sent;
}

/* Any socket of NETLINK_RDMA comes here when it closes. */
void keel_portmap_lose(struct net *net, u32 portid)
{
	struct portmap *map = portmap_of(net);

	if (READ_ONCE(map->daemon.portid) != portid)
		return;
	scoped_guard(mutex, &map->lock) {
		if (map->daemon.portid == portid)
			drop_daemon(map);
	}
	conclude_orphans(map);
}

static bool same_place(const struct keel_endpoint *a, const struct keel_endpoint *b)
{
	return a->port == b->port && ipv6_addr_equal(&a->addr, &b->addr);
}

/* @addresses is NULL for an error that comes alone. Of the mapped ones only the ports count. */
int keel_portmap_answer(struct net *net, u32 sequence, u8 op,
			const struct keel_portmap_addresses *addresses, u16 error)
{
	struct portmap *map = portmap_of(net);
	unsigned long first = sequence;
	struct keel_cm_id *id __free(cm_id) = cm_id_lock_live(get_next_id(map, &first, sequence));
	struct mapping *mapping;

	guard(mutex)(&map->lock);
	mapping = id ? xa_load(&map->mappings, sequence) : NULL;
	if (mapping && addresses &&
	    (op != question_of(mapping) ||
	     !same_place(&addresses->local, &mapping->addresses.local)))
		return keel_refuse(-EINVAL, "the port mapper's answer does not fit request %u",
				   sequence);

	map->daemon_silent = false;
	map->counters[KEEL_PORTMAP_ERRORS] += !addresses || error;
	/* No error, as a daemon can always be too late. */
	if (!mapping || (addresses && !mapping->asking))
		return 0;

	if (!addresses)
		mapping->registered = false;
	else if (!mapping->listens && is_silent(mapping))
		silent_slot(mapping)->addr = in6addr_any;
	if (addresses && !error) {
		mapping->reserved = mapping->wants_port;
		if (mapping->reserved)
			mapping->addresses.mapped_local.port = addresses->mapped_local.port;
		mapping->addresses.mapped_peer.port = addresses->mapped_peer.port;
	}
	conclude(mapping);
	return 0;
}

static struct remote_info_key key_of(const struct mapping *listener,
				     const struct keel_endpoint *mapped_peer)
{
	const struct keel_endpoint *local = &listener->addresses.mapped_local;

	return (struct remote_info_key){
		local->addr, mapped_peer->addr, local->port, mapped_peer->port
	};
}

static struct mapping *find_listener(struct portmap *map, const struct keel_endpoint *mapped)
{
	struct mapping *listener;

	list_for_each_entry(listener, &map->listeners, listener_node) {
		if (same_place(&listener->addresses.mapped_local, mapped))
			return listener;
	}
	return NULL;
}

/* A peer has asked the daemon for a listener's port, and will connect next. */
int keel_portmap_announce(struct net *net, const struct keel_portmap_addresses *addresses)
{
	struct portmap *map = portmap_of(net);
	struct remote_info_key key;
	struct mapping *listener;
	int err;

	guard(mutex)(&map->lock);
	listener = find_listener(map, &addresses->mapped_local);
	if (!listener)
		return keel_refuse(-ENOENT, "no iWARP listener is mapped to %pISc port %u",
				   keel_printable(&addresses->mapped_local.addr),
				   addresses->mapped_local.port);

	key = key_of(listener, &addresses->mapped_peer);
	err = remote_info_store(&map->infos, &listener->announced, &key, &addresses->peer, jiffies);
	if (err)
		return keel_refuse(err, "no memory for a peer's address");
	schedule_delayed_work(&map->expiry, REMOTE_INFO_LIFETIME);
	return 0;
}

/*
 * Whether the daemon has said who is behind a stream that has come to the mapping whose
 * sequence is @listener. The daemon's entry serves once, so the stream keeps the answer.
 */
bool mapping_find_peer(struct net *net, u32 listener, struct keel_stream *stream)
{
	struct keel_endpoint *actual = &stream->actual_peer;
	struct portmap *map = portmap_of(net);
	struct remote_info_key key;
	struct mapping *mapping;

	if (actual->port)
		return true;
	guard(mutex)(&map->lock);
	mapping = xa_load(&map->mappings, listener);
	if (!mapping)
		return false;
	key = key_of(mapping, &stream->ends.peer);
	if (!remote_info_take(&map->infos, &key, actual, jiffies))
		return false;
	actual->scope = keel_addr_is_link_local(&actual->addr) ? stream->ends.peer.scope : 0;
	return true;
}

/* A peer can only learn a mapped port from the daemon, which then tells us of that peer. */
bool mapping_expects_peers(const struct mapping *listener)
{
	if (!listener->map || !listener->reserved)
		return false;
	guard(mutex)(&listener->map->lock);
	return listener->registered;
}

void mapping_count_miss(struct mapping *listener)
{
	if (!listener->map)
		return;
	guard(mutex)(&listener->map->lock);
	if (listener->registered)
		listener->map->counters[KEEL_PORTMAP_MISSES]++;
}

static void portmap_expiry_work(struct work_struct *work)
{
	struct portmap *map = container_of(work, struct portmap, expiry.work);
	unsigned long next;

	guard(mutex)(&map->lock);
	next = remote_info_expire(&map->infos, jiffies);
	if (next)
		schedule_delayed_work(&map->expiry, max_t(unsigned long, next, HZ));
}

void keel_portmap_status(struct net *net, struct keel_portmap_status *status)
{
	struct portmap *map = portmap_of(net);
	const struct remote_info_table *infos = &map->infos;

	guard(mutex)(&map->lock);
	status->version = map->daemon.version;
	memcpy(status->counters, map->counters, sizeof(map->counters));
	status->counters[KEEL_PORTMAP_STORED] = infos->stored;
	status->counters[KEEL_PORTMAP_CONSUMED] = infos->consumed;
	status->counters[KEEL_PORTMAP_REPLACED] = infos->replaced;
	status->counters[KEEL_PORTMAP_EXPIRED] = infos->expired;
	status->counters[KEEL_PORTMAP_EVICTED] = infos->evicted;
	status->counters[KEEL_PORTMAP_PURGED] = infos->purged;
}

static struct keel_portmap_entry describe_info(const struct remote_info *info)
{
	return (struct keel_portmap_entry){ KEEL_PORTMAP_REMOTE_INFO, {
		.peer		= info->actual,
		.mapped_local	= { info->key.local, info->key.local_port },
		.mapped_peer	= { info->key.peer, info->key.peer_port },
	} };
}

/* The position is a mapping's sequence, and above those an entry's serial. */
int keel_portmap_list(struct net *net, u64 *position,
		      int (*put)(const struct keel_portmap_entry *entry, void *data), void *data)
{
	struct portmap *map = portmap_of(net);
	struct keel_portmap_entry entry;
	struct remote_info *info;
	struct mapping *mapping;
	unsigned long sequence;
	int err;

	guard(mutex)(&map->lock);
	xa_for_each_start(&map->mappings, sequence, mapping, *position + 1) {
		entry.kind = mapping->listens ? KEEL_PORTMAP_LISTENER : KEEL_PORTMAP_CONNECTION;
		entry.addresses = mapping->addresses;
		err = put(&entry, data);
		if (err)
			return err;
		*position = sequence;
	}
	list_for_each_entry(info, &map->infos.by_age, age_node) {
		if (U32_MAX + info->serial <= *position)
			continue;
		entry = describe_info(info);
		err = put(&entry, data);
		if (err)
			return err;
		*position = U32_MAX + info->serial;
	}
	return 0;
}

static int portmap_start(struct net *net)
{
	struct portmap *map = portmap_of(net);

	map->net = net;
	mutex_init(&map->adopt_lock);
	mutex_init(&map->lock);
	xa_init_flags(&map->mappings, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&map->listeners);
	INIT_DELAYED_WORK(&map->expiry, portmap_expiry_work);
	return remote_info_init(&map->infos, REMOTE_INFO_CAP);
}

static void portmap_stop(struct net *net)
{
	struct portmap *map = portmap_of(net);

	cancel_delayed_work_sync(&map->expiry);
	remote_info_destroy(&map->infos);
	xa_destroy(&map->mappings);
}

static struct pernet_operations portmap_ops = {
	.init	= portmap_start,
	.exit	= portmap_stop,
	.id	= &portmap_id,
	.size	= sizeof(struct portmap),
};

int __init keel_portmap_init(void)
{
	return register_pernet_subsys(&portmap_ops);
}

void keel_portmap_exit(void)
{
	unregister_pernet_subsys(&portmap_ops);
}
