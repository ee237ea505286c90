// SPDX-License-Identifier: GPL-2.0
/* keelctl why: what the kernel has refused lately. It chooses what the caller may see. */

#include <string.h>

#include "args.h"
#include "escape.h"
#include "kernel.h"
#include "output.h"

static void print_age(unsigned long long ms)
{
	unsigned long long seconds = ms / 1000;

	if (seconds < 120)
		printf("%llu.%llu s ago", seconds, ms % 1000 / 100);
	else if (seconds < 2 * 3600)
		printf("%llu min ago", seconds / 60);
	else
		printf("%llu h ago", seconds / 3600);
}

static void print_sentence(struct nlattr **attrs)
{
	if (!attrs[KEEL_ATTR_AGE_MS] || !attrs[KEEL_ATTR_UID] || !attrs[KEEL_ATTR_REASON] ||
	    !attrs[KEEL_ATTR_ERRNO])
		die(STATUS_FAILED, "the kernel's reply is incomplete");

	print_age(nla_get_u64(attrs[KEEL_ATTR_AGE_MS]));
	if (attrs[KEEL_ATTR_COUNT] && nla_get_u64(attrs[KEEL_ATTR_COUNT]) > 1)
		printf(", %llu times", (unsigned long long)nla_get_u64(attrs[KEEL_ATTR_COUNT]));
	if (attrs[KEEL_ATTR_PID])
		printf(", pid %u, uid %u: ", nla_get_u32(attrs[KEEL_ATTR_PID]),
		       nla_get_u32(attrs[KEEL_ATTR_UID]));
	else
		fputs(", the kernel: ", stdout);
	print_escaped(stdout, nla_get_string(attrs[KEEL_ATTR_REASON]));
	printf(" (%s)\n", strerror(nla_get_u32(attrs[KEEL_ATTR_ERRNO])));
}

static void show_refusal(struct nlattr **attrs, void *arg)
{
	uint32_t pid = attrs[KEEL_ATTR_PID] ? nla_get_u32(attrs[KEEL_ATTR_PID]) : 0;
	const uint32_t *wanted = arg;

	if (*wanted && pid != *wanted)
		return;
	if (!output_is_json()) {
		print_sentence(attrs);
		return;
	}
	put_attribute("age_ms", attrs[KEEL_ATTR_AGE_MS]);
	put_attribute("pid", attrs[KEEL_ATTR_PID]);
	put_attribute("uid", attrs[KEEL_ATTR_UID]);
	put_attribute("errno", attrs[KEEL_ATTR_ERRNO]);
	put_attribute("reason", attrs[KEEL_ATTR_REASON]);
	put_attribute("count", attrs[KEEL_ATTR_COUNT]);
	end_record();
}

static enum status run(char **args)
{
	static const char *const keywords[] = { "pid", NULL };
	const char *value = NULL;
	uint32_t pid;

	parse_keywords(args, keywords, &value);
	pid = value ? parse_positive(value, "process id") : 0;
	ask_kernel(new_request(KEEL_CMD_REFUSAL_GET, NLM_F_DUMP), show_refusal, &pid);
	return STATUS_OK;
}

const struct command why_command = {
	.name		= "why",
	.arguments	= " [ pid N ]",
	.summary	= "explain what the kernel has refused lately",
	.run		= run,
};
