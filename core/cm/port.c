// SPDX-License-Identifier: GPL-2.0
/* Port spaces: who holds which port of which address, in which L3 domain. */

#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <net/ip.h>

#include "id.h"

/* The table, and the bindings that are in it. It is held for one bucket at a time. */
static DEFINE_SPINLOCK(bindings_lock);
static DEFINE_HASHTABLE(bindings, 12);

static u32 key_of(const struct net *net, u32 space, u16 port)
{
	return jhash_2words(space, port, net_hash_mix(net));
}

/* Whether what comes for @wanted is for @binding, as far as addresses go. */
static bool covers(const struct cm_binding *binding, const struct keel_endpoint *wanted)
{
	const struct keel_endpoint *held = &binding->local;

	if (!keel_addr_is_any(&held->addr))
		return ipv6_addr_equal(&held->addr, &wanted->addr) && held->scope == wanted->scope;
	if (ipv6_addr_v4mapped(&held->addr))
		return ipv6_addr_v4mapped(&wanted->addr);
	return !binding->one_family || !ipv6_addr_v4mapped(&wanted->addr);
}

static bool holds(const struct cm_binding *binding, const struct net *net, u32 space, u16 port)
{
	return binding->local.port == port && binding->space == space &&
	       net_eq(binding->domain.net, net);
}

static bool is_free_for(const struct cm_binding *binding, bool share)
{
	const struct net *net = binding->domain.net;
	const struct cm_binding *other;
	u16 port = binding->local.port;

	lockdep_assert_held(&bindings_lock);
	hash_for_each_possible(bindings, other, node, key_of(net, binding->space, port)) {
		if (other == binding || !holds(other, net, binding->space, port) ||
		    other->domain.vrf != binding->domain.vrf || (share && other->reuse_address))
			continue;
		if (covers(other, &binding->local) || covers(binding, &other->local))
			return false;
	}
	return true;
}

static void copy_to_binding(struct keel_cm_id *id)
{
	struct cm_binding *binding = &id->binding;

	lockdep_assert_held(&id->lock);
	lockdep_assert_held(&bindings_lock);
	binding->domain = id->domain;
	binding->local = id->local;
	binding->space = id->space;
	binding->reuse_address = id->reuse_address;
	binding->one_family = id->one_family;
	binding->listening = id->state == CM_LISTENING;
}

bool cm_has_port(const struct keel_cm_id *id)
{
	return !hlist_unhashed_lockless(&id->binding.node);
}

static bool try_port(struct keel_cm_id *id, u16 port, bool share)
{
	guard(spinlock)(&bindings_lock);
	copy_to_binding(id);
	id->binding.local.port = port;
	if (!is_free_for(&id->binding, share))
		return false;
	hash_add(bindings, &id->binding.node, key_of(id->domain.net, id->space, port));
	id->local.port = port;
	return true;
}

static int choose_port(struct keel_cm_id *id)
{
	int low, high, count, start;

	inet_get_local_port_range(id->domain.net, &low, &high);
	count = high - low + 1;
	start = get_random_u32_below(count);
	for (int i = 0; i < count; i++) {
		if (try_port(id, low + (start + i) % count, false))
			return 0;
		cond_resched();
	}
	return cm_refuse(id, -EADDRNOTAVAIL,
			 "%pISc has no free port in ip_local_port_range, %d to %d",
			 keel_printable(&id->local.addr), low, high);
}

static int refuse_in_use(struct keel_cm_id *id)
{
	return cm_refuse(id, -EADDRINUSE, "port %u of %pISc is in use", id->local.port,
			 keel_printable(&id->local.addr));
}

/* Takes the port in id->local, or chooses one if that is 0. */
int cm_port_take(struct keel_cm_id *id)
{
	struct net *net = id->domain.net;
	u16 port = id->local.port;

	if (port && inet_port_requires_bind_service(net, port) && !cm_is_kernel(id) &&
	    !ns_capable(net->user_ns, CAP_NET_BIND_SERVICE))
		return cm_refuse(id, -EACCES, "port %u needs CAP_NET_BIND_SERVICE", port);
	id->port_chosen = !port;
	if (!port)
		return choose_port(id);
	return try_port(id, port, id->reuse_address) ? 0 : refuse_in_use(id);
}

/* A listener shares its port with nobody. */
int cm_port_listen(struct keel_cm_id *id)
{
	lockdep_assert_held(&id->lock);
	scoped_guard(spinlock, &bindings_lock) {
		if (is_free_for(&id->binding, false)) {
			id->reuse_address = false;
			id->binding.reuse_address = false;
			id->binding.listening = true;
			return 0;
		}
	}
	return refuse_in_use(id);
}

/* After a change to the id's address, VRF, options or state. Its port stays the same. */
void cm_port_update(struct keel_cm_id *id)
{
	if (!cm_has_port(id))
		return;
	guard(spinlock)(&bindings_lock);
	copy_to_binding(id);
}

void cm_port_release(struct keel_cm_id *id)
{
	lockdep_assert_held(&id->lock);
	if (!cm_has_port(id))
		return;
	guard(spinlock)(&bindings_lock);
	hash_del(&id->binding.node);
}

/* As for sockets, a sysctl lets a wildcard outside the VRFs hear all of them. */
static bool hears_all_vrfs(const struct cm_binding *binding)
{
#ifdef CONFIG_NET_L3_MASTER_DEV
	const struct netns_ipv4 *ipv4 = &binding->domain.net->ipv4;

	if (!binding->domain.vrf && keel_addr_is_any(&binding->local.addr))
		return binding->space == RDMA_PS_UDP ? READ_ONCE(ipv4->sysctl_udp_l3mdev_accept) :
						       READ_ONCE(ipv4->sysctl_tcp_l3mdev_accept);
#endif
	return false;
}

/* Returns the listener with a reference, but not locked. */
struct keel_cm_id *cm_port_get_listener(const struct keel_domain *domain, u32 space,
					const struct keel_endpoint *local)
{
	struct cm_binding *binding, *best = NULL;

	guard(spinlock)(&bindings_lock);
	hash_for_each_possible(bindings, binding, node, key_of(domain->net, space, local->port)) {
		if (!binding->listening || !holds(binding, domain->net, space, local->port) ||
		    !covers(binding, local))
			continue;
		if (binding->domain.vrf == domain->vrf) {
			best = binding;
			break;
		}
		if (hears_all_vrfs(binding))
			best = binding;
	}
	return best ? keel_cm_get(container_of(best, struct keel_cm_id, binding)) : NULL;
}
