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

#define RMMOD		"/sbin/rmmod"

bool modules_have(const struct modules *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++) {
		if (!strcmp(list->names[i], name))
			return true;
	}
	return false;
}

void modules_add(struct modules *list, const char *name)
{
	if (modules_have(list, name))
		return;
	list->names = checked(reallocarray(list->names, list->count + 1, sizeof(*list->names)));
	list->names[list->count++] = checked(strdup(name));
}

char *canonical_name(char *name)
{
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

/* Turns a path such as "kernel/nvme-rdma.ko.xz" into the module's name, in place. */
static char *name_in(char *path)
{
	char *name = basename(path);

	name[strcspn(name, ".")] = 0;
	return canonical_name(name);
}

struct search {
	const char *core;
	struct modules found;
	char *path;	/* of @core itself */
};

/* A line of modules.dep is a module and then all that it needs, however indirectly. */
static void search_kernel(const char *release, void *arg)
{
	char *line = sentence(KERNELS "/%s/modules.dep", release);
	FILE *file = fopen(line, "re");
	struct search *search = arg;
	size_t size = strlen(line);

	while (file && getline(&line, &size, file) > 0) {
		char *module = NULL, *file_name = checked(strndup(line, strcspn(line, ":")));

		for (char *path = strtok(line, "\n: "); path; path = strtok(NULL, "\n: ")) {
			char *name = name_in(path);

			module = module ?: name;
			if (!strcmp(name, search->core))
				modules_add(&search->found, module);
		}
		if (module && !search->path && !strcmp(module, search->core))
			search->path = sentence(KERNELS "/%s/%s", release, file_name);
		free(file_name);
	}
	if (file)
		fclose(file);
	free(line);
}

struct modules installed_over(const char *core)
{
	struct search search = { .core = core };
	struct utsname system;

	uname(&system);
	search_kernel(system.release, &search);
	free(search.path);
	return search.found;
}

struct modules installed_anywhere_over(const char *core)
{
	struct search search = { .core = core };

	visit_names(search_kernel, &search, KERNELS);
	free(search.path);
	return search.found;
}

char *module_path(const char *release, const char *name)
{
	struct search search = { .core = name };

	search_kernel(release, &search);
	return search.path;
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
	modules_add(list, name);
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

bool run_program(const char *const *args)
{
	posix_spawn_file_actions_t actions;
	int status, err;
	pid_t pid;

	fflush(stdout);
	if (posix_spawn_file_actions_init(&actions) ||
	    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO))
		checked(NULL);
	err = posix_spawn(&pid, args[0], &actions, NULL, (char **)args, environ);
	posix_spawn_file_actions_destroy(&actions);
	return !err && waitpid(pid, &status, 0) == pid && !status;
}

bool modprobe(const char *option, const char *name)
{
	return run_program((const char *[]){ MODPROBE, option, name, NULL });
}

bool modprobe_with(const char *option, const char *name, const char *parameter)
{
	return run_program((const char *[]){ MODPROBE, option, name, parameter, NULL });
}

bool unload_all(const struct modules *list)
{
	for (size_t i = 0; i < list->count; i++) {
		if (module_is_loaded(list->names[i]) &&
		    !run_program((const char *[]){ RMMOD, list->names[i], NULL }))
			return false;
	}
	return true;
}

void load_all(const struct modules *list)
{
	for (size_t i = list->count; i--;)
		modprobe("--", list->names[i]);
}
