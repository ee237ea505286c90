// SPDX-License-Identifier: GPL-2.0
#include <stdint.h>

#include "rings.h"

struct rings find_rings(void)
{
	char *maps = strdup(read_file("/proc/self/maps")), *line, *rest = maps;
	struct rings rings = {};

	while ((line = strsep(&rest, "\n"))) {
		struct iovec *ring = &rings.at[rings.count];

		if (!strstr(line, "/dev/infiniband/uverbs"))
			continue;
		expect(++rings.count < ARRAY_SIZE(rings.at));
		ring->iov_base = (void *)strtoul(line, &line, 16);
		ring->iov_len = strtoul(line + 1, NULL, 16) - (uintptr_t)ring->iov_base;
	}
	free(maps);
	return rings;
}
