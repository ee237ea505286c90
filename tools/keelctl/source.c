// SPDX-License-Identifier: GPL-2.0
/* Which of this host's GIDs a job's packets to a peer come from. */

#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernel.h"
#include "output.h"
#include "source.h"

static void remember_gid(struct nlattr **attrs, void *arg)
{
	struct gids *gids = arg;
	struct gid *gid;

	if (!attrs[KEEL_ATTR_DEVICE] || !attrs[KEEL_ATTR_GID_INDEX] || !attrs[KEEL_ATTR_SOURCE] ||
	    !attrs[KEEL_ATTR_IFNAME])
		die(STATUS_FAILED, "the kernel's reply is incomplete");
	gids->list = checked(reallocarray(gids->list, gids->count + 1, sizeof(*gid)));
	gid = &gids->list[gids->count++];
	gid->device = checked(nla_strdup(attrs[KEEL_ATTR_DEVICE]));
	gid->index = nla_get_u32(attrs[KEEL_ATTR_GID_INDEX]);
	memcpy(&gid->address.bytes, nla_data(attrs[KEEL_ATTR_SOURCE]), sizeof(struct in6_addr));
	gid->address.scope = IN6_IS_ADDR_LINKLOCAL(&gid->address.bytes) ?
			     if_nametoindex(nla_get_string(attrs[KEEL_ATTR_IFNAME])) : 0;
}

struct gids list_gids(void)
{
	struct gids gids = {};

	ask_kernel(new_request(KEEL_CMD_GID_GET, NLM_F_DUMP), remember_gid, &gids);
	return gids;
}

/* The source that the routes choose, or zeros. Connecting a UDP socket sends nothing. */
static struct in6_addr preferred_source(const struct address *peer)
{
	struct sockaddr_in6 name = {
		.sin6_family = AF_INET6, .sin6_addr = peer->bytes, .sin6_scope_id = peer->scope,
		.sin6_port = htons(1),
	};
	int fd = socket(AF_INET6, SOCK_DGRAM, 0), off = 0;
	socklen_t size = sizeof(name);

	if (fd < 0 || setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off)))
		die(STATUS_FAILED, "cannot ask for a route: %m");
	if (connect(fd, (void *)&name, size) || getsockname(fd, (void *)&name, &size))
		name.sin6_addr = in6addr_any;
	close(fd);
	return name.sin6_addr;
}

/* The preferred source if @device, or with NULL any, has it; else its first of the right kind. */
const struct gid *choose_source(const struct gids *gids, const char *device,
				const struct address *peer)
{
	struct in6_addr preferred = preferred_source(peer);
	const struct gid *fallback = NULL;

	for (const struct gid *gid = gids->list; gid < gids->list + gids->count; gid++) {
		const struct in6_addr *own = &gid->address.bytes;

		if ((device && strcmp(gid->device, device)) || gid->address.scope != peer->scope)
			continue;
		if (IN6_ARE_ADDR_EQUAL(own, &preferred))
			return gid;
		if (device && !fallback &&
		    IN6_IS_ADDR_V4MAPPED(own) == IN6_IS_ADDR_V4MAPPED(&peer->bytes))
			fallback = gid;
	}
	return fallback;
}
