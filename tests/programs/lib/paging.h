/* SPDX-License-Identifier: GPL-2.0 */
/* On-demand regions, the memory behind them, and their counters. */
#ifndef TESTS_PAGING_H
#define TESTS_PAGING_H

#include <sys/mman.h>

#include "pair.h"

#define ON_DEMAND	(ACCESS_ALL | IBV_ACCESS_ON_DEMAND)

/* Readable and writable. With an @fd of -1 it is private, and otherwise shared. */
u8 *map_memory(void *at, size_t size, int fd);
int new_memfd(size_t size);

/* Makes @memory the side's, in an on-demand region. It has no guards, and is not poisoned. */
void follow(struct side *s, u8 *memory, size_t size);

/* Unmaps shared memory's pages and keeps its contents, so that the next access faults. */
void cool(u8 *memory, size_t size);

/* One of "rdma statistic show mr", summed over the device's regions. */
u64 region_counter(const struct end *end, const char *name);

/*
 * A side in a child process, whose on-demand region is what @map returns there. The child has
 * connected it to @near, and waits to be killed. Here, @far only has its numbers.
 */
pid_t start_far_side(struct side *far, struct side *near, u8 *(*map)(void), size_t size);

#endif
