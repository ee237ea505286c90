// SPDX-License-Identifier: GPL-2.0
/* keelctl devices: the software devices that are declared, and making them. */

#include <stdlib.h>

#include "args.h"
#include "devices.h"
#include "file.h"
#include "output.h"

static const struct link *link_in_place(const struct links *links, const char *type,
					const struct interface *interface)
{
	for (size_t i = 0; interface && i < links->count; i++) {
		if (links->list[i].type == type && links->list[i].ifindex == interface->index)
			return &links->list[i];
	}
	return NULL;
}

enum device_state state_of(const struct declaration *wanted, const struct interfaces *interfaces,
			   const struct links *links, char **reason)
{
	const struct interface *interface = interface_named(interfaces, wanted->ifname);
	const struct link *in_place = link_in_place(links, wanted->type, interface);
	const struct link *namesake = link_named(links, wanted->name);

	*reason = NULL;
	if (in_place && in_place == namesake)
		return DEVICE_PRESENT;
	if (in_place)
		*reason = sentence("%s already has the %s device %s", wanted->ifname, wanted->type,
				   in_place->name);
	else if (namesake)
		*reason = sentence("the name %s is taken by the %s device on %s", wanted->name,
				   namesake->type ?: "card's",
				   namesake->ifindex ? namesake->ifname :
						       "an interface of another namespace");
	if (*reason)
		return DEVICE_BLOCKED;
	return interface ? DEVICE_MISSING : DEVICE_WAITING;
}

/* Returns NULL if the device is there now. @links is read when it is first needed. */
static char *make_device(const struct declaration *wanted, const struct interfaces *interfaces,
			 struct links *links)
{
	const struct interface *interface = interface_named(interfaces, wanted->ifname);
	char *refusal = NULL, *reason;

	if (!interface)
		return NULL;
	if (!file_exists(DEVICES "/%s", wanted->name)) {
		refusal = add_link(wanted->name, wanted->type, interface->name);
		if (!refusal)
			return NULL;
	}
	/* udev may be doing the same, and may have won the race just now. */
	if (refusal || !link_named(links, wanted->name)) {
		free(links->list);
		*links = read_links();
	}
	if (state_of(wanted, interfaces, links, &reason) == DEVICE_PRESENT)
		return NULL;
	return reason ?: refusal ?: add_link(wanted->name, wanted->type, interface->name);
}

static enum status name_faults(const struct declarations *all)
{
	enum status status = STATUS_OK;

	for (size_t i = 0; i < all->count; i++) {
		if (all->list[i].fault) {
			complain("%s: %s", all->list[i].place, all->list[i].fault);
			status = STATUS_USAGE;
		}
	}
	return status;
}

enum status make_declared_devices(const char *path, const char *ifname)
{
	struct declarations all = read_declarations(path);
	struct interfaces interfaces = read_interfaces(ifname);
	enum status status = name_faults(&all);
	struct links links = {};

	for (const struct declaration *wanted = all.list; wanted < all.list + all.count; wanted++) {
		char *reason = wanted->fault ? NULL : make_device(wanted, &interfaces, &links);

		if (reason) {
			complain("%s: cannot make %s: %s", wanted->place, wanted->name, reason);
			status = STATUS_FAILED;
		}
	}
	return status;
}

static enum status list_devices(const char *path, const char *ifname)
{
	static const char *const states[] = {
		[DEVICE_PRESENT]	= "present",
		[DEVICE_WAITING]	= "waiting",
		[DEVICE_MISSING]	= "missing",
		[DEVICE_BLOCKED]	= "blocked",
	};
	struct declarations all = read_declarations(path);
	struct interfaces interfaces = read_interfaces(ifname);
	struct links links = read_links();

	for (const struct declaration *wanted = all.list; wanted < all.list + all.count; wanted++) {
		char *reason;

		if (wanted->fault || (ifname && !interface_named(&interfaces, wanted->ifname)))
			continue;
		put_string("device", wanted->name);
		put_string("type", wanted->type);
		put_string("netdev", wanted->ifname);
		put_string("state", states[state_of(wanted, &interfaces, &links, &reason)]);
		if (reason)
			put_string("reason", reason);
		end_record();
	}
	return name_faults(&all);
}

static enum status run(char **args)
{
	enum { LIST, APPLY };
	enum { FILE_PATH, NETDEV, KEYWORDS };
	static const char *const verbs[] = { "list", "apply", NULL };
	static const char *const keywords[] = { "file", "netdev", NULL };
	int verb = *args ? match_word(*args, verbs) : -1;
	const char *values[KEYWORDS] = {};

	parse_keywords(args + (verb >= 0), keywords, values);
	if (verb == APPLY)
		return make_declared_devices(values[FILE_PATH], values[NETDEV]);
	return list_devices(values[FILE_PATH], values[NETDEV]);
}

const struct command devices_command = {
	.name		= "devices",
	.arguments	= " [ list | apply ] [ netdev NAME ] [ file PATH ]",
	.summary	= "list or make the software devices of " DECLARATIONS_FILE,
	.run		= run,
};
