/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What no input may harm: a connection within end b's device, in a context of its
 * own, and a region in end b's PD that allows no writing.
 */
#ifndef FUZZ_BYSTANDER_H
#define FUZZ_BYSTANDER_H

#include "lib/pair.h"

void add_bystander(void);
void check_bystander_untouched(void);
void check_bystander_works(void);

/* Mostly a range within @own, often at its end; else one of the bystander's, with its key. */
struct ibv_sge some_range(struct ibv_sge own, u32 length);
struct ibv_sge memory_of(const struct side *s);

#endif
