// SPDX-License-Identifier: GPL-2.0
/* An id's addresses: binding and resolving. */

#include "base/netdev.h"
#include "base/port.h"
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

#define NO_DEVICE "%pISc is on %s, which has no RDMA device here%s"

/* libfabric binds to each address of the host, to learn which of them have a device. */
static int refuse_without_device(struct keel_cm_id *id, const struct keel_source *source)
{
	const struct sockaddr *addr = keel_printable(&source->addr);
	const char *space = cm_is_kernel(id) ? " for kernel clients" :
			    id->space == RDMA_PS_TCP ? "" : " for that port space";

	if (id->address_chosen)
		return cm_refuse(id, -ENODEV, NO_DEVICE, addr, source->netdev->name, space);
	keel_record_probe(-ENODEV, NO_DEVICE, addr, source->netdev->name, space);
	return -ENODEV;
}

/* Under RCU. Makes @source the id's address. A loopback address can do without a device. */
static int settle_on(struct keel_cm_id *id, const struct keel_source *source)
{
	struct keel_gid *gid = cm_get_gid_of(id, source, NULL);

	id->resolution.step = KEEL_STEP_DEVICE;
	if ((!gid || cm_attach(id, gid)) && !keel_addr_is_loopback(&source->addr))
		return refuse_without_device(id, source);
	id->domain.vrf = source->domain.vrf;
	id->local.addr = source->addr;
	id->local.scope = keel_addr_is_link_local(&source->addr) ? source->netdev->ifindex : 0;
	cm_port_update(id);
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

int cm_bind(struct keel_cm_id *id, const struct keel_endpoint *local)
{
	struct keel_source source = { &id->owner, id->domain, local->scope, local->addr };
	int err = 0;

	lockdep_assert_held(&id->lock);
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

/**
 * keel_cm_bind() - give an id its address and port
 * @id: an idle id
 * @local: a wildcard leaves the device open, and the port 0 asks for any
 *
 * Return: 0 or a refusal.
 */
int keel_cm_bind(struct keel_cm_id *id, const struct keel_endpoint *local)
{
	keel_netdev_settle();
	guard(cm_id)(id);
	return id->state == CM_IDLE ? cm_bind(id, local) : cm_refuse_state(id, "bind");
}
EXPORT_SYMBOL_GPL(keel_cm_bind);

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
		if (!gid || cm_attach(id, gid))
			return cm_refuse(id, -ENODEV,
					 "there is no RDMA device here to reach %pISc by",
					 keel_printable(&id->peer.addr));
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
	if (!err && !cm_has_port(id))
		err = cm_port_take(id);
	return err ?: choose_gids(id) ?: keel_resolution_start(&id->resolution);
}

static enum keel_mtu path_mtu(const struct keel_path *path)
{
	const struct net_device *netdev;

	guard(rcu)();
	netdev = rcu_dereference(path->sgid->netdev);
	return netdev ? keel_interface_mtu(path->sgid->port, netdev) : KEEL_MTU_1024;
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
	cm_port_update(id);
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
		id->agreed.mtu = path_mtu(cm_path(id));
	}
	cm_queue_event(id, &(struct keel_cm_event){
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
	guard(cm_id)(id);
	cm_await_delivery(id);
	if (id->state != CM_IDLE && id->state != CM_BOUND)
		return cm_refuse_state(id, "resolve");
	if (local && id->state == CM_IDLE)
		err = cm_bind(id, local);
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
EXPORT_SYMBOL_GPL(keel_cm_resolve_addr);

/**
 * keel_cm_resolve_route() - make an id ready to connect
 * @id: an id whose address has been resolved
 *
 * Ethernet has no subnet administrator to ask for a path, so this only chooses the flow
 * label and the traffic class.
 *
 * Return: a refusal, or 0 and then ROUTE_RESOLVED.
 */
int keel_cm_resolve_route(struct keel_cm_id *id)
{
	guard(cm_id)(id);
	cm_await_delivery(id);
	if (id->state != CM_RESOLVED)
		return cm_refuse_state(id, "resolve a route");
	cm_path(id)->dest.flow_label = get_random_u32_inclusive(1, ntohl(IPV6_FLOWLABEL_MASK));
	if (!id->own_traffic_class && id->device->transport == &cm_roce_transport)
		cm_path(id)->dest.traffic_class =
			READ_ONCE(id->device->dev->port.default_traffic_class);
	id->state = CM_ROUTED;
	cm_queue_event(id, &(struct keel_cm_event){ .type = KEEL_CM_ROUTE_RESOLVED });
	return 0;
}
EXPORT_SYMBOL_GPL(keel_cm_resolve_route);
