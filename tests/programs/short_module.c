// SPDX-License-Identifier: GPL-2.0
/* Usage: short_module NAME. Load it, with each of the allocations failing. See lib/sweep.h. */
#include <fcntl.h>
#include <sys/syscall.h>

#include "lib/sweep.h"

static void describe_traces(FILE *to)
{
	static const char *const paths[] = {
		"/sys/class/infiniband", "/sys/class/infiniband_verbs", "/sys/class/misc/rdma_cm",
		"/sys/module/keel_core", "/sys/module/keel_roce", "/sys/module/keel_iwarp",
	};

	for_each_row(path, paths)
		if (!access(*path, F_OK))
			fprintf(to, "%s ", *path);
	if (!access("/sys/module/keel_core", F_OK))
		fprintf(to, "references %s", read_file("/sys/module/keel_core/refcnt"));
	fputs(read_file("/proc/devices"), to);
}

int main(int argc, char **argv)
{
	char path[64];
	int fd;

	expect_eq(argc, 2);
	snprintf(path, sizeof(path), "/run/keel/modules/%s.ko", argv[1]);
	fd = open(path, O_RDONLY);
	describe_counts = describe_traces;
	while (sweeping()) {
		attempt(!syscall(SYS_finit_module, fd, "", 0));
		wait_until(!syscall(SYS_delete_module, argv[1], O_NONBLOCK));
	}
	return 0;
}
