// SPDX-License-Identifier: GPL-2.0
/*
 * The host names of a peers file. Each host of a job looks them up for itself, and all must come to
 * the same addresses. So the choice among a name's addresses does not depend on their order.
 */

#include <netdb.h>
#include <string.h>

#include "host_name.h"
#include "output.h"

struct resolver {
	struct peers *peers;
	const struct gids *gids;
	const char *device;
};

static bool is_loopback(const struct address *address)
{
	const struct in6_addr *bytes = &address->bytes;

	return IN6_IS_ADDR_LOOPBACK(bytes) ||
	       (IN6_IS_ADDR_V4MAPPED(bytes) && bytes->s6_addr[12] == IN_LOOPBACKNET);
}

/* Of most weight is that other hosts can use it, then that RDMA reaches it, then IPv4. */
static int merit(const struct resolver *resolver, const struct address *address)
{
	const struct gid *source = choose_source(resolver->gids, NULL, address);

	if (IN6_IS_ADDR_LINKLOCAL(&address->bytes))
		return 0;
	return 8 * !is_loopback(address) +
	       4 * (source && (!resolver->device || !strcmp(source->device, resolver->device))) +
	       2 * IN6_IS_ADDR_V4MAPPED(&address->bytes) + 1;
}

struct choice {
	struct address address;
	int merit;			/* 0 while there is none */
};

static void consider(const struct resolver *resolver, struct choice *best, struct address address)
{
	struct choice new = { address, merit(resolver, &address) };

	if (new.merit > best->merit ||
	    (new.merit == best->merit && memcmp(&address, &best->address, sizeof(address)) < 0))
		*best = new;
}

static struct address look_up(const struct resolver *resolver, const struct peer *peer)
{
	const struct addrinfo hints = {
		.ai_family = AF_INET6, .ai_socktype = SOCK_DGRAM, .ai_flags = AI_V4MAPPED | AI_ALL,
	};
	struct choice best = {};
	struct addrinfo *list;
	int err = getaddrinfo(peer->name, NULL, &hints, &list);

	if (err)
		die(STATUS_USAGE, "%s:%u: cannot find the host \"%.60s\": %s",
		    resolver->peers->path, peer->line, peer->name, gai_strerror(err));
	for (const struct addrinfo *found = list; found; found = found->ai_next)
		consider(resolver, &best,
			 (struct address){ ((struct sockaddr_in6 *)found->ai_addr)->sin6_addr, 0 });
	freeaddrinfo(list);
	if (!best.merit)
		die(STATUS_USAGE, "%s:%u: the host \"%.60s\" has only link-local addresses",
		    resolver->peers->path, peer->line, peer->name);
	return best.address;
}

/*
 * A host's own name often stands for 127.0.1.1, where the others know it by the address that its
 * packets to them come from. They prefer IPv4, so this does too. With no others, any address of the
 * device will do.
 */
static struct address own_address(const struct resolver *resolver, const struct peer *own)
{
	const struct peers *peers = resolver->peers;
	const struct gids *gids = resolver->gids;
	const struct gid *first = NULL;
	struct choice best = {};

	for (const struct peer *peer = peers->list; peer < peers->list + peers->count; peer++) {
		const struct gid *source = is_loopback(&peer->address) ? NULL :
					   choose_source(gids, resolver->device, &peer->address);

		if (source && IN6_IS_ADDR_V4MAPPED(&source->address.bytes))
			return source->address;
		first = first ?: source;
	}
	if (first)
		return first->address;
	for (const struct gid *gid = gids->list; gid < gids->list + gids->count; gid++) {
		if (!resolver->device || !strcmp(gid->device, resolver->device))
			consider(resolver, &best, gid->address);
	}
	if (!best.merit)
		die(STATUS_FAILED, "%s:%u: \"%.60s\" is this host, and %s has %s address for it",
		    peers->path, own->line, own->name, resolver->device ?: "no RDMA device",
		    resolver->device ? "no" : "an");
	return best.address;
}

static bool is_of_this_host(const struct gids *gids, const struct address *address)
{
	for (const struct gid *gid = gids->list; gid < gids->list + gids->count; gid++) {
		if (IN6_ARE_ADDR_EQUAL(&gid->address.bytes, &address->bytes))
			return true;
	}
	return is_loopback(address);
}

/* Each host would take it for itself, and so have another table. */
static void refuse_localhost(const struct peers *peers, const struct gids *gids)
{
	const struct peer *local = NULL, *other = NULL;

	for (const struct peer *peer = peers->list; peer < peers->list + peers->count; peer++) {
		if (is_loopback(&peer->address) && strcasestr(peer->name ?: "", "localhost"))
			local = local ?: peer;
		else if (!other && !is_of_this_host(gids, &peer->address))
			other = peer;
	}
	if (local && other)
		die(STATUS_USAGE,
		    "%s:%u: \"%.60s\" would mean another host to the one on line %u; %s",
		    peers->path, local->line, local->name, other->line, "write this host's name");
}

void resolve_names(struct peers *peers, const struct gids *gids, const char *device)
{
	const struct resolver resolver = { peers, gids, device };
	struct peer *end = peers->list + peers->count;
	struct address own;
	bool knows_own = false;

	for (struct peer *peer = peers->list; peer < end; peer++) {
		if (!peer->name)
			continue;
		if (peer > peers->list && peer[-1].name && !strcmp(peer->name, peer[-1].name))
			peer->address = peer[-1].address;
		else
			peer->address = look_up(&resolver, peer);
	}
	refuse_localhost(peers, gids);
	for (struct peer *peer = peers->list; peer < end; peer++) {
		if (!peer->name || !is_loopback(&peer->address))
			continue;
		if (!knows_own)
			own = own_address(&resolver, peer);
		knows_own = true;
		peer->address = own;
	}
}
