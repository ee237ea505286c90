// SPDX-License-Identifier: GPL-2.0
/*
 * keelctl doctor's checks of one device. They compare the GIDs that the kernel has
 * given it with the addresses of all that is stacked on its interface.
 */

#include <stdlib.h>
#include <string.h>

#include "checklist.h"
#include "doctor_port.h"
#include "file.h"
#include "output.h"

/* What the kernel leaves of an interface's MTU for the headers of RoCE. */
#define ROCE_OVERHEAD	96

/* An interface that is stacked on the port's, or that one itself. */
struct layer {
	const struct interface *interface;
	const struct interface *member;	/* the last on the way up that is in a team */
	const struct interface *standby;	/* one on the way that its bond is not using */
	bool is_tagged;
	bool beyond_card;	/* the port is a card's, which cannot add the tags of this */
	bool has_gid;
	bool lacks_gid;
	struct in6_addr address;	/* one that lacks a GID, if any does */
};

struct port {
	const struct network *network;
	const struct link *link;
	const char *name;
	struct ibv_port_attr attr;
	bool is_roce;
	struct ibv_gid_entry *gids;	/* those of this namespace, by index */
	int gid_count;
	struct layer *layers;		/* the port's own first; none if that is not here */
	size_t layer_count;
};

static struct layer *find_layer(const struct port *port, unsigned int index)
{
	for (size_t i = 0; i < port->layer_count; i++) {
		if (port->layers[i].interface->index == index)
			return &port->layers[i];
	}
	return NULL;
}

static void add_layer(struct port *port, struct layer below, const struct interface *upper)
{
	struct layer *new = &port->layers[port->layer_count];

	if (find_layer(port, upper->index))
		return;
	*new = below;
	new->interface = upper;
	if (interface_is(upper, "vlan")) {
		new->beyond_card |= !port->link->type && (below.is_tagged || upper->is_802_1ad);
		new->is_tagged = true;
	}
	if (interface_is(upper, "team"))
		new->member = below.interface;
	if (upper->active_member && upper->active_member != below.interface->index)
		new->standby = below.interface;
	port->layer_count++;
}

static void read_layers(struct port *port)
{
	const struct interfaces *all = &port->network->interfaces;
	const struct interface *own = interface_at(all, port->link->ifindex);

	port->layers = checked(calloc(all->count + 1, sizeof(*port->layers)));
	if (own)
		port->layers[port->layer_count++].interface = own;
	/* The list grows meanwhile. */
	for (size_t next = 0; next < port->layer_count; next++) {
		const struct layer *layer = &port->layers[next];
		const struct interface *master = interface_master(all, layer->interface);

		if (master)
			add_layer(port, *layer, master);
		for (size_t i = 0; i < all->count; i++) {
			if (all->list[i].lower == layer->interface->index)
				add_layer(port, *layer, &all->list[i]);
		}
	}
}

static void compare_address(unsigned int index, const struct in6_addr *address, void *arg)
{
	const struct port *port = arg;
	struct layer *layer = find_layer(port, index);

	if (!layer)
		return;
	for (int i = 0; i < port->gid_count; i++) {
		if (port->gids[i].ndev_ifindex == index &&
		    !memcmp(&port->gids[i].gid, address, sizeof(*address))) {
			layer->has_gid = true;
			if (!layer->lacks_gid)
				layer->address = *address;
			return;
		}
	}
	layer->lacks_gid = true;
	layer->address = *address;
}

/* IPv4 if there is one, as UCX and NCCL would choose. NULL if all are link-local. */
static const struct ibv_gid_entry *routable_gid(const struct port *port)
{
	const struct ibv_gid_entry *found = NULL;

	for (int i = 0; i < port->gid_count; i++) {
		const struct in6_addr *address = (const struct in6_addr *)&port->gids[i].gid;

		if (port->gids[i].gid_type == IBV_GID_TYPE_ROCE_V1)
			continue;
		if (IN6_IS_ADDR_V4MAPPED(address))
			return &port->gids[i];
		if (!found && !IN6_IS_ADDR_LINKLOCAL(address))
			found = &port->gids[i];
	}
	return found;
}

static void check_state(const struct port *port)
{
	const struct interface *own = port->layers[0].interface;

	if (port->attr.state == IBV_PORT_ACTIVE) {
		finding("port", OK, "%s is up", port->name);
		return;
	}
	finding("port", PROBLEM, "%s is down", port->name);
	if (!own)
		advice("bring up its interface, which is in another namespace");
	else if (own->up)
		advice("%s has no carrier: look at its cable, its switch port or its peer",
		       own->name);
	else
		advice("run \"ip link set %s up\"", own->name);
}

/* Whether a device is on @interface, or below it by way of VLANs and the like. */
static bool is_served(const struct network *network, const struct interface *interface)
{
	for (; interface; interface = interface_at(&network->interfaces, interface->lower)) {
		for (size_t i = 0; i < network->links.count; i++) {
			if (network->links.list[i].ifindex == interface->index)
				return true;
		}
	}
	return false;
}

static void explain_standby(const struct port *port, const struct interface *member)
{
	const struct network *network = port->network;
	const struct interface *bond = interface_master(&network->interfaces, member);
	const struct interface *active = interface_at(&network->interfaces, bond->active_member);

	/* A team tells only root which of its members is active. */
	if (!active) {
		finding("standby", OK, "%s has the addresses of %s only while %s is active in it",
			port->name, bond->name, member->name);
	} else if (is_served(network, active) || is_served(network, bond)) {
		finding("standby", OK, "%s stands by: it gets the addresses of %s if %s fails",
			port->name, bond->name, active->name);
	} else {
		finding("standby", WARNING,
			"%s stands by, and %s, the active member of %s, has no device", port->name,
			active->name, bond->name);
		advice("add one on %s, or make %s the active member", active->name, member->name);
	}
}

static void explain_lack(const struct port *port, const struct layer *layer)
{
	const char *ifname = layer->interface->name;
	char text[INET6_ADDRSTRLEN];

	finding("gids", WARNING, "%s has no GID for %s of %s", port->name,
		format_address(&layer->address, text), ifname);
	if (layer->beyond_card)
		advice("a card adds one 802.1Q tag at most: put a software device on %s", ifname);
	else
		advice("its %d GIDs may all be taken: root's \"keelctl why\" has the reason",
		       port->attr.gid_tbl_len);
}

/* By sysfs, which on the host has the GIDs of containers too. */
static bool table_is_full(const struct port *port)
{
	bool taken = true;

	for (int i = port->attr.gid_tbl_len - 1; taken && i > 0; i--) {
		char *gid = read_line(DEVICES "/%s/ports/1/gids/%d", port->name, i);

		taken = gid[strspn(gid, "0:")];
		free(gid);
	}
	return taken;
}

/* The member on the way up to @layer that is why it has no GIDs, if one is. */
static const struct interface *idle_member(const struct port *port, const struct layer *layer)
{
	if (layer->has_gid)
		return NULL;
	return layer->standby ?: layer->member && !table_is_full(port) ? layer->member : NULL;
}

static void explain_misplaced(const struct layer *layer, const struct interface *master)
{
	char text[INET6_ADDRSTRLEN];

	finding("gids", WARNING, "%s is on %s, but the %s %s takes all that arrives there",
		format_address(&layer->address, text), layer->interface->name, master->kind,
		master->name);
	advice("move the address to %s", master->name);
}

/* Returns whether there is any address that the device cannot use. */
static bool explain_idle_addresses(const struct port *port)
{
	bool stands_by = false, found = false;

	for (size_t i = 0; i < port->layer_count; i++) {
		const struct layer *layer = &port->layers[i];
		const struct interface *master = interface_master(&port->network->interfaces,
								  layer->interface);

		if (!layer->lacks_gid && !(master && layer->has_gid))
			continue;
		if (master) {
			explain_misplaced(layer, master);
		} else if (layer->beyond_card || !idle_member(port, layer)) {
			explain_lack(port, layer);
		} else if (!stands_by) {
			explain_standby(port, idle_member(port, layer));
			stands_by = true;
		}
		found = true;
	}
	return found;
}

/* An address on a member of a bridge, bond or team would not work. */
static void advise_an_address(const struct port *port)
{
	const struct interfaces *all = &port->network->interfaces;
	const struct interface *top = port->layers[0].interface;

	if (!top) {
		advice("give its interface in this namespace an address");
		return;
	}
	while (interface_master(all, top))
		top = interface_master(all, top);
	if (top == port->layers[0].interface)
		advice("give %s an address", top->name);
	else
		advice("give the %s %s an address", top->kind, top->name);
}

static void check_gids(const struct port *port)
{
	const struct ibv_gid_entry *gid = routable_gid(port);
	char text[INET6_ADDRSTRLEN];

	if (gid) {
		const struct interface *owner = interface_at(&port->network->interfaces,
							     gid->ndev_ifindex);

		finding("gids", OK, "%s has an address: GID %u is %s of %s", port->name,
			gid->gid_index, format_address((const struct in6_addr *)&gid->gid, text),
			owner ? owner->name : "an interface that has just gone");
	}
	if (!explain_idle_addresses(port) && !gid) {
		finding("gids", WARNING, "%s has only link-local GIDs", port->name);
		advise_an_address(port);
	}
	if (gid && port->is_roce && port->gids[0].gid_index) {
		finding("gid_0", WARNING,
			"%s has no GID 0 in this namespace, so UCX passes over the device",
			port->name);
		advice("set UCX_IB_GID_INDEX=%u, and give that index to others that take 0",
		       gid->gid_index);
	}
}

static void check_mtu(const struct port *port)
{
	unsigned int path_mtu = 128 << port->attr.active_mtu;
	const struct interface *own = port->layers[0].interface;

	if (port->attr.active_mtu >= IBV_MTU_1024) {
		finding("mtu", OK, "%s has a path MTU of %u", port->name, path_mtu);
	} else {
		finding("mtu", WARNING, "%s has a path MTU of %u, and many programs ask for 1024",
			port->name, path_mtu);
		advice("raise the MTU of %s to 1500", own ? own->name : "its interface");
	}

	for (size_t i = 1; port->is_roce && i < port->layer_count; i++) {
		const struct interface *upper = port->layers[i].interface;

		if (!port->layers[i].has_gid || upper->mtu >= path_mtu + ROCE_OVERHEAD)
			continue;
		finding("mtu", WARNING,
			"%s has an MTU of %u, so its network may drop packets of %s's path MTU, %u",
			upper->name, upper->mtu, port->name, path_mtu);
		advice("raise it to %u, or give less to programs that do not connect by rdma_cm",
		       path_mtu + ROCE_OVERHEAD);
	}
}

/* In shared mode every container's device is listed, which is wrong only if there is no other. */
static void explain_foreign(const struct port *port)
{
	const struct links *links = &port->network->links;
	bool has_own = false;

	for (size_t i = 0; i < links->count; i++)
		has_own |= links->list[i].ifindex;
	finding("gids", has_own ? OK : WARNING,
		"%s has no GID in this network namespace, so programs here cannot use it",
		port->name);
	if (!has_own)
		advice("to use it, give this namespace a macvlan or ipvlan of its interface");
}

void check_port(const struct network *network, const struct link *link,
		struct ibv_context *context)
{
	struct port port = {
		.network = network, .link = link, .name = link->name,
		.is_roce = context->device->transport_type != IBV_TRANSPORT_IWARP,
	};

	ibv_query_port(context, 1, &port.attr);
	port.gids = checked(calloc(port.attr.gid_tbl_len + 1, sizeof(*port.gids)));
	for (int i = 0; i < port.attr.gid_tbl_len; i++)
		port.gid_count += !ibv_query_gid_ex(context, 1, i, &port.gids[port.gid_count], 0);
	read_layers(&port);

	check_state(&port);
	if (port.layer_count || port.gid_count) {
		visit_addresses(compare_address, &port);
		check_gids(&port);
	} else {
		explain_foreign(&port);
	}
	check_mtu(&port);
	free(port.layers);
	free(port.gids);
}
