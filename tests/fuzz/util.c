// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/mman.h>

#include "bystander.h"
#include "lib/cm.h"
#include "util.h"

#define LONELY_ADDRESS	((void *)0x240000000000)
#define SETTLE_TRIES	100

void *lonely_memory(size_t size)
{
	void *memory = mmap(LONELY_ADDRESS, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	expect(memory == LONELY_ADDRESS);
	return memory;
}

bool judge(int err)
{
	/* The libraries take EIO for a device that has gone. */
	if (!strerrorname_np(err) || err == EIO || err == ERESTART)
		fail("the errno is %d", err);
	if (!err)
		got_through();
	return !err;
}

static bool others_run(void)
{
	static int fd;
	char text[80] = {};

	fd = fd ?: open("/proc/loadavg", O_RDONLY);
	expect(pread(fd, text, sizeof(text) - 1, 0) > 0);
	return !strstr(text, " 1/");
}

void settle(void)
{
	for (int i = 0; i < SETTLE_TRIES && others_run(); i++)
		usleep(200);
}

void linger(void)
{
	usleep(20000);
}

void drain_cq(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	while (ibv_poll_cq(cq, 1, &wc) > 0)
		if (wc.status == IBV_WC_SUCCESS)
			got_through();
}

/* Returns how many SGEs it has cut @length into. */
static int some_list(const struct side *s, u32 length, struct ibv_sge list[2])
{
	int count = length ? 1 + pick(2) : 0;

	for (int i = 0; i < count; i++)
		list[i] = some_range(memory_of(s), (length + i) / count);
	return count;
}

void post_some_receive(struct side *s, u64 id)
{
	struct ibv_sge list[2];
	int count = some_list(s, one_of(4 * KIB, 4 * KIB, 4 * KIB, 300, 8, 0), list);

	post_receive(s, (struct request){ .id = id, .sge = list, .sges = count });
}

void post_some_request(struct side *s, u64 id)
{
	enum ibv_wr_opcode op = one_of(IBV_WR_SEND, IBV_WR_RDMA_READ, IBV_WR_RDMA_WRITE,
				       IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WR_ATOMIC_CMP_AND_SWP,
				       IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE_WITH_IMM,
				       IBV_WR_SEND_WITH_INV, IBV_WR_LOCAL_INV);
	bool atomic = op == IBV_WR_ATOMIC_FETCH_AND_ADD || op == IBV_WR_ATOMIC_CMP_AND_SWP;
	u32 length = atomic ? 8 : one_of(16, 600, 0, 256, 3001);
	struct ibv_sge list[2], remote;
	struct request r = { op, id, .sge = list, .unsignalled = sometimes() };

	r.flags = one_of(0, 0, 0, IBV_SEND_SOLICITED, IBV_SEND_FENCE, IBV_SEND_INLINE);
	if (r.flags == IBV_SEND_INLINE) {
		/* The library reads these itself. */
		r.sge = NULL;
		r.len = length;
	} else {
		r.sges = some_list(s, length, list);
	}
	remote = some_range(memory_of(s->peer), length);
	r.to = remote.addr - (uintptr_t)s->peer->mem;
	r.rkey = remote.lkey;
	post_request(s, r);
}

struct sockaddr_storage some_address(const char *usual, u16 port)
{
	static const char *const others[] = {
		"192.0.2.2", "2001:db8::2", "0.0.0.0", "::", "127.0.0.1", "::1", "192.0.2.1",
		"2001:db8::1", "192.0.2.9", "192.0.2.255", "198.51.100.1", "::ffff:192.0.2.2",
		"239.1.2.3", "ff0e::1", "fe80::1",
	};
	const char *other = *pick_row(others);
	struct sockaddr *made = address(sometimes() ? other : usual, number(port));
	struct sockaddr_storage storage = *(struct sockaddr_storage *)made;

	free(made);
	if (storage.ss_family == AF_INET6)
		((struct sockaddr_in6 *)&storage)->sin6_scope_id = one_of(0, end_b.ifindex, 1, 99);
	return storage;
}
