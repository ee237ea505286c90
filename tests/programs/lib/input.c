// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "input.h"

#define HUGE_PAGE	(2 * MIB)
#define BINDINGS	"/sys/bus/auxiliary/drivers/%s.rdma"

u64 memory(size_t size)
{
	void *p = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	expect(p != MAP_FAILED);
	return (uintptr_t)p;
}

u64 pinned(void)
{
	return number_after(read_file("/proc/self/status"), "VmPin:");
}

int submit(int fd, u32 command, const void *in, size_t size)
{
	u64 out[16];

	return raw_command(fd, command, in, size, out, sizeof(out));
}

/* Each spoilt request fails and pins nothing, and then the good one works. */
void try_each(int fd, u32 command, const void *good, size_t size, const struct spoiler *rows,
	      size_t count)
{
	u64 before = pinned(), in[32];

	for (const struct spoiler *row = rows; row < rows + count; row++) {
		note("%s = %#llx", row->field.name, row->value);
		memcpy(in, good, size);
		set_field(in, &row->field, row->value);
		expect_eq(submit(fd, command, in, size), row->err);
		expect_eq(pinned(), before);
	}
	note("the good request");
	expect_ok(submit(fd, command, good, size));
}

/* With no context yet. */
int open_device_file(void)
{
	char path[100];

	snprintf(path, sizeof(path), "/dev/infiniband/%s", end_a.ctx->device->dev_name);
	return open(path, O_RDWR);
}

void *map(off_t page, size_t size, int protection, int flags)
{
	return mmap(NULL, size, protection, flags, end_a.ctx->cmd_fd, page * PAGE);
}

void check_doorbell_mapping(off_t page)
{
	void *doorbell = map(page, PAGE, PROT_WRITE, MAP_SHARED);
	pid_t child;

	expect(doorbell != MAP_FAILED);
	expect_errno(map(page, 2 * PAGE, PROT_WRITE, MAP_SHARED) == MAP_FAILED, EINVAL);
	expect_errno(map(page, PAGE, PROT_WRITE, MAP_PRIVATE) == MAP_FAILED, EINVAL);
	expect(map(page, PAGE, PROT_EXEC, MAP_SHARED) == MAP_FAILED);
	expect(mremap(doorbell, PAGE, 2 * PAGE, MREMAP_MAYMOVE) == MAP_FAILED);

	child = fork();
	if (!child)
		_exit(!msync(doorbell, PAGE, MS_ASYNC));
	expect_child_ok(child);
}

struct stalled {
	int (*create_cq)(u64 buffer);
	u64 buffer;
	int result;
};

static void *stall(void *data)
{
	struct stalled *stalled = data;

	stalled->result = stalled->create_cq(stalled->buffer);
	return NULL;
}

/* It waits neither for a mapped doorbell nor for a queue whose page never comes. */
void check_removal(const char *module, off_t doorbell_page, int (*create_cq)(u64 buffer))
{
	static const u8 zeros[PAGE];
	struct stalled stalled = { create_cq, memory(2 * PAGE) };
	struct uffdio_register missing = {
		{ stalled.buffer, 2 * PAGE }, UFFDIO_REGISTER_MODE_MISSING
	};
	u8 *doorbells = map(doorbell_page, PAGE, PROT_WRITE, MAP_SHARED);
	int faults = syscall(SYS_userfaultfd, 0);
	struct pair *p = new_pair();
	struct uffd_msg fault;
	pthread_t thread;
	char path[100];
	glob_t found;

	post(&p->a, IBV_WR_RDMA_WRITE, .len = 1);
	sent(&p->a, 0);
	expect_ok(ioctl(faults, UFFDIO_API, &(struct uffdio_api){ UFFD_API }));
	expect_ok(ioctl(faults, UFFDIO_REGISTER, &missing));
	expect_ok(pthread_create(&thread, NULL, stall, &stalled));
	expect_eq(read(faults, &fault, sizeof(fault)), sizeof(fault));

	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/device/*.rdma.*", end_a.name);
	expect_ok(glob(path, 0, NULL, &found));
	write_file(basename(found.gl_pathv[0]), BINDINGS "/unbind", module);
	close(faults);
	expect_ok(pthread_join(thread, NULL));
	expect_eq(stalled.result, EIO);

	/* The library rings through its own mapping. Ours shows that the store reached memory. */
	expect_same(doorbells, zeros, PAGE);
	post(&p->a, IBV_WR_RDMA_WRITE, .len = 1);
	expect(memcmp(doorbells, zeros, PAGE));
	write_file(basename(found.gl_pathv[0]), BINDINGS "/bind", module);
}

/* The iova decides how large a page can be: it must agree with the memory within one. */
void iovas(void)
{
	u8 *huge = must(aligned_alloc(HUGE_PAGE, 2 * HUGE_PAGE));
	struct pair *p = new_pair();

	memset(huge, 0, 2 * HUGE_PAGE);
	expect_ok(madvise(huge, 2 * HUGE_PAGE, 25 /* MADV_COLLAPSE */));
	for (int shift = 12; shift < 24; shift++) {
		u8 *start = huge + below(HUGE_PAGE / 2);
		size_t length = HUGE_PAGE + below(HUGE_PAGE / 2);
		size_t places[] = { 0, huge + HUGE_PAGE - start - 100, length - 200 };
		u64 iova = start - huge + BIT(shift);
		struct ibv_mr *mr = must(ibv_reg_mr_iova(end_b.pd, start, length, iova,
							 IBV_ACCESS_LOCAL_WRITE | ACCESS_REMOTE));

		note("iova %#llx, %zu bytes", iova, length);
		for_each_row(at, places) {
			if (*at + 200 > length)
				continue;
			fill_random(p->a.mem, 200);
			post(&p->a, IBV_WR_RDMA_WRITE, .len = 200, .rkey = mr->rkey,
			     .to = iova + *at - (uintptr_t)p->b.mem);
			sent(&p->a, 0);
			expect_same(start + *at, p->a.mem, 200);
		}
		expect_ok(ibv_dereg_mr(mr));
	}
}
