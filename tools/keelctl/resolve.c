// SPDX-License-Identifier: GPL-2.0
/* keelctl resolve: the answer of the kernel's resolver. */

#include "args.h"
#include "kernel.h"
#include "output.h"

static const char *const steps[] = {
	[KEEL_STEP_SOURCE]	= "source",
	[KEEL_STEP_DEVICE]	= "device",
	[KEEL_STEP_ROUTE]	= "route",
	[KEEL_STEP_NEIGHBOUR]	= "neighbour",
};

struct question {
	struct address dst;
	bool resolved;
};

static void show_answer(struct nlattr **attrs, void *arg)
{
	struct question *question = arg;

	put_address("dst", &question->dst.bytes);
	put_attribute("src", attrs[KEEL_ATTR_SOURCE]);
	put_attribute("device", attrs[KEEL_ATTR_DEVICE]);
	put_attribute("gid_index", attrs[KEEL_ATTR_GID_INDEX]);
	put_attribute("netdev", attrs[KEEL_ATTR_IFNAME]);
	put_attribute("vrf", attrs[KEEL_ATTR_VRF]);
	put_path_kind(attrs[KEEL_ATTR_KIND]);
	put_attribute("via", attrs[KEEL_ATTR_NEXT_HOP]);
	put_attribute("mac", attrs[KEEL_ATTR_MAC]);
	put_enum("failed_step", attrs[KEEL_ATTR_FAILED_STEP], steps, ARRAY_SIZE(steps));
	put_attribute("errno", attrs[KEEL_ATTR_ERRNO]);

	/* A sentence reads better on a line of its own. */
	if (!output_is_json())
		end_record();
	put_attribute("reason", attrs[KEEL_ATTR_REASON]);
	end_record();
	question->resolved = !attrs[KEEL_ATTR_FAILED_STEP];
}

static enum status run(char **args)
{
	enum { FROM, VRF, KEYWORDS };
	static const char *const keywords[] = { "from", "vrf", NULL };
	const char *values[KEYWORDS] = {};
	struct question question = {};
	struct address src = {};
	struct nl_msg *request;
	uint32_t scope, vrf;

	if (!args[0])
		die(STATUS_USAGE, "\"resolve\" needs a destination");
	question.dst = parse_address(args[0]);
	parse_keywords(args + 1, keywords, values);
	if (values[FROM])
		src = parse_address(values[FROM]);
	vrf = values[VRF] ? parse_interface(values[VRF], "VRF") : 0;
	scope = question.dst.scope ?: src.scope;
	if (src.scope && src.scope != scope)
		die(STATUS_USAGE, "the source and the destination are on different interfaces");

	request = new_request(KEEL_CMD_RESOLVE, 0);
	add_attribute(request, KEEL_ATTR_DESTINATION, &question.dst.bytes, sizeof(struct in6_addr));
	if (values[FROM])
		add_attribute(request, KEEL_ATTR_SOURCE, &src.bytes, sizeof(src.bytes));
	if (vrf)
		add_attribute(request, KEEL_ATTR_VRF_INDEX, &vrf, sizeof(vrf));
	if (scope)
		add_attribute(request, KEEL_ATTR_SCOPE_INDEX, &scope, sizeof(scope));
	ask_kernel(request, show_answer, &question);
	return question.resolved ? STATUS_OK : STATUS_FAILED;
}

const struct command resolve_command = {
	.name		= "resolve",
	.arguments	= " DST [ from SRC ] [ vrf NAME ]",
	.summary	= "show how RDMA would reach an address, or the step that fails",
	.run		= run,
};
