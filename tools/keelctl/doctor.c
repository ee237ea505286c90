// SPDX-License-Identifier: GPL-2.0
/* keelctl doctor: what usually goes wrong on a host, and what to do about it. */

#include <infiniband/verbs.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "args.h"
#include "file.h"
#include "kernel.h"
#include "module.h"
#include "output.h"

#define ENOUGH_MEMLOCK	(64 << 20)

enum verdict { OK, WARNING, PROBLEM };

static bool has_problem;

static __printf(3, 4) void report(const char *check, enum verdict verdict, const char *format, ...)
{
	static const char *const names[] = { "ok", "warning", "problem" };
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	put_string("check", check);
	put_string("result", names[verdict]);
	put_string("finding", text);
	end_record();
	has_problem |= verdict == PROBLEM;
}

/* Returns whether Keel is there for the other checks to look at. */
static bool check_core(void)
{
	bool enabled = file_exists(SWITCH_FILE), loaded = module_is_loaded(KEEL_CORE);
	const char *fault;

	if (loaded) {
		report("core", enabled ? OK : WARNING, "%s",
		       enabled ? "Keel is loaded and enabled" :
		       "Keel is loaded until the next boot; \"keelctl enable\" makes that last");
		return true;
	}
	if (!installed_over(KEEL_CORE).count)
		fault = "Keel is not built for this kernel; see \"dkms status\"";
	else if (!enabled)
		fault = "Keel is not enabled; \"keelctl enable dry-run\" says what that would stop";
	else if (module_is_loaded(INTREE_CORE))
		fault = "ib_core got in first; rebuild the initramfs, and enable Keel again";
	else
		fault = "Keel is enabled but not loaded; \"modprobe keel_core\" says why";
	report("core", PROBLEM, "%s", fault);
	return false;
}

static void check_node(const char *name, void *unused)
{
	char path[300];

	if (!strcmp(name, "abi_version"))
		return;
	snprintf(path, sizeof(path), "/dev/infiniband/%s", name);
	if (access(path, F_OK))
		report("node", PROBLEM, "%s is missing; a container must be given /dev/infiniband",
		       path);
	else if (access(path, R_OK | W_OK))
		report("node", PROBLEM, "this user cannot open %s; make its mode 0666", path);
	else
		report("node", OK, "%s can be opened", path);
}

static void check_memlock(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (limit.rlim_cur >= ENOUGH_MEMLOCK || !geteuid())
		report("memlock", OK, "this user can register at least %d MiB",
		       ENOUGH_MEMLOCK >> 20);
	else
		report("memlock", WARNING,
		       "this user can register only %llu KiB; raise memlock in limits.conf, or a service's LimitMEMLOCK",
		       (unsigned long long)limit.rlim_cur >> 10);
}

static bool has_routable_gid(struct ibv_context *context, int count)
{
	struct ibv_gid_entry entry;

	for (int i = 0; i < count; i++) {
		if (!ibv_query_gid_ex(context, 1, i, &entry, 0) &&
		    !IN6_IS_ADDR_LINKLOCAL((struct in6_addr *)&entry.gid))
			return true;
	}
	return false;
}

static void check_port(const char *name, struct ibv_context *context)
{
	struct ibv_port_attr port = {};

	if (ibv_query_port(context, 1, &port) || port.state != IBV_PORT_ACTIVE)
		report("port", PROBLEM,
		       "%s is down; bring up the interface that \"rdma link\" names", name);
	else
		report("port", OK, "%s is up", name);

	if (has_routable_gid(context, port.gid_tbl_len))
		report("gids", OK, "%s has an address", name);
	else
		report("gids", WARNING,
		       "%s has only link-local GIDs; give its interface an address", name);

	if (port.active_mtu >= IBV_MTU_1024)
		report("mtu", OK, "%s has a path MTU of %d", name, 128 << port.active_mtu);
	else
		report("mtu", WARNING,
		       "%s has a path MTU of %d, and many programs ask for 1024; raise its interface's to 1500",
		       name, 128 << port.active_mtu);
}

struct devices {
	struct ibv_device **known;
	int count;
};

static void check_device(const char *name, void *arg)
{
	struct devices *devices = arg;
	struct ibv_device **device = devices->known;
	struct ibv_context *context;

	devices->count++;
	while (device && *device && strcmp(ibv_get_device_name(*device), name))
		device++;
	context = device && *device ? ibv_open_device(*device) : NULL;
	if (!context) {
		report("device", PROBLEM,
		       "libibverbs cannot open %s; it needs its node, and the package ibverbs-providers",
		       name);
		return;
	}
	check_port(name, context);
	ibv_close_device(context);
}

static void check_devices(void)
{
	struct devices devices = { .known = ibv_get_device_list(NULL) };

	visit_names(check_device, &devices, DEVICES);
	if (!devices.count)
		report("device", WARNING,
		       "there is none; try \"rdma link add r0 type rxe netdev NAME\"");
	if (devices.known)
		ibv_free_device_list(devices.known);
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

	if (*mapping == 'Y')
		ask_kernel(new_request(KEEL_CMD_PORTMAP_GET, NLM_F_DUMP), note_daemon, &found);
	if (*mapping != 'Y' || found)
		report("iwpmd", OK, "%s", found ? "it is running" : "nothing needs it");
	else
		report("iwpmd", WARNING,
		       "port_map is on, but no iwpmd runs in this namespace; start one");
	free(mapping);
}

static enum status run(char **args)
{
	parse_nothing(args);
	if (check_core()) {
		check_node("rdma_cm", NULL);
		visit_names(check_node, NULL, "/sys/class/infiniband_verbs");
		check_memlock();
		check_devices();
		check_port_mapper();
	}
	return has_problem ? STATUS_FAILED : STATUS_OK;
}

const struct command doctor_command = {
	.name		= "doctor",
	.arguments	= "",
	.summary	= "check this host for the usual faults, and say what to do",
	.run		= run,
};
