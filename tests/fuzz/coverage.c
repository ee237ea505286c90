// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/mman.h>

#include "../coverage/map.h"
#include "coverage.h"

static struct coverage_map *map;

/* For each slot, a bit for each power of four that its count has had. */
static u8 seen[COVERAGE_SLOTS];

void start_coverage(void)
{
	int fd = open("/sys/kernel/debug/" COVERAGE_FILE, O_RDWR);

	/* Another kernel can still be tried with the seeds and their mutations. */
	if (fd < 0 && errno == ENOENT && !getenv("GUIDED"))
		return;
	map = mmap(NULL, sizeof(*map), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	expect(map != MAP_FAILED);
	close(fd);
}

static bool take_group(size_t group)
{
	bool grew = false;

	if (!map->marks[group] || !__atomic_exchange_n(&map->marks[group], 0, __ATOMIC_ACQUIRE))
		return false;
	for (size_t slot = group * COVERAGE_GROUP; slot < (group + 1) * COVERAGE_GROUP; slot++) {
		u8 count = map->counts[slot], bit;

		if (!count)
			continue;
		map->counts[slot] = 0;
		bit = BIT((31 - __builtin_clz(count)) / 2);
		grew |= !(seen[slot] & bit);
		seen[slot] |= bit;
	}
	return grew;
}

bool coverage_grew(void)
{
	bool grew = false;

	/* Few groups are marked, so look at eight at once. */
	for (size_t first = 0; map && first < ARRAY_SIZE(map->marks); first += sizeof(u64))
		if (*(u64 *)&map->marks[first])
			for (size_t group = first; group < first + sizeof(u64); group++)
				grew |= take_group(group);
	return grew;
}

u32 write_blocks(FILE *file)
{
	struct {
		const char *name;
		u64 start;
	} modules[] = { { "keel_core" }, { "keel_soft" }, { "keel_roce" }, { "keel_iwarp" } };
	u32 count = 0;

	for_each_row(m, modules)
		m->start = strtoull(read_file("/sys/module/%s/sections/.text", m->name), NULL, 16);

	for (u64 slot = 0; slot < COVERAGE_SLOTS; slot++) {
		const char *name = NULL;
		u64 least = -1;

		if (!seen[slot])
			continue;
		/* It belongs to the module that starts nearest before it. */
		for_each_row(m, modules) {
			u64 distance = COVERAGE_SLOT(slot * COVERAGE_GRAIN - m->start);

			if (distance < least) {
				least = distance;
				name = m->name;
			}
		}
		fprintf(file, "%s %llu\n", name, least * COVERAGE_GRAIN);
		count++;
	}
	return count;
}
