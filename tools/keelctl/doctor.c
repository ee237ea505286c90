// SPDX-License-Identifier: GPL-2.0
/* keelctl doctor: what usually goes wrong on a host, and what to do about it. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "args.h"
#include "checklist.h"
#include "devices.h"
#include "doctor_port.h"
#include "doctor_switch.h"
#include "file.h"
#include "kernel.h"
#include "module.h"
#include "output.h"
#include "switch_file.h"
#include "version.h"

#define ENOUGH_MEMLOCK	(64 << 20)

static void explain_absence(bool enabled)
{
	if (!installed_over(KEEL_CORE).count) {
		finding("core", PROBLEM, "Keel is not built for this kernel");
		advice("see \"dkms status\"");
	} else if (!enabled) {
		finding("core", PROBLEM, "Keel is not enabled");
		advice("\"keelctl enable dry-run\" says what that would stop");
	} else if (module_is_loaded(INTREE_CORE)) {
		finding("core", PROBLEM, "ib_core got in first");
		advice("\"keelctl enable resume\" replaces it, as keel.service should at boot");
	} else {
		finding("core", PROBLEM, "Keel is enabled but not loaded");
		advice("\"modprobe keel_core\" says why");
	}
}

/* Returns whether Keel is there for the other checks to look at. */
static bool check_core(void)
{
	bool enabled = file_exists(SWITCH_FILE), loaded = module_is_loaded(KEEL_CORE);

	if (!loaded) {
		explain_absence(enabled);
	} else if (enabled) {
		finding("core", OK, "Keel is loaded and enabled");
	} else {
		finding("core", WARNING, "Keel is loaded until the next boot");
		advice("\"keelctl enable\" makes that last");
	}
	return loaded;
}

/* An upgrade replaces the files, and leaves the loaded modules as they are. */
static void check_version(void)
{
	char *version = module_version(KEEL_CORE);

	if (strcmp(version, keelctl_version)) {
		finding("version", WARNING, "the loaded Keel's version is %s, and keelctl's is %s",
			version, keelctl_version);
		advice("after an upgrade, reboot to load the new modules");
	}
	free(version);
}

static void check_node(const char *name, void *unused)
{
	char path[300];

	if (!strcmp(name, "abi_version"))
		return;
	snprintf(path, sizeof(path), "/dev/infiniband/%s", name);
	if (access(path, F_OK)) {
		finding("node", PROBLEM, "%s is missing", path);
		advice("a container must be given /dev/infiniband");
	} else if (access(path, R_OK | W_OK)) {
		finding("node", PROBLEM, "this user cannot open %s", path);
		advice("make its mode 0666");
	} else {
		finding("node", OK, "%s can be opened", path);
	}
}

static void check_memlock(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (limit.rlim_cur >= ENOUGH_MEMLOCK || !geteuid()) {
		finding("memlock", OK, "this user can register at least %d MiB",
			ENOUGH_MEMLOCK >> 20);
	} else {
		finding("memlock", WARNING, "this user can register only %llu KiB",
			(unsigned long long)limit.rlim_cur >> 10);
		advice("raise memlock in limits.conf, or a service's LimitMEMLOCK");
	}
}

static void check_device(const struct network *network, const struct link *link,
			 struct ibv_device **known)
{
	struct ibv_context *context;

	heading("Device %s: %s on %s", link->name, link->type ?: "a card",
		link->ifindex ? link->ifname : "an interface of another namespace");
	while (known && *known && strcmp(ibv_get_device_name(*known), link->name))
		known++;
	context = known && *known ? ibv_open_device(*known) : NULL;
	if (!context) {
		finding("device", PROBLEM, "libibverbs cannot open %s", link->name);
		advice("it needs its node, and the package ibverbs-providers");
		return;
	}
	check_port(network, link, context);
	ibv_close_device(context);
}

static void check_devices(const struct network *network)
{
	struct ibv_device **known = ibv_get_device_list(NULL);

	for (size_t i = 0; i < network->links.count; i++)
		check_device(network, &network->links.list[i], known);
	if (!network->links.count) {
		heading("Devices");
		finding("device", WARNING, "there is none");
		advice("try \"rdma link add r0 type rxe netdev NAME\", or declare one in %s",
		       DECLARATIONS_FILE);
	}
	if (known)
		ibv_free_device_list(known);
}

static void check_declaration(const struct network *network, const struct declaration *wanted)
{
	char *reason;

	switch (state_of(wanted, &network->interfaces, &network->links, &reason)) {
	case DEVICE_PRESENT:
		finding("declared", OK, "%s is on %s, as declared", wanted->name, wanted->ifname);
		break;
	case DEVICE_WAITING:
		finding("declared", WARNING, "%s is missing, as there is no interface %s",
			wanted->name, wanted->ifname);
		advice("it comes when that does; if the name is wrong, correct %s", wanted->place);
		break;
	case DEVICE_MISSING:
		finding("declared", PROBLEM, "%s is missing from %s", wanted->name, wanted->ifname);
		advice("as root, \"keelctl devices apply\" makes it or says why not");
		break;
	case DEVICE_BLOCKED:
		finding("declared", PROBLEM, "%s cannot be made: %s", wanted->name, reason);
		advice("delete or rename that device, or correct %s", wanted->place);
		break;
	}
	free(reason);
}

static void check_declarations(const struct network *network)
{
	struct declarations all = read_declarations(NULL);

	heading("Declared in " DECLARATIONS_FILE);
	for (const struct declaration *wanted = all.list; wanted < all.list + all.count; wanted++) {
		if (wanted->fault)
			finding("declared", PROBLEM, "%s: %s", wanted->place, wanted->fault);
		else
			check_declaration(network, wanted);
	}
}

static void note_daemon(struct nlattr **attrs, void *found)
{
	if (attrs[KEEL_ATTR_DAEMON_VERSION])
		*(bool *)found = nla_get_u32(attrs[KEEL_ATTR_DAEMON_VERSION]);
}

static void check_port_mapper(void)
{
	char *mapping = read_line("/sys/module/keel_iwarp/parameters/port_map");
	bool found = false;

	heading("Port mapper iwpmd");
	if (*mapping == 'Y')
		ask_kernel(new_request(KEEL_CMD_PORTMAP_GET, NLM_F_DUMP), note_daemon, &found);
	if (*mapping != 'Y' || found) {
		finding("iwpmd", OK, "%s", found ? "it is running" : "nothing needs it");
	} else {
		finding("iwpmd", WARNING, "port_map is on, but no iwpmd runs in this namespace");
		advice("start one");
	}
	free(mapping);
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(((const struct link *)a)->name, ((const struct link *)b)->name);
}

static enum status run(char **args)
{
	struct network network;
	bool loaded;

	parse_nothing(args);
	heading("Host");
	loaded = check_core();
	check_switch();
	if (!loaded)
		return end_checklist();
	check_version();
	check_node("rdma_cm", NULL);
	visit_names(check_node, NULL, "/sys/class/infiniband_verbs");
	check_memlock();

	network = (struct network){ read_interfaces(NULL), read_links() };
	if (network.links.count)
		qsort(network.links.list, network.links.count, sizeof(struct link), compare_names);
	check_devices(&network);
	check_port_mapper();
	check_declarations(&network);
	return end_checklist();
}

const struct command doctor_command = {
	.name		= "doctor",
	.arguments	= "",
	.summary	= "check this host for the usual faults, and say what to do",
	.run		= run,
};
