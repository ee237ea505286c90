/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ADDR_PATH_H
#define _KEEL_ADDR_PATH_H

#include <keel/addr.h>

int keel_path_resolve(struct keel_port *port, const struct net *net,
		      const struct keel_destination *dest, struct keel_path *path);
void keel_path_release(struct keel_path *path);

#endif
