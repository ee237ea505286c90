// SPDX-License-Identifier: GPL-2.0
/* keelctl gids: the GIDs of this network namespace. */

#include "args.h"
#include "kernel.h"
#include "output.h"

static void show_gid(struct nlattr **attrs, void *unused)
{
	put_attribute("device", attrs[KEEL_ATTR_DEVICE]);
	put_attribute("gid_index", attrs[KEEL_ATTR_GID_INDEX]);
	put_attribute("address", attrs[KEEL_ATTR_SOURCE]);
	put_attribute("netdev", attrs[KEEL_ATTR_IFNAME]);
	put_attribute("vrf", attrs[KEEL_ATTR_VRF]);
	put_attribute("roce_version", attrs[KEEL_ATTR_ROCE_VERSION]);
	end_record();
}

static enum status run(char **args)
{
	parse_nothing(args);
	ask_kernel(new_request(KEEL_CMD_GID_GET, NLM_F_DUMP), show_gid, NULL);
	return STATUS_OK;
}

const struct command gids_command = {
	.name		= "gids",
	.arguments	= "",
	.summary	= "list the GIDs with their addresses, interfaces and VRFs",
	.run		= run,
};
