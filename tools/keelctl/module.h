/* SPDX-License-Identifier: GPL-2.0 */
/* Kernel modules: those that are installed, and those that are loaded. */
#ifndef KEELCTL_MODULE_H
#define KEELCTL_MODULE_H

#include <stdbool.h>
#include <stddef.h>

#define INTREE_CORE	"ib_core"
#define KEEL_CORE	"keel_core"
#define KEEL_FACADE	"keel_facade"

#define MODPROBE	"/sbin/modprobe"
#define KERNELS		"/lib/modules"

struct modules {
	char **names;
	size_t count;
};

bool modules_have(const struct modules *list, const char *name);
void modules_add(struct modules *list, const char *name);	/* unless it has it */

/* Turns dashes into underscores, in place: modprobe takes them to be the same. */
char *canonical_name(char *name);

/* @core and all that need it. Those that are loaded come in an order to unload them in. */
struct modules installed_over(const char *core);
struct modules installed_anywhere_over(const char *core);	/* for any kernel */
struct modules loaded_over(const char *core);

/* Its file for that kernel, which is the caller's to free; or NULL. */
char *module_path(const char *release, const char *name);

bool module_is_loaded(const char *name);
bool module_is_busy(const char *name);

/* Returns whether it worked. What it prints goes to standard error, away from the records. */
bool run_program(const char *const *args);

/* These return whether they worked. modprobe has then said why not. */
bool modprobe(const char *option, const char *name);
bool modprobe_with(const char *option, const char *name, const char *parameter /* or NULL */);
bool unload_all(const struct modules *list);
void load_all(const struct modules *list);

#endif
