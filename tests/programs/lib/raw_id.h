/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Commands written to an rdma_cm channel without librdmacm, whose header cannot be
 * included beside the kernel's. They return 0 or an errno.
 */
#ifndef TESTS_RAW_ID_H
#define TESTS_RAW_ID_H

#include "check.h"

int raw_create_id(int channel);
int raw_destroy_id(int channel, u32 id);
int raw_disconnect_id(int channel, u32 id);
int raw_migrate_id(int channel, u32 id, int from);

#endif
