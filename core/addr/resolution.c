// SPDX-License-Identifier: GPL-2.0
/* Routes, then asks ARP or neighbour discovery, and wakes only those who asked that neighbour. */

#include <linux/hashtable.h>
#include <net/netevent.h>

#include "next_hop.h"
#include "resolution.h"

#define FAILURE_LIFETIME (10 * HZ)

static DEFINE_SPINLOCK(waiting_lock);
static DEFINE_HASHTABLE(waiting, 8);	/* by neighbour */

static int conclude(struct keel_resolution *resolution)
{
	const struct keel_route *route = &resolution->route;
	struct keel_path *path = &resolution->path;

	path->uid = route->asker ? route->asker->uid : current_euid();
	path->kind = route->kind;
	memcpy(path->dmac, route->mac, ETH_ALEN);
	/* Programs ask for the hop limit of an InfiniBand subnet, 0 or 1, and expect routing. */
	path->dest.hop_limit = route->hop_limit ?: max_t(u8, path->dest.hop_limit, 1);
	return 0;
}

static bool can_do_without_answer(const struct keel_resolution *resolution)
{
	return resolution->takes_likely_mac && resolution->route.has_likely_mac;
}

/*
 * Whether the neighbour has failed to answer within the last FAILURE_LIFETIME. It is then not
 * asked again. Otherwise a program that connects many QPs to a dead peer would wait out the
 * neighbour's probes once for each QP.
 */
static bool has_just_failed(const struct neighbour *neigh)
{
	return READ_ONCE(neigh->nud_state) == NUD_FAILED &&
	       time_before(jiffies, READ_ONCE(neigh->updated) + FAILURE_LIFETIME);
}

/* Sends an ARP request or a neighbour solicitation, unless the MAC is cached. */
static int ask_neighbour(struct keel_resolution *resolution)
{
	struct keel_route *route = &resolution->route;
	const struct in6_addr *hop = &route->next_hop;
	struct neighbour *neigh;

	resolution->step = KEEL_STEP_NEIGHBOUR;
	neigh = keel_neighbour_get(route->link, hop, true);
	if (IS_ERR(neigh))
		return keel_route_refuse(route, PTR_ERR(neigh),
					 "the neighbour table takes no entry for %pISc",
					 keel_printable(hop));

	/* Later refusals name route->netdev, and the entry keeps only the link alive. */
	route->netdev = route->link;
	resolution->neigh = neigh;
	scoped_guard(spinlock_bh, &waiting_lock)
		hash_add(waiting, &resolution->node, (unsigned long)neigh);
	if (!can_do_without_answer(resolution) || !has_just_failed(neigh))
		neigh_event_send(neigh, NULL);
	return keel_resolution_poll(resolution);
}

int keel_resolution_start(struct keel_resolution *resolution)
{
	const struct keel_gid *sgid = resolution->path.sgid;
	struct keel_route *route = &resolution->route;
	int err;

	guard(rcu)();
	resolution->step = KEEL_STEP_ROUTE;
	resolution->path.dest.sgid_index = sgid->index;
	*route = keel_route_of(&resolution->path, route->asker, false);
	if (!route->netdev)
		return keel_refuse_for(route->asker, -ENODATA,
				       "%pISc, GID %u of %s, has been removed",
				       keel_printable(&sgid->addr), sgid->index,
				       sgid->port->dev->name);

	err = keel_route_find(route);
	if (err)
		return err;
	if (sgid->type == KEEL_GID_ROCE_V1 && route->kind == KEEL_PATH_GATEWAY)
		return keel_route_refuse(route, -ENETUNREACH,
					 "GID %u is for RoCE v1, which no gateway forwards",
					 sgid->index);
	return route->has_mac ? conclude(resolution) : ask_neighbour(resolution);
}

static const char *next_hop_name(const struct keel_route *route)
{
	return route->kind == KEEL_PATH_GATEWAY ? "gateway" : "neighbour";
}

static const char *route_remark(const struct keel_route *route)
{
	return route->unrouted ? ", and no route leaves by the interface" : "";
}

int keel_resolution_poll(struct keel_resolution *resolution)
{
	struct keel_route *route = &resolution->route;
	struct neighbour *neigh = resolution->neigh;
	u8 state;
	int err;

	read_lock_bh(&neigh->lock);
	state = neigh->dead ? NUD_FAILED : neigh->nud_state;
	if (state & NUD_VALID)
		memcpy(route->mac, neigh->ha, ETH_ALEN);
	read_unlock_bh(&neigh->lock);

	if (state & NUD_INCOMPLETE)
		return -EINPROGRESS;
	if ((state & NUD_VALID) || can_do_without_answer(resolution))
		err = conclude(resolution);
	else
		err = keel_route_refuse(route, -EHOSTUNREACH, "the %s %pISc does not answer%s",
					next_hop_name(route), keel_printable(&route->next_hop),
					route_remark(route));
	keel_resolution_cancel(resolution);
	return err;
}

int keel_resolution_time_out(struct keel_resolution *resolution, unsigned int waited_ms)
{
	const struct keel_route *route = &resolution->route;
	int err = keel_route_refuse(route, -ETIMEDOUT, "the %s %pISc did not answer in %u ms%s",
				    next_hop_name(route), keel_printable(&route->next_hop),
				    waited_ms, route_remark(route));

	keel_resolution_cancel(resolution);
	return err;
}

/* No call of changed is running after this. It does nothing to one that is not in progress. */
void keel_resolution_cancel(struct keel_resolution *resolution)
{
	if (!resolution->neigh)
		return;
	scoped_guard(spinlock_bh, &waiting_lock)
		hash_del(&resolution->node);
	neigh_release(resolution->neigh);
	resolution->neigh = NULL;
}

static int keel_resolution_netevent(struct notifier_block *block, unsigned long event, void *neigh)
{
	struct keel_resolution *resolution;

	if (event != NETEVENT_NEIGH_UPDATE)
		return NOTIFY_DONE;

	keel_next_hops_invalidate(neigh);
	guard(spinlock_bh)(&waiting_lock);
	hash_for_each_possible(waiting, resolution, node, (unsigned long)neigh) {
		if (resolution->neigh == neigh)
			resolution->changed(resolution);
	}
	return NOTIFY_DONE;
}

static struct notifier_block netevent_notifier = { .notifier_call = keel_resolution_netevent };

int __init keel_resolver_init(void)
{
	return register_netevent_notifier(&netevent_notifier);
}

void keel_resolver_exit(void)
{
	unregister_netevent_notifier(&netevent_notifier);
}
