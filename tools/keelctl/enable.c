// SPDX-License-Identifier: GPL-2.0
/* keelctl enable and disable: which RDMA stack this host runs, now and after a reboot. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "args.h"
#include "carry.h"
#include "casualty.h"
#include "devices.h"
#include "file.h"
#include "initramfs.h"
#include "module.h"
#include "output.h"
#include "role.h"
#include "switch_file.h"

enum { DRY_RUN = CARDS, RESUME, UPGRADE, WORDS };

static const char *const words[] = { "connectx", "broadcom", "dry-run", "resume", "upgrade", NULL };

static bool is_exclusive(const char *core)
{
	char *shared = read_line("/sys/module/%s/parameters/netns_mode", core);
	bool exclusive = *shared == 'N';

	free(shared);
	return exclusive;
}

/*
 * Exclusive mode can be chosen only at loading once containers exist, and without
 * it each of them would see the devices of the others.
 */
static bool load_core(const char *core, bool exclusive)
{
	/* SWITCH_FILE diverts the in-tree core, and stays if that has to be put back. */
	const char *option = strcmp(core, INTREE_CORE) ? "--" : "--ignore-install";

	return modprobe_with(option, core, exclusive ? "netns_mode=0" : NULL);
}

/* The switch has worked even if a device cannot be made, which these say for themselves. */
static void make_software_devices(void)
{
	restore_links();
	make_declared_devices(NULL, NULL);
}

static bool load_keel(const bool *chosen, bool exclusive)
{
	bool good = load_core(KEEL_CORE, exclusive);

	for (int card = 0; card < CARDS && good; card++) {
		if (chosen[card])
			good = modprobe("--", card_modules[card].provider);
	}
	return good;
}

static void need_root(const char *command)
{
	if (geteuid())
		die(STATUS_FAILED, "only root can %s Keel", command);
}

static void need_enabled(void)
{
	if (!file_exists(SWITCH_FILE))
		die(STATUS_FAILED, "Keel is not enabled on this host");
}

static void need_installed(const struct modules *keel, const char *name)
{
	if (!modules_have(keel, name))
		die(STATUS_FAILED, "%s is not installed for this kernel", name);
}

/* What udev would do at boot for a card's RDMA function. */
static void load_driver(const char *device, void *unused)
{
	char *alias = read_line("/sys/bus/auxiliary/devices/%s/uevent", device);

	if (!strncmp(alias, "MODALIAS=", strlen("MODALIAS=")))
		modprobe("-qb", strchr(alias, '=') + 1);
	free(alias);
}

/* Those that were loaded on the other stack. One that fails does not undo the switch. */
static void load_consumers(const struct modules *before)
{
	for (size_t i = before->count; i--;) {
		if (role_of(before->names[i]) == ROLE_CONSUMER && !modprobe("--", before->names[i]))
			complain("%s has not been loaded again", before->names[i]);
	}
}

static void need_idle(const struct modules *loaded, const struct modules *installed,
		      const bool *chosen)
{
	if (name_casualties(loaded, installed, chosen)) {
		output_finish();
		die(STATUS_FAILED, "the in-tree stack is in use, so nothing has been changed");
	}
}

static __noreturn void undo_switch(const struct modules *intree, bool exclusive)
{
	struct modules keel = loaded_over(KEEL_CORE);

	unload_all(&keel);
	if (intree->count)
		load_core(INTREE_CORE, exclusive);
	load_all(intree);
	restore_links();
	die(STATUS_FAILED, "the switch has failed, and the in-tree modules are back%s",
	    file_exists(SWITCH_FILE) ? "; Keel stays enabled for the next boot" : "");
}

/*
 * Puts into effect what the files already say, where the initramfs has loaded the in-tree
 * stack. The root may still be read-only, and udev has yet to name the interfaces, so the
 * declared devices are left to it.
 */
static enum status resume(const struct modules *intree, bool exclusive, bool has_facade)
{
	need_enabled();
	need_idle(intree, &(struct modules){}, read_switch_file().chosen);
	remember_links();
	if (!unload_all(intree) || !load_core(KEEL_CORE, exclusive)) {
		output_finish();
		if (intree->count)
			undo_switch(intree, exclusive);
		die(STATUS_FAILED, "Keel stays enabled, but has not been loaded");
	}
	visit_names(load_driver, NULL, "/sys/bus/auxiliary/devices");
	restore_links();
	if (has_facade)
		load_consumers(intree);
	return STATUS_OK;
}

/* It loads nothing, so it works in a chroot, and on a kernel for which Keel is not built. */
static enum status upgrade(void)
{
	struct modules intree = loaded_over(INTREE_CORE);
	struct switch_file old = read_switch_file();

	need_root("enable");
	need_enabled();
	if (!write_switch_files(old.chosen))
		return STATUS_FAILED;
	if (!find_stale_initramfs())
		return STATUS_OK;
	/* The root may be on a card that is not chosen, which only the old image can reach. */
	if (find_user(&intree))
		die(STATUS_FAILED, "%s; %s",
		    "the in-tree stack is in use, so the initramfs is not updated",
		    "if the root is on it, run \"keelctl disable\"");
	return update_initramfs() ? STATUS_OK : STATUS_FAILED;
}

static void parse_words(char **args, bool *chosen)
{
	int count = 0;

	for (; *args; args++) {
		int word = match_word(*args, words);

		if (word < 0)
			die(STATUS_USAGE, "unknown argument \"%s\"; try \"keelctl help\"", *args);
		count += !chosen[word];
		chosen[word] = true;
	}
	for (int word = RESUME; word < WORDS; word++) {
		if (chosen[word] && count > 1)
			die(STATUS_USAGE, "\"%s\" takes no other argument", words[word]);
	}
}

static enum status enable(char **args)
{
	struct modules keel = installed_over(KEEL_CORE), intree = installed_over(INTREE_CORE);
	struct modules loaded = loaded_over(INTREE_CORE);
	bool chosen[WORDS] = {}, was_enabled = file_exists(SWITCH_FILE);
	bool exclusive = is_exclusive(INTREE_CORE), has_facade = modules_have(&keel, KEEL_FACADE);

	parse_words(args, chosen);
	if (chosen[UPGRADE])
		return upgrade();
	need_installed(&keel, KEEL_CORE);
	for (int card = 0; card < CARDS; card++) {
		if (chosen[card])
			need_installed(&keel, card_modules[card].provider);
	}
	if (!chosen[DRY_RUN])
		need_root("enable");
	if (!loaded.count && file_exists("/sys/module/" INTREE_CORE))
		die(STATUS_FAILED, INTREE_CORE " is built into this kernel");
	if (chosen[RESUME])
		return resume(&loaded, exclusive, has_facade);

	if (intree.count && !has_facade)
		complain(KEEL_FACADE " is not built for this kernel, so its users of RDMA stop");
	need_idle(&loaded, &intree, chosen);
	if (chosen[DRY_RUN])
		return STATUS_OK;
	remember_links();
	if (write_switch_files(chosen) && unload_all(&loaded) && load_keel(chosen, exclusive)) {
		make_software_devices();
		if (has_facade)
			load_consumers(&loaded);
		/* If this fails, keel.service still brings the next boot to Keel. */
		if (find_stale_initramfs())
			update_initramfs();
		return STATUS_OK;
	}

	output_finish();
	if (!was_enabled)
		remove_switch_files();
	else if (!loaded.count)
		die(STATUS_FAILED, "Keel stays enabled, but has not been loaded as asked");
	undo_switch(&loaded, exclusive);
}

/* Returns whether Keel has gone. */
static bool leave_keel(const struct modules *loaded)
{
	bool exclusive = is_exclusive(KEEL_CORE);
	const char *user = find_user(loaded);

	if (!user)
		remember_links();
	if (user || !unload_all(loaded)) {
		/* A provider may have gone before a program opened the core. */
		restore_links();
		complain("Keel is in use (%s), and stays until the next boot; %s",
			 user ?: "a module does not unload",
			 "\"rdma resource show ctx\" and \"... pd\" name its users");
		return false;
	}
	if (exclusive)
		load_core(INTREE_CORE, true);
	visit_names(load_driver, NULL, "/sys/bus/auxiliary/devices");
	make_software_devices();
	load_consumers(loaded);
	return true;
}

static enum status disable(char **args)
{
	struct modules loaded = loaded_over(KEEL_CORE);
	bool has_left, good = true, was_enabled = file_exists(SWITCH_FILE);

	parse_nothing(args);
	need_root("disable");
	if (was_enabled)
		mark_initramfs_outdated();
	remove_switch_files();
	has_left = !loaded.count || leave_keel(&loaded);
	/* Nothing would take a Keel that the initramfs has loaded out again. */
	if (was_enabled || initramfs_is_marked())
		good = update_initramfs();
	/* This comes last, so that what update-initramfs prints does not bury it. */
	if (was_enabled && !has_left)
		complain("warning: a root on a software device will not boot %s; %s",
			 "unless the initramfs has the in-tree rdma_rxe or siw",
			 "see to that, or enable Keel again, before a reboot");
	if (!good || !has_left)
		exit(STATUS_FAILED);
	return STATUS_OK;
}

const struct command enable_command = {
	.name		= "enable",
	.arguments	= " [ connectx ] [ broadcom ] [ dry-run ] | resume | upgrade",
	.summary	= "switch this host to Keel, after naming what will stop",
	.run		= enable,
};

const struct command disable_command = {
	.name		= "disable",
	.arguments	= "",
	.summary	= "switch back to the in-tree stack",
	.run		= disable,
};
