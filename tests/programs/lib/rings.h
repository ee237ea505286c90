/* SPDX-License-Identifier: GPL-2.0 */
/* The libraries keep the rings' addresses to themselves, but they map nothing else of a device. */
#ifndef TESTS_RINGS_H
#define TESTS_RINGS_H

#include <sys/uio.h>

#include "check.h"

struct rings {
	size_t count;
	struct iovec at[32];
};

struct rings find_rings(void);

#endif
