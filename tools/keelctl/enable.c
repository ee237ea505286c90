// SPDX-License-Identifier: GPL-2.0
/* keelctl enable and disable: which RDMA stack this host runs, now and after a reboot. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "args.h"
#include "file.h"
#include "module.h"
#include "output.h"

#define BOOT_FILE	"/etc/modules-load.d/keel.conf"
#define HEADING		"# Written by \"keelctl enable\", and removed by \"keelctl disable\".\n"
#define PORT_ACTIVE	4

enum { CONNECTX, BROADCOM, CARDS, DRY_RUN = CARDS, WORDS };

static const char *const words[] = { "connectx", "broadcom", "dry-run", NULL };
static const char *const providers[CARDS] = { "keel_connectx", "keel_broadcom" };

/* Returns whether it is in use. */
static bool name_casualty(const char *kind, const char *name, const char *state, bool busy)
{
	put_string("stops", kind);
	put_string("name", name);
	put_string("state", busy ? "in_use" : state);
	end_record();
	return busy;
}

struct survey {
	const char *device;
	bool busy;
};

/* The kernel's users of a fabric, such as IPoIB, hold no module: so a live port is in use. */
static void survey_port(const char *port, void *arg)
{
	struct survey *survey = arg;
	char *layer = read_line(DEVICES "/%s/ports/%s/link_layer", survey->device, port), name[300];
	long state = read_number(DEVICES "/%s/ports/%s/state", survey->device, port);

	snprintf(name, sizeof(name), "%s/%s", survey->device, port);
	if (!strcmp(layer, "InfiniBand"))
		survey->busy |= name_casualty("infiniband_port", name, "idle",
					      state == PORT_ACTIVE);
	else
		name_casualty("port", name, "idle", false);
	free(layer);
}

static void survey_device(const char *device, void *arg)
{
	((struct survey *)arg)->device = device;
	visit_names(survey_port, arg, DEVICES "/%s/ports", device);
}

/* Names all that the switch will stop, and returns whether any of it is in use. */
static bool name_casualties(const struct modules *loaded, const struct modules *installed)
{
	struct survey survey = {};

	if (loaded->count)
		visit_names(survey_device, &survey, DEVICES);
	for (size_t i = 0; i < loaded->count; i++)
		survey.busy |= name_casualty("module", loaded->names[i], "loaded",
					     module_is_busy(loaded->names[i]));
	for (size_t i = 0; i < installed->count; i++) {
		if (!modules_have(loaded, installed->names[i]))
			name_casualty("module", installed->names[i], "installed", false);
	}
	return survey.busy;
}

static void write_switch(FILE *file, const struct modules *intree, const bool *chosen)
{
	fputs(HEADING "alias net-pf-16-proto-20 " KEEL_CORE "\n"
	      "install " INTREE_CORE " echo 'Keel is enabled in place of " INTREE_CORE
	      ": see keelctl(8)' >&2; exit 1\n", file);
	/* So that udev and the boot pass over them, and do not fail. */
	for (size_t i = 0; i < intree->count; i++)
		fprintf(file, "blacklist %s\n", intree->names[i]);
	for (int card = 0; card < CARDS; card++) {
		if (!chosen[card])
			fprintf(file, "blacklist %s\n", providers[card]);
	}
}

/* Whole or not at all. modprobe and the boot read only names that end in ".conf". */
static bool write_file(const char *path, const char *text)
{
	char draft[64];
	FILE *file;
	bool good;

	snprintf(draft, sizeof(draft), "%.*s", (int)(strrchr(path, '/') - path), path);
	mkdir(draft, 0755);
	snprintf(draft, sizeof(draft), "%s.new", path);
	file = fopen(draft, "we");
	good = file && fputs(text, file) >= 0 && !fflush(file) && !fsync(fileno(file)) &&
	       !rename(draft, path);
	if (!good) {
		fprintf(stderr, "keelctl: cannot write %s: %m\n", path);
		unlink(draft);
	}
	if (file)
		fclose(file);
	return good;
}

static bool write_files(const struct modules *intree, const bool *chosen)
{
	size_t size;
	char *text;
	FILE *file = checked(open_memstream(&text, &size));
	bool good;

	write_switch(file, intree, chosen);
	fclose(file);
	good = write_file(SWITCH_FILE, text) && write_file(BOOT_FILE, HEADING KEEL_CORE "\n");
	free(text);
	return good;
}

static void remove_file(const char *path)
{
	if (unlink(path) && errno != ENOENT)
		die(STATUS_FAILED, "cannot remove %s: %m", path);
}

static void remove_files(void)
{
	remove_file(BOOT_FILE);
	remove_file(SWITCH_FILE);
}

static bool load_keel(const bool *chosen)
{
	bool good = modprobe("--", KEEL_CORE);

	for (int card = 0; card < CARDS && good; card++) {
		if (chosen[card])
			good = modprobe("--", providers[card]);
	}
	return good;
}

static void need_root(const char *command)
{
	if (geteuid())
		die(STATUS_FAILED, "only root can %s Keel", command);
}

static void need_installed(const struct modules *keel, const char *name)
{
	if (!modules_have(keel, name))
		die(STATUS_FAILED, "%s is not installed for this kernel", name);
}

static enum status enable(char **args)
{
	struct modules keel = installed_over(KEEL_CORE), intree = installed_over(INTREE_CORE);
	struct modules loaded = loaded_over(INTREE_CORE);
	bool chosen[WORDS] = {}, was_enabled = file_exists(SWITCH_FILE);

	for (; *args; args++) {
		int word = match_word(*args, words);

		if (word < 0)
			die(STATUS_USAGE, "unknown argument \"%s\"; try \"keelctl help\"", *args);
		chosen[word] = true;
	}
	need_installed(&keel, KEEL_CORE);
	for (int card = 0; card < CARDS; card++) {
		if (chosen[card])
			need_installed(&keel, providers[card]);
	}
	if (!chosen[DRY_RUN])
		need_root("enable");
	if (!loaded.count && file_exists("/sys/module/" INTREE_CORE))
		die(STATUS_FAILED, INTREE_CORE " is built into this kernel");

	if (name_casualties(&loaded, &intree)) {
		output_finish();
		die(STATUS_FAILED, "the in-tree stack is in use, so nothing has been changed");
	}
	if (chosen[DRY_RUN] ||
	    (write_files(&intree, chosen) && unload_all(&loaded) && load_keel(chosen)))
		return STATUS_OK;

	output_finish();
	if (was_enabled)
		die(STATUS_FAILED, "Keel stays enabled, but has not been loaded as asked");
	remove_files();
	keel = loaded_over(KEEL_CORE);
	unload_all(&keel);
	load_all(&loaded);
	die(STATUS_FAILED, "the switch has failed, and the in-tree modules are back");
}

/* What udev would do at boot for a card's RDMA function. */
static void load_driver(const char *device, void *unused)
{
	char *alias = read_line("/sys/bus/auxiliary/devices/%s/uevent", device);

	if (!strncmp(alias, "MODALIAS=", strlen("MODALIAS=")))
		modprobe("-qb", strchr(alias, '=') + 1);
	free(alias);
}

static enum status disable(char **args)
{
	struct modules loaded = loaded_over(KEEL_CORE);
	bool busy = false;

	parse_nothing(args);
	need_root("disable");
	remove_files();
	for (size_t i = 0; i < loaded.count; i++)
		busy |= module_is_busy(loaded.names[i]);
	if (busy || !unload_all(&loaded))
		die(STATUS_FAILED,
		    "Keel is in use, and stays until the next boot; \"rdma resource show ctx\" names its users");
	if (loaded.count)
		visit_names(load_driver, NULL, "/sys/bus/auxiliary/devices");
	return STATUS_OK;
}

const struct command enable_command = {
	.name		= "enable",
	.arguments	= " [ connectx ] [ broadcom ] [ dry-run ]",
	.summary	= "switch this host to Keel, after naming what will stop",
	.run		= enable,
};

const struct command disable_command = {
	.name		= "disable",
	.arguments	= "",
	.summary	= "switch back to the in-tree stack",
	.run		= disable,
};
