// SPDX-License-Identifier: GPL-2.0

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "file.h"
#include "module.h"
#include "output.h"

#define MODPROBE	"/sbin/modprobe"
#define RMMOD		"/sbin/rmmod"

bool modules_have(const struct modules *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++) {
		if (!strcmp(list->names[i], name))
			return true;
	}
	return false;
}

static void add(struct modules *list, const char *name)
{
	list->names = checked(reallocarray(list->names, list->count + 1, sizeof(*list->names)));
	list->names[list->count++] = checked(strdup(name));
}

/* Turns a path such as "kernel/nvme-rdma.ko.xz" into the module's name, in place. */
static char *name_in(char *path)
{
	char *name = basename(path);

	name[strcspn(name, ".")] = 0;
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

/* A line of modules.dep is a module and then all that it needs, however indirectly. */
struct modules installed_over(const char *core)
{
	struct modules list = {};
	struct utsname system;
	char *line = NULL;
	size_t size = 0;
	FILE *file;

	uname(&system);
	if (asprintf(&line, "/lib/modules/%s/modules.dep", system.release) < 0)
		checked(NULL);
	file = fopen(line, "re");
	while (file && getline(&line, &size, file) > 0) {
		char *module = NULL;

		for (char *path = strtok(line, "\n: "); path; path = strtok(NULL, "\n: ")) {
			char *name = name_in(path);

			module = module ?: name;
			if (!strcmp(name, core))
				add(&list, module);
		}
	}
	if (file)
		fclose(file);
	free(line);
	return list;
}

bool module_is_loaded(const char *name)
{
	return file_exists("/sys/module/%s/initstate", name);
}

static void add_after_holders(const char *name, void *list)
{
	if (modules_have(list, name) || !module_is_loaded(name))
		return;
	visit_names(add_after_holders, list, "/sys/module/%s/holders", name);
	add(list, name);
}

struct modules loaded_over(const char *core)
{
	struct modules list = {};

	add_after_holders(core, &list);
	return list;
}

static void count_name(const char *name, void *count)
{
	++*(long *)count;
}

/* Whether anything but another module holds it. */
bool module_is_busy(const char *name)
{
	long holders = 0;

	visit_names(count_name, &holders, "/sys/module/%s/holders", name);
	return read_number("/sys/module/%s/refcnt", name) > holders;
}

static bool run(const char *const *args)
{
	int status;
	pid_t pid;

	fflush(stdout);
	return !posix_spawn(&pid, args[0], NULL, NULL, (char **)args, environ) &&
	       waitpid(pid, &status, 0) == pid && !status;
}

bool modprobe(const char *option, const char *name)
{
	return run((const char *[]){ MODPROBE, option, name, NULL });
}

bool unload_all(const struct modules *list)
{
	for (size_t i = 0; i < list->count; i++) {
		if (module_is_loaded(list->names[i]) &&
		    !run((const char *[]){ RMMOD, list->names[i], NULL }))
			return false;
	}
	return true;
}

void load_all(const struct modules *list)
{
	for (size_t i = list->count; i--;)
		modprobe("--", list->names[i]);
}
