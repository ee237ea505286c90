// SPDX-License-Identifier: GPL-2.0
/* Port spaces: who holds which port of which address, in which L3 domain. */

#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <net/ip.h>

#include "id.h"

static DEFINE_HASHTABLE(holders, 12);

static u32 key_of(const struct net *net, u32 space, u16 port)
{
	return jhash_2words(space, port, net_hash_mix(net));
}

/* Whether what comes for @wanted is for @id, as far as addresses go. */
static bool covers(const struct keel_cm_id *id, const struct keel_endpoint *wanted)
{
	const struct keel_endpoint *held = &id->local;

	if (!keel_addr_is_any(&held->addr))
		return ipv6_addr_equal(&held->addr, &wanted->addr) && held->scope == wanted->scope;
	if (ipv6_addr_v4mapped(&held->addr))
		return ipv6_addr_v4mapped(&wanted->addr);
	return !id->one_family || !ipv6_addr_v4mapped(&wanted->addr);
}

static bool holds(const struct keel_cm_id *id, const struct net *net, u32 space, u16 port)
{
	return id->local.port == port && id->space == space && net_eq(id->domain.net, net);
}

static bool is_free_for(const struct keel_cm_id *id, u16 port, bool share)
{
	const struct keel_cm_id *other;

	hash_for_each_possible(holders, other, port_node, key_of(id->domain.net, id->space, port)) {
		if (other == id || !holds(other, id->domain.net, id->space, port) ||
		    other->domain.vrf != id->domain.vrf || (share && other->reuse_address))
			continue;
		if (covers(other, &id->local) || covers(id, &other->local))
			return false;
	}
	return true;
}

static int choose_port(struct keel_cm_id *id)
{
	int low, high, count, start;

	inet_get_local_port_range(id->domain.net, &low, &high);
	count = high - low + 1;
	start = get_random_u32_below(count);
	for (int i = 0; i < count; i++) {
		u16 port = low + (start + i) % count;

		if (is_free_for(id, port, false)) {
			id->local.port = port;
			return 0;
		}
		cond_resched();
	}
	return cm_refuse(id, -EADDRNOTAVAIL,
			 "%pISc has no free port in ip_local_port_range, %d to %d",
			 keel_printable(&id->local.addr), low, high);
}

static int check_port(struct keel_cm_id *id, bool share)
{
	if (is_free_for(id, id->local.port, share))
		return 0;
	return cm_refuse(id, -EADDRINUSE, "port %u of %pISc is in use", id->local.port,
			 keel_printable(&id->local.addr));
}

/* Takes the port in id->local, or chooses one if that is 0. */
int cm_port_take(struct keel_cm_id *id)
{
	struct net *net = id->domain.net;
	u16 port = id->local.port;
	int err;

	if (port && inet_port_requires_bind_service(net, port) && !id->kernel_name &&
	    !ns_capable(net->user_ns, CAP_NET_BIND_SERVICE))
		return cm_refuse(id, -EACCES, "port %u needs CAP_NET_BIND_SERVICE", port);
	id->port_chosen = !port;
	err = port ? check_port(id, id->reuse_address) : choose_port(id);
	if (!err)
		hash_add(holders, &id->port_node, key_of(net, id->space, id->local.port));
	return err;
}

/* A listener shares its port with nobody. */
int cm_port_monopolise(struct keel_cm_id *id)
{
	int err = check_port(id, false);

	if (!err)
		id->reuse_address = false;
	return err;
}

void cm_port_release(struct keel_cm_id *id)
{
	hash_del(&id->port_node);
}

/* As for sockets, a sysctl lets a wildcard outside the VRFs hear all of them. */
static bool hears_all_vrfs(const struct keel_cm_id *id)
{
#ifdef CONFIG_NET_L3_MASTER_DEV
	const struct netns_ipv4 *ipv4 = &id->domain.net->ipv4;

	if (!id->domain.vrf && keel_addr_is_any(&id->local.addr))
		return id->space == RDMA_PS_UDP ? READ_ONCE(ipv4->sysctl_udp_l3mdev_accept) :
						  READ_ONCE(ipv4->sysctl_tcp_l3mdev_accept);
#endif
	return false;
}

struct keel_cm_id *cm_port_find_listener(const struct keel_domain *domain, u32 space,
					 const struct keel_endpoint *local)
{
	struct keel_cm_id *id, *outsider = NULL;

	hash_for_each_possible(holders, id, port_node, key_of(domain->net, space, local->port)) {
		if (id->state != CM_LISTENING || !holds(id, domain->net, space, local->port) ||
		    !covers(id, local))
			continue;
		if (id->domain.vrf == domain->vrf)
			return id;
		if (hears_all_vrfs(id))
			outsider = id;
	}
	return outsider;
}
