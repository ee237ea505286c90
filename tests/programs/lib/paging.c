// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <sys/prctl.h>

#include "nldev.h"
#include "paging.h"

u8 *map_memory(void *at, size_t size, int fd)
{
	int flags = (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED) |
		    (at ? MAP_FIXED : 0);
	u8 *memory = mmap(at, size, PROT_READ | PROT_WRITE, flags, fd, 0);

	expect(memory != MAP_FAILED);
	return memory;
}

int new_memfd(size_t size)
{
	int fd = memfd_create("paging", 0);

	expect_ok(ftruncate(fd, size));
	return fd;
}

void follow(struct side *s, u8 *memory, size_t size)
{
	expect_ok(ibv_dereg_mr(s->mr));
	s->mr = must(ibv_reg_mr(s->end->pd, memory, size, ON_DEMAND));
	s->mem = memory;
	s->setup.size = size;
}

void cool(u8 *memory, size_t size)
{
	expect_ok(madvise(memory, size, MADV_DONTNEED));
}

struct sum {
	const char *name;
	u64 value;
};

static void add_value(const struct nlattr *region, void *arg)
{
	const struct nlattr *table = nl_find(region, ATTR(STAT_HWCOUNTERS)), *entry;
	struct sum *sum = arg;

	if (!table)
		return;
	mnl_attr_for_each_nested(entry, table) {
		const struct nlattr *name = nl_find(entry, ATTR(STAT_HWCOUNTER_ENTRY_NAME));
		const struct nlattr *value = nl_find(entry, ATTR(STAT_HWCOUNTER_ENTRY_VALUE));

		if (!strcmp(mnl_attr_get_str(name), sum->name)) {
			sum->value += mnl_attr_get_u64(value);
			return;
		}
	}
	fail("a region has no counter %s", sum->name);
}

u64 region_counter(const struct end *end, const char *name)
{
	struct nlmsghdr *request = nl_request(NL(STAT_GET), NLM_F_DUMP, end);
	struct sum sum = { name };

	mnl_attr_put_u32(request, ATTR(STAT_RES), ATTR(RES_MR));
	expect_ok(nl_talk(request, add_value, &sum));
	return sum.value;
}

pid_t start_far_side(struct side *far, struct side *near, u8 *(*map)(void), size_t size)
{
	struct {
		struct ibv_qp qp;
		struct ibv_mr mr;
		bool ready;
	} *told = (void *)map_memory(NULL, PAGE, new_memfd(PAGE));
	pid_t pid = fork();

	if (!pid) {
		expect_ok(prctl(PR_SET_PDEATHSIG, SIGKILL));
		open_end(&end_b);
		create_side(far, &end_b, near, near->setup);
		follow(far, map(), size);
		bring_up(far, IBV_QPS_RTS);
		told->qp = *far->qp;
		told->mr = *far->mr;
		__atomic_store_n(&told->ready, true, __ATOMIC_RELEASE);
		for (;;)
			pause();
	}
	wait_until(__atomic_load_n(&told->ready, __ATOMIC_ACQUIRE));
	*far = (struct side){ &end_b, .qp = &told->qp, .mr = &told->mr, .mem = told->mr.addr };
	bring_up(near, IBV_QPS_RTS);
	return pid;
}
