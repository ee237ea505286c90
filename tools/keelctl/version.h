/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KEELCTL_VERSION_H
#define KEELCTL_VERSION_H

extern const char keelctl_version[];

/* Of a module that is loaded; "unknown" if it does not say. The caller frees it. */
char *module_version(const char *name);

#endif
