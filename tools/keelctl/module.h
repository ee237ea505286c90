/* SPDX-License-Identifier: GPL-2.0 */
/* Kernel modules: those that are installed, and those that are loaded. */
#ifndef KEELCTL_MODULE_H
#define KEELCTL_MODULE_H

#include <stdbool.h>
#include <stddef.h>

#define INTREE_CORE	"ib_core"
#define KEEL_CORE	"keel_core"

/* It hides the file of this name that is installed with Keel, which only holds the cards back. */
#define SWITCH_FILE	"/etc/modprobe.d/keel.conf"

struct modules {
	char **names;
	size_t count;
};

bool modules_have(const struct modules *list, const char *name);

/* @core and all that need it. Those that are loaded come in an order to unload them in. */
struct modules installed_over(const char *core);
struct modules loaded_over(const char *core);

bool module_is_loaded(const char *name);
bool module_is_busy(const char *name);

/* These return whether they worked. modprobe has then said why not. */
bool modprobe(const char *option, const char *name);
bool unload_all(const struct modules *list);
void load_all(const struct modules *list);

#endif
