// SPDX-License-Identifier: GPL-2.0
/* An id's addresses: binding, listening, resolving, and joining groups. */

#include <linux/memcontrol.h>

#include "addr/group.h"
#include "base/netdev.h"
#include "id.h"

static struct in6_addr wildcard_like(const struct in6_addr *addr)
{
	struct in6_addr any = in6addr_any;

	if (ipv6_addr_v4mapped(addr))
		ipv6_addr_set_v4mapped(htonl(INADDR_ANY), &any);
	return any;
}

/* A scope means nothing to any other address, and must not make two equal ones differ. */
static struct keel_endpoint normalised(const struct keel_endpoint *endpoint)
{
	struct keel_endpoint result = *endpoint;

	if (!keel_addr_is_link_local(&result.addr))
		result.scope = 0;
	return result;
}

/* Under RCU. Makes @source the id's address. A loopback address can do without a device. */
static int settle_on(struct keel_cm_id *id, const struct keel_source *source)
{
	struct keel_gid *gid = cm_get_gid_of(id, source, NULL);

	id->resolution.step = KEEL_STEP_DEVICE;
	if (gid)
		cm_attach(id, gid);
	else if (!keel_addr_is_loopback(&source->addr))
		return cm_refuse(id, -ENODEV, "%pISc is on %s, which has no RDMA device here%s",
				 keel_printable(&source->addr), source->netdev->name,
				 id->space == RDMA_PS_TCP ? "" : " for that port space");
	id->domain.vrf = source->domain.vrf;
	id->local.addr = source->addr;
	id->local.scope = keel_addr_is_link_local(&source->addr) ? source->netdev->ifindex : 0;
	return 0;
}

static void unbind(struct keel_cm_id *id)
{
	cm_detach(id);
	cm_port_release(id);
	id->domain.vrf = id->client_vrf;
	id->local = (struct keel_endpoint){};
	id->address_chosen = false;
	id->state = CM_IDLE;
}

static int bind(struct keel_cm_id *id, const struct keel_endpoint *local)
{
	struct keel_source source = { &id->owner, id->domain, local->scope, local->addr };
	int err = 0;

	id->local = normalised(local);
	id->resolution.step = KEEL_STEP_SOURCE;
	if (!keel_addr_is_any(&local->addr)) {
		guard(rcu)();
		err = keel_source_locate(&source) ?: settle_on(id, &source);
	}
	if (!err)
		err = cm_port_take(id);
	if (err) {
		unbind(id);
		return err;
	}
	id->state = CM_BOUND;
	id->bound_by_client = true;
	return 0;
}

int keel_cm_bind(struct keel_cm_id *id, const struct keel_endpoint *local)
{
	keel_netdev_settle();
	guard(mutex)(&cm_lock);
	return id->state == CM_IDLE ? bind(id, local) : cm_refuse_state(id, "bind");
}

/* An id that is not bound gets a port of its own on every IPv4 address. */
static int start_listening(struct keel_cm_id *id)
{
	struct keel_endpoint any = {};
	int err = 0;

	guard(mutex)(&cm_lock);
	ipv6_addr_set_v4mapped(htonl(INADDR_ANY), &any.addr);
	if (id->state == CM_IDLE)
		err = bind(id, &any);
	else if (id->state != CM_BOUND && id->state != CM_LISTENING)
		err = cm_refuse_state(id, "listen");
	if (!err)
		err = cm_port_monopolise(id);
	if (err)
		return err;
	id->state = CM_LISTENING;
	if (!id->memcg && !id->kernel_name)
		id->memcg = get_mem_cgroup_from_mm(current->mm);
	return 0;
}

static int try_to_hear(struct keel_cm_id *id)
{
	int err;

	guard(mutex)(&cm_lock);
	if (id->state != CM_LISTENING)
		return cm_refuse_state(id, "listen");
	err = cm_update_listener(id);
	id->listen_pending = err == -EINPROGRESS;
	if (err && !id->listen_pending) {
		id->state = CM_BOUND;
		cm_update_listener(id);
	}
	return err;
}

void cm_listen_settled(struct keel_cm_id *id)
{
	/* Pairs with the sleeper's barrier, so that it sees this or is woken. */
	smp_store_mb(id->listen_pending, false);
	wake_up_var(id);
}

/* A peer may be told to connect as soon as this returns, so it waits for a port to be mapped. */
int keel_cm_listen(struct keel_cm_id *id)
{
	int err = start_listening(id);

	while (!err && (err = try_to_hear(id)) == -EINPROGRESS)
		err = wait_var_event_killable(id, !READ_ONCE(id->listen_pending));
	return err;
}

/* For an id that has no address of its own yet. */
static int choose_source(struct keel_cm_id *id)
{
	struct keel_source source = { &id->owner, id->domain, id->peer.scope };
	int err;

	guard(rcu)();
	id->address_chosen = true;
	err = keel_source_choose(&source, &id->peer.addr);
	/* It is the route that leads to an interface. */
	id->resolution.step = source.netdev ? KEEL_STEP_SOURCE : KEEL_STEP_ROUTE;
	return err ?: settle_on(id, &source);
}

/* With no device on lo, two loopback addresses meet at one GID of any device. */
static int choose_gids(struct keel_cm_id *id)
{
	bool to_loopback = keel_addr_is_loopback(&id->peer.addr);
	struct keel_path *path = cm_path(id);

	id->resolution.step = KEEL_STEP_DEVICE;
	if (!id->device && !to_loopback)
		return cm_refuse(id, -ENODEV, "%pISc is a loopback address, and %pISc is not",
				 keel_printable(&id->local.addr), keel_printable(&id->peer.addr));
	if (!id->device) {
		struct keel_gid *gid;

		guard(rcu)();
		gid = cm_get_any_gid(id, id->domain.vrf, NULL);
		if (!gid)
			return cm_refuse(id, -ENODEV,
					 "there is no RDMA device here to reach %pISc by",
					 keel_printable(&id->peer.addr));
		cm_attach(id, gid);
	}
	if (id->peer.scope && id->peer.scope != path->sgid->ifindex)
		return cm_refuse(id, -ENETUNREACH, "%pI6c is on interface %d, and the source on %d",
				 &id->peer.addr, id->peer.scope, path->sgid->ifindex);
	path->dest.dgid = to_loopback ? path->sgid->addr : id->peer.addr;
	return 0;
}

static int start_resolving(struct keel_cm_id *id)
{
	int err = 0;

	if (keel_addr_is_any(&id->local.addr))
		err = choose_source(id);
	if (!err && hlist_unhashed(&id->port_node))
		err = cm_port_take(id);
	return err ?: choose_gids(id) ?: keel_resolution_start(&id->resolution);
}

static enum keel_mtu path_mtu(const struct keel_path *path)
{
	const struct net_device *netdev;

	guard(rcu)();
	netdev = rcu_dereference(path->sgid->netdev);
	return netdev ? keel_netdev_mtu(netdev) : KEEL_MTU_1024;
}

/* Takes back what resolving chose, so that the id can try again, with any destination. */
static void undo_choices(struct keel_cm_id *id)
{
	if (!id->bound_by_client) {
		unbind(id);
		return;
	}
	if (id->address_chosen) {
		cm_detach(id);
		id->domain.vrf = id->client_vrf;
		id->local.addr = wildcard_like(&id->local.addr);
		id->local.scope = 0;
	}
	id->address_chosen = false;
	id->state = CM_BOUND;
}

static void finish_resolving(struct keel_cm_id *id, int err)
{
	if (err == -EINPROGRESS) {
		/* Only if it is not pending, which it is if the neighbour has just answered. */
		queue_delayed_work(cm_workqueue, &id->work, max((long)(id->deadline - jiffies), 0));
		return;
	}

	id->tried.source = id->local.addr;
	id->tried.device_index = id->device ? id->device->dev->index : -1;
	if (err) {
		undo_choices(id);
	} else {
		id->state = CM_RESOLVED;
		id->terms.mtu = path_mtu(cm_path(id));
	}
	cm_notify(id, &(struct keel_cm_event){
		.type = err ? KEEL_CM_ADDR_ERROR : KEEL_CM_ADDR_RESOLVED, .status = err,
	});
}

void cm_resolving_tick(struct keel_cm_id *id)
{
	int err = keel_resolution_poll(&id->resolution);

	if (err == -EINPROGRESS && time_after_eq(jiffies, id->deadline))
		err = keel_resolution_time_out(&id->resolution, id->interval_ms);
	finish_resolving(id, err);
}

static int check_families(struct keel_cm_id *id, const struct keel_endpoint *peer)
{
	if (keel_addr_is_any(&id->local.addr) ||
	    ipv6_addr_v4mapped(&id->local.addr) == ipv6_addr_v4mapped(&peer->addr))
		return 0;
	return keel_refuse(-EINVAL, "%pISc and %pISc are not of one family",
			   keel_printable(&id->local.addr), keel_printable(&peer->addr));
}

/* As for a socket, no address means this host. */
static void set_peer(struct keel_cm_id *id, const struct keel_endpoint *peer)
{
	id->peer = normalised(peer);
	if (!keel_addr_is_any(&peer->addr))
		return;
	if (!keel_addr_is_any(&id->local.addr)) {
		id->peer.addr = id->local.addr;
		id->peer.scope = id->local.scope;
	} else if (ipv6_addr_v4mapped(&peer->addr)) {
		ipv6_addr_set_v4mapped(htonl(INADDR_LOOPBACK), &id->peer.addr);
	} else {
		id->peer.addr = in6addr_loopback;
	}
}

/**
 * keel_cm_resolve_addr() - find the device, the source and the MAC for a peer
 * @id: an id that is idle or bound
 * @local: what to bind an idle id to, or NULL
 * @peer: where it will connect
 * @timeout_ms: how long to wait for a neighbour
 *
 * Return: a refusal, or 0 and then exactly one event, perhaps before the return.
 */
int keel_cm_resolve_addr(struct keel_cm_id *id, const struct keel_endpoint *local,
			 const struct keel_endpoint *peer, unsigned int timeout_ms)
{
	int err = 0;

	keel_netdev_settle();
	guard(mutex)(&cm_lock);
	if (id->state != CM_IDLE && id->state != CM_BOUND)
		return cm_refuse_state(id, "resolve");
	if (local && id->state == CM_IDLE)
		err = bind(id, local);
	if (!err)
		err = check_families(id, peer);
	if (err)
		return err;

	set_peer(id, peer);
	id->state = CM_RESOLVING;
	id->interval_ms = timeout_ms;
	id->deadline = jiffies + min(msecs_to_jiffies(timeout_ms), MAX_JIFFY_OFFSET - 1) + 1;
	finish_resolving(id, start_resolving(id));
	return 0;
}

/* Ethernet has no path to ask anybody for: the address was all of it. */
int keel_cm_resolve_route(struct keel_cm_id *id)
{
	guard(mutex)(&cm_lock);
	if (id->state != CM_RESOLVED)
		return cm_refuse_state(id, "resolve a route");
	cm_path(id)->dest.flow_label = get_random_u32_inclusive(1, ntohl(IPV6_FLOWLABEL_MASK));
	id->state = CM_ROUTED;
	cm_notify(id, &(struct keel_cm_event){ .type = KEEL_CM_ROUTE_RESOLVED });
	return 0;
}

void keel_cm_findings(struct keel_cm_id *id, struct keel_cm_findings *findings)
{
	const struct keel_resolution *resolution = &id->resolution;

	guard(mutex)(&cm_lock);
	*findings = (struct keel_cm_findings){
		.step		= resolution->step,
		.source		= id->tried.source,
		.device_index	= id->tried.device_index,
		.gid_index	= resolution->path.dest.sgid_index,
		.kind		= resolution->path.kind,
		.next_hop	= resolution->route.next_hop,
	};
	memcpy(findings->mac, resolution->path.dmac, ETH_ALEN);
}

/* Returns the interface on which to join. */
static int describe_group(struct keel_cm_id *id, const struct in6_addr *group,
			  struct keel_destination *dest)
{
	const struct keel_gid *sgid;

	guard(mutex)(&cm_lock);
	sgid = cm_path(id)->sgid;
	if (id->qp_type != KEEL_QP_UD || !keel_addr_is_multicast(group))
		return keel_refuse(-EINVAL, "joining needs a UD id and a multicast address");
	if (!sgid || id->state == CM_LISTENING || id->state == CM_RESOLVING)
		return keel_refuse(-EINVAL, "id %u cannot join before it has a device", id->index);
	if (ipv6_addr_v4mapped(group) != ipv6_addr_v4mapped(&sgid->addr))
		return keel_refuse(-EINVAL, "%pISc and %pISc are not of one family",
				   keel_printable(&sgid->addr), keel_printable(group));

	*dest = cm_destination(id);
	dest->dgid = *group;
	dest->hop_limit = IPV6_DEFAULT_HOPLIMIT;
	return sgid->ifindex;
}

struct socket *keel_cm_join(struct keel_cm_id *id, const struct in6_addr *group, bool send_only,
			    struct keel_destination *dest)
{
	int ifindex = describe_group(id, group, dest);

	if (ifindex < 0)
		return ERR_PTR(ifindex);
	/* Outside cm_lock, as this waits for RTNL. The namespace stays while the client does. */
	return send_only ? NULL : keel_group_join(id->domain.net, ifindex, group);
}

void keel_cm_leave(struct socket *membership)
{
	if (membership)
		keel_group_leave(membership);
}
