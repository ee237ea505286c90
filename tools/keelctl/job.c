// SPDX-License-Identifier: GPL-2.0
/* keelctl job: the jobs that the kernel lets the caller see. Starting one is in job_run.c. */

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <keel/job.h>

#include "args.h"
#include "job.h"
#include "kernel.h"
#include "output.h"

static const char *const states[] = { [KEEL_JOB_LIVE] = "live", [KEEL_JOB_REVOKED] = "revoked" };

static const char *const trusts[] = {
	[KEEL_JOB_TRUST_PORT]	= "port",
	[KEEL_JOB_TRUST_SECRET]	= "secret",
};

/* The jobs that a command line selects: one id may be on several devices. */
struct selection {
	const char *device;
	bool has_id;
	uint32_t id;

	/* A second request must wait for the dump to end. */
	struct found {
		char *device;
		uint32_t serial;
		bool live;
	} *found;
	size_t count;
};

unsigned int parse_job_id(const char *text)
{
	char *end;
	unsigned long long id = strtoull(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || id > KEEL_JOB_MAX_ID)
		die(STATUS_USAGE, "\"%s\" is not a job id, from 0 to %d", text, KEEL_JOB_MAX_ID);
	return id;
}

static struct selection parse_selection(char **args, const char *needs_id)
{
	static const char *const keywords[] = { "device", NULL };
	struct selection selection = { .has_id = needs_id };

	if (needs_id && !*args)
		die(STATUS_USAGE, "\"%s\" needs a job id", needs_id);
	if (needs_id)
		selection.id = parse_job_id(*args++);
	parse_keywords(args, keywords, &selection.device);
	return selection;
}

static bool selects(const struct selection *selection, struct nlattr **attrs)
{
	if (!attrs[KEEL_ATTR_DEVICE] || !attrs[KEEL_ATTR_JOB_ID] || !attrs[KEEL_ATTR_JOB_SERIAL] ||
	    !attrs[KEEL_ATTR_JOB_STATE])
		die(STATUS_FAILED, "the kernel's reply is incomplete");
	return (!selection->has_id || nla_get_u32(attrs[KEEL_ATTR_JOB_ID]) == selection->id) &&
	       (!selection->device || !nla_strcmp(attrs[KEEL_ATTR_DEVICE], selection->device));
}

static void put_job(struct nlattr **attrs)
{
	put_attribute("job", attrs[KEEL_ATTR_JOB_ID]);
	put_attribute("device", attrs[KEEL_ATTR_DEVICE]);
	put_enum("state", attrs[KEEL_ATTR_JOB_STATE], states, ARRAY_SIZE(states));
	put_enum("trust", attrs[KEEL_ATTR_JOB_TRUST], trusts, ARRAY_SIZE(trusts));
	put_attribute("gid_index", attrs[KEEL_ATTR_GID_INDEX]);
	put_attribute("size", attrs[KEEL_ATTR_JOB_SIZE]);
	put_attribute("addresses", attrs[KEEL_ATTR_JOB_ADDRESSES]);
	put_attribute("handles", attrs[KEEL_ATTR_JOB_HANDLES]);
	put_attribute("keys", attrs[KEEL_ATTR_JOB_KEYS]);
	put_attribute("drops", attrs[KEEL_ATTR_JOB_DROPS]);
	put_attribute("pid", attrs[KEEL_ATTR_PID]);
	put_attribute("uid", attrs[KEEL_ATTR_UID]);
	end_record();
}

static void list_selected(struct nlattr **attrs, void *selection)
{
	if (selects(selection, attrs))
		put_job(attrs);
}

static enum status list(char **args)
{
	struct selection selection = parse_selection(args, NULL);

	ask_kernel(new_request(KEEL_CMD_JOB_GET, NLM_F_DUMP), list_selected, &selection);
	return STATUS_OK;
}

static void remember_selected(struct nlattr **attrs, void *arg)
{
	struct selection *selection = arg;

	if (!selects(selection, attrs))
		return;
	selection->found =
		checked(reallocarray(selection->found, selection->count + 1, sizeof(struct found)));
	selection->found[selection->count++] = (struct found){
		checked(nla_strdup(attrs[KEEL_ATTR_DEVICE])),
		nla_get_u32(attrs[KEEL_ATTR_JOB_SERIAL]),
		nla_get_u32(attrs[KEEL_ATTR_JOB_STATE]) == KEEL_JOB_LIVE,
	};
}

static struct selection find_jobs(char **args, const char *command)
{
	struct selection selection = parse_selection(args, command);

	ask_kernel(new_request(KEEL_CMD_JOB_GET, NLM_F_DUMP), remember_selected, &selection);
	if (!selection.count)
		die(STATUS_FAILED, "there is no job %u%s%s", selection.id,
		    selection.device ? " on " : "", selection.device ?: "");
	return selection;
}

static struct nl_msg *request_about(const struct found *job, enum keel_genl_command command,
				    int flags)
{
	struct nl_msg *request = new_request(command, flags);

	add_attribute(request, KEEL_ATTR_DEVICE, job->device, strlen(job->device) + 1);
	add_attribute(request, KEEL_ATTR_JOB_SERIAL, &job->serial, sizeof(job->serial));
	return request;
}

static void show_job(struct nlattr **attrs, void *arg)
{
	const struct found *job = arg;
	const struct selection on_device = { .device = job->device };

	if (selects(&on_device, attrs) && nla_get_u32(attrs[KEEL_ATTR_JOB_SERIAL]) == job->serial)
		put_job(attrs);
}

static void show_key(struct nlattr **attrs, void *unused)
{
	put_attribute("key_pdn", attrs[KEEL_ATTR_JOB_PDN]);
	put_attribute("users", attrs[KEEL_ATTR_JOB_USERS]);
	put_attribute("pid", attrs[KEEL_ATTR_PID]);
	put_attribute("uid", attrs[KEEL_ATTR_UID]);
	end_record();
}

static void show_address(struct nlattr **attrs, void *unused)
{
	put_attribute("index", attrs[KEEL_ATTR_JOB_INDEX]);
	put_attribute("address", attrs[KEEL_ATTR_DESTINATION]);
	put_attribute("qpn", attrs[KEEL_ATTR_JOB_QPN]);
	put_attribute("gid_index", attrs[KEEL_ATTR_GID_INDEX]);
	put_path_kind(attrs[KEEL_ATTR_KIND]);
	put_attribute("mac", attrs[KEEL_ATTR_MAC]);
	end_record();
}

static enum status show(char **args)
{
	struct selection selection = find_jobs(args, "show");

	for (struct found *job = selection.found; job < selection.found + selection.count; job++) {
		ask_kernel(new_request(KEEL_CMD_JOB_GET, NLM_F_DUMP), show_job, job);
		ask_kernel(request_about(job, KEEL_CMD_JOB_KEY_GET, NLM_F_DUMP), show_key, NULL);
		ask_kernel(request_about(job, KEEL_CMD_JOB_ADDRESS_GET, NLM_F_DUMP), show_address,
			   NULL);
	}
	return STATUS_OK;
}

/* The host sees into containers, whose jobs may have the same id by chance. */
static enum status revoke_job(char **args)
{
	struct selection selection = find_jobs(args, "revoke");
	const struct found *live = NULL;
	struct nl_msg *request;

	for (struct found *job = selection.found; job < selection.found + selection.count; job++) {
		if (job->live && live)
			die(STATUS_USAGE, "job %u is on %s and on %s; name the device",
			    selection.id, live->device, job->device);
		if (job->live)
			live = job;
	}
	if (live) {
		request = request_about(live, KEEL_CMD_JOB_REVOKE, 0);
		add_attribute(request, KEEL_ATTR_JOB_ID, &selection.id, sizeof(selection.id));
		ask_kernel(request, NULL, NULL);
	}
	return STATUS_OK;
}

static enum status run(char **args)
{
	static const char *const names[] = { "list", "show", "revoke", "run", NULL };
	static enum status (*const actions[])(char **args) = { list, show, revoke_job, job_run };
	int action;

	if (!*args)
		return list(args);
	action = match_word(*args, names);
	if (action < 0)
		die(STATUS_USAGE, "unknown argument \"%s\"; try \"keelctl job help\"", *args);
	return actions[action](args + 1);
}

const struct command job_command = {
	.name		= "job",
	.arguments	= " { list | show ID | revoke ID } [ device NAME ]\n"
			  "  job run --id N --peers FILE [ --user NAME ] [ --device NAME ]\n"
			  "          [ --secret FILE ] -- COMMAND",
	.summary	= "list, inspect or revoke jobs, or set one up and start a command in it",
	.run		= run,
};
