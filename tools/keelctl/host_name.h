/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KEELCTL_HOST_NAME_H
#define KEELCTL_HOST_NAME_H

#include "peers.h"
#include "source.h"

/* Gives each peer that has a name its address. @device may be NULL. */
void resolve_names(struct peers *peers, const struct gids *gids, const char *device);

#endif
