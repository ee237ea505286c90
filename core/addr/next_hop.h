/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ADDR_NEXT_HOP_H
#define _KEEL_ADDR_NEXT_HOP_H

#include <net/neighbour.h>
#include <keel/next_hop.h>

void keel_next_hops_invalidate(const struct neighbour *neigh);
void keel_path_refresh(struct keel_path *path);

#endif
