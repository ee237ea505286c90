// SPDX-License-Identifier: GPL-2.0
/*
 * Samples where each CPU is, a thousand times a second, until its input ends. Then it prints the
 * addresses, for tools/bench/profile. perf would do, but needs minutes to start under emulation.
 */
#include <err.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PERIOD_NS	1000000
#define RING_PAGES	1024	/* for four minutes */

struct sample {
	struct perf_event_header header;
	__u64 address;
};

static struct perf_event_mmap_page *start_sampling(int cpu)
{
	struct perf_event_attr attr = {
		.type		= PERF_TYPE_SOFTWARE,
		.size		= sizeof(attr),
		.config		= PERF_COUNT_SW_CPU_CLOCK,
		.sample_period	= PERIOD_NS,
		.sample_type	= PERF_SAMPLE_IP,
	};
	int fd = syscall(SYS_perf_event_open, &attr, -1, cpu, -1, 0);
	void *ring;

	if (fd < 0)
		err(1, "cannot sample CPU %d", cpu);
	/* A ring that we can write to is never overwritten: the kernel stops when it is full. */
	ring = mmap(NULL, (1 + RING_PAGES) * getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd,
		    0);
	if (ring == MAP_FAILED)
		err(1, "cannot map the samples of CPU %d", cpu);
	return ring;
}

static void print_samples(const struct perf_event_mmap_page *ring, __u64 size)
{
	const void *start = (const void *)ring + ring->data_offset;
	const struct sample *sample;

	for (__u64 at = 0; at < size; at += sample->header.size) {
		sample = start + at;
		if (sample->header.type == PERF_RECORD_SAMPLE)
			printf("%016llx\n", sample->address);
	}
}

int main(void)
{
	int cpus = sysconf(_SC_NPROCESSORS_ONLN);
	struct perf_event_mmap_page *rings[cpus];
	__u64 sizes[cpus];

	for (int cpu = 0; cpu < cpus; cpu++)
		rings[cpu] = start_sampling(cpu);
	while (getchar() != EOF)
		;
	for (int cpu = 0; cpu < cpus; cpu++)
		sizes[cpu] = __atomic_load_n(&rings[cpu]->data_head, __ATOMIC_ACQUIRE);
	for (int cpu = 0; cpu < cpus; cpu++)
		print_samples(rings[cpu], sizes[cpu]);
	return 0;
}
