// SPDX-License-Identifier: GPL-2.0
/* keelctl portmap: the iWARP port mapper of this network namespace. */

#include <string.h>

#include "args.h"
#include "kernel.h"
#include "output.h"

static const char *const kinds[] = {
	[KEEL_PORTMAP_STATUS]		= "status",
	[KEEL_PORTMAP_LISTENER]		= "listener",
	[KEEL_PORTMAP_CONNECTION]	= "connection",
	[KEEL_PORTMAP_REMOTE_INFO]	= "remote_info",
};

static const char *const counters[] = {
	[KEEL_PORTMAP_REQUESTS]	= "requests",
	[KEEL_PORTMAP_ERRORS]	= "errors",
	[KEEL_PORTMAP_TIMEOUTS]	= "timeouts",
	[KEEL_PORTMAP_UNSENT]	= "unsent",
	[KEEL_PORTMAP_REPLAYED]	= "replayed",
	[KEEL_PORTMAP_STORED]	= "stored",
	[KEEL_PORTMAP_CONSUMED]	= "consumed",
	[KEEL_PORTMAP_MISSES]	= "misses",
	[KEEL_PORTMAP_REPLACED]	= "replaced",
	[KEEL_PORTMAP_EXPIRED]	= "expired",
	[KEEL_PORTMAP_EVICTED]	= "evicted",
	[KEEL_PORTMAP_PURGED]	= "purged",
};

static void put_counters(const struct nlattr *attr)
{
	size_t count = attr ? nla_len(attr) / sizeof(uint64_t) : 0;
	uint64_t value;

	for (size_t i = 0; i < count && i < ARRAY_SIZE(counters); i++) {
		memcpy(&value, (uint64_t *)nla_data(attr) + i, sizeof(value));
		put_number(counters[i], value);
	}
}

static void put_endpoint(const char *address_key, const char *port_key, const struct nlattr *attr)
{
	const struct keel_genl_endpoint *endpoint = attr ? nla_data(attr) : NULL;

	if (!endpoint)
		return;
	put_address(address_key, (const struct in6_addr *)endpoint->address);
	put_number(port_key, endpoint->port);
}

static void show_record(struct nlattr **attrs, void *unused)
{
	put_enum("kind", attrs[KEEL_ATTR_PORTMAP_KIND], kinds, ARRAY_SIZE(kinds));
	put_attribute("daemon_version", attrs[KEEL_ATTR_DAEMON_VERSION]);
	put_counters(attrs[KEEL_ATTR_COUNTERS]);
	put_endpoint("local", "local_port", attrs[KEEL_ATTR_LOCAL]);
	put_endpoint("peer", "peer_port", attrs[KEEL_ATTR_PEER]);
	put_endpoint("mapped_local", "mapped_local_port", attrs[KEEL_ATTR_MAPPED_LOCAL]);
	put_endpoint("mapped_peer", "mapped_peer_port", attrs[KEEL_ATTR_MAPPED_PEER]);
	end_record();
}

static enum status run(char **args)
{
	parse_nothing(args);
	ask_kernel(new_request(KEEL_CMD_PORTMAP_GET, NLM_F_DUMP), show_record, NULL);
	return STATUS_OK;
}

const struct command portmap_command = {
	.name		= "portmap",
	.arguments	= "",
	.summary	= "show the iWARP port mapper's counters, mappings and announced peers",
	.run		= run,
};
