// SPDX-License-Identifier: GPL-2.0

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "casualty.h"
#include "checklist.h"
#include "doctor_switch.h"
#include "file.h"
#include "initramfs.h"
#include "module.h"
#include "output.h"
#include "switch_file.h"

/*
 * If depmod sees the facade's exports, it makes the in-tree modules depend on the facade,
 * and that breaks their stack even on a host that is not enabled.
 */
static void check_depmod(const struct modules *over_facade)
{
	for (size_t i = 0; i < over_facade->count; i++) {
		if (!strcmp(over_facade->names[i], KEEL_FACADE))
			continue;
		finding("depmod", PROBLEM, "depmod has made %s depend on " KEEL_FACADE ", %s",
			over_facade->names[i], "so the in-tree stack cannot load");
		advice("delete the file of \"modinfo -n " KEEL_FACADE "\", and run depmod");
		return;
	}
	finding("depmod", OK, "depmod does not take " KEEL_FACADE " for " INTREE_CORE);
}

static void check_facade(bool has_facade)
{
	if (has_facade) {
		finding("facade", OK, "the kernel's storage modules can use software devices");
	} else if (installed_over(INTREE_CORE).count) {
		finding("facade", WARNING, KEEL_FACADE " is not built for this kernel, %s",
			"so nvme-rdma and the like do not load");
		advice("make.log in /var/lib/dkms/keel says why; %s",
		       "upgrade Keel, or \"keelctl disable\" if you need them");
	}
}

/* Returns whether its format is today's. */
static bool check_file(void)
{
	struct switch_file file = read_switch_file();

	if (!file.text) {
		finding("config", WARNING, "cannot read " SWITCH_FILE ": %m");
		advice("make its mode 0644");
	} else if (file.format > SWITCH_FORMAT) {
		finding("config", WARNING, SWITCH_FILE " is from a later keelctl");
		advice("run \"keelctl disable\", and enable Keel again");
	} else if (file.format < SWITCH_FORMAT) {
		finding("config", PROBLEM, SWITCH_FILE " is from an earlier keelctl, %s",
			"and keeps nvme-rdma and the like from loading");
		advice("as root, run \"keelctl enable upgrade\"");
	} else if (!switch_file_is_complete(&file)) {
		finding("config", WARNING, SWITCH_FILE " lacks lines for an installed kernel");
		advice("as root, run \"keelctl enable upgrade\"");
	} else {
		finding("config", OK, SWITCH_FILE " is up to date");
	}
	return file.text && file.format == SWITCH_FORMAT;
}

/* Returns whether loading @name would run an install command that has @expected in it. */
static bool would_run(const char *name, const char *expected)
{
	char *command = sentence(MODPROBE " --show-depends %s 2>/dev/null", name), *line = NULL;
	FILE *steps = checked(popen(command, "re"));
	bool found = false;
	size_t size = 0;

	while (getline(&line, &size, steps) > 0)
		found |= !strncmp(line, "install ", strlen("install ")) && strstr(line, expected);
	pclose(steps);
	free(command);
	free(line);
	return found;
}

/* A softdep makes modprobe ignore a module's install line, and so does an earlier such line. */
static void check_modprobe(void)
{
	for (const struct known_module *known = known_modules; known->name; known++) {
		bool is_base = !strcmp(known->name, INTREE_CORE), diverted;
		char *expected;

		if (known->role == ROLE_CONSUMER)
			continue;
		expected = is_base ? sentence(KEEL_FACADE) : sentence(" -i %s ", known->name);
		diverted = would_run(known->name, expected);
		free(expected);
		if (diverted)
			continue;
		finding("modprobe", PROBLEM, "modprobe ignores Keel's install line for %s",
			known->name);
		advice("remove the softdep or other install line that \"%s\" shows for it",
		       "modprobe -c");
		return;
	}
	finding("modprobe", OK, "modprobe loads Keel in place of the in-tree stack");
}

static void check_initramfs(void)
{
	struct modules intree = loaded_over(INTREE_CORE);
	const char *stale = find_stale_initramfs();

	if (!stale) {
		finding("initramfs", OK, "no initramfs is older than Keel or its settings");
		return;
	}
	finding("initramfs", WARNING, "%s is older than Keel or its settings", stale);
	if (find_user(&intree))
		advice("the in-tree stack is in use: if the root is on it, run %s",
		       "\"keelctl disable\"; if not, stop its users and enable Keel again");
	else if (can_update_initramfs())
		advice("as root, run \"" UPDATE_INITRAMFS "\"");
	else
		advice("build it again, with " KEEL_FACADE ", keel_roce and keel_iwarp");
}

static void check_disabled_initramfs(void)
{
	const char *stale = find_stale_initramfs();

	if (!stale)
		return;
	finding("initramfs", WARNING, "%s is from before Keel was disabled", stale);
	advice("as root, run \"keelctl disable\" again");
}

void check_switch(void)
{
	struct modules over_facade = installed_over(KEEL_FACADE);

	if (over_facade.count)
		check_depmod(&over_facade);
	if (!file_exists(SWITCH_FILE)) {
		check_disabled_initramfs();
		return;
	}
	check_facade(over_facade.count);
	if (check_file())
		check_modprobe();
	check_initramfs();
}
