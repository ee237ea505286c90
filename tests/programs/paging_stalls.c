// SPDX-License-Identifier: GPL-2.0
/* Faults that last, or never end. userfaultfd and FUSE make them. */
#include <fcntl.h>
#include <linux/fuse.h>
#include <linux/userfaultfd.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "lib/nldev.h"
#include "lib/paging.h"
#include "lib/rank.h"
#include "lib/user.h"

#define SIZE	(16 * KIB)
#define WRITE	IBV_WR_RDMA_WRITE
#define READ	IBV_WR_RDMA_READ

/* A QP with this timeout gives up on a silent peer in little more than half a second. */
#define SHORT_TIMEOUT	14
#define OUTLAST_US	1500000

static int handler;

static u8 *map_stalling(void)
{
	u8 *memory = map_memory(NULL, SIZE, -1);
	struct uffdio_register range = {
		{ (uintptr_t)memory, SIZE }, UFFDIO_REGISTER_MODE_MISSING
	};

	handler = syscall(SYS_userfaultfd, O_NONBLOCK);
	expect_ok(ioctl(handler, UFFDIO_API, &(struct uffdio_api){ UFFD_API }));
	expect_ok(ioctl(handler, UFFDIO_REGISTER, &range));
	return memory;
}

static void wait_for_fault(void)
{
	struct uffd_msg message;

	wait_until(read(handler, &message, sizeof(message)) > 0);
}

static void supply(u8 *memory, const u8 *contents)
{
	struct uffdio_copy copy = { (uintptr_t)memory, (uintptr_t)contents, SIZE };

	expect_ok(ioctl(handler, UFFDIO_COPY, &copy));
}

static bool a_fault_runs(void)
{
	return prints_something("cat /proc/[0-9]*/stack 2>/dev/null | sed -n /keel_fault_work/p");
}

/* The pair's two QPs wait, longer than their retries would last, and no other does. */
static void outlast(enum ibv_wr_opcode op, bool remote)
{
	struct pair *p = new_pair(.timeout = SHORT_TIMEOUT), *other = new_pair();
	struct side *s = remote ? &p->b : &p->a;
	u8 *contents = map_memory(NULL, SIZE, -1);

	note("opcode %d, remote %d", op, remote);
	fill_random(s->peer->mem, SIZE);
	fill_random(contents, SIZE);
	follow(s, map_stalling(), SIZE);
	if (op == IBV_WR_SEND)
		post_recv(&p->b, .len = SIZE);
	post(&p->a, op, .len = SIZE);
	wait_for_fault();
	expect_works(other);
	usleep(OUTLAST_US);
	expect_empty(p->a.send_cq);

	supply(s->mem, contents);
	sent(&p->a, 0);
	expect_same(p->a.mem, p->b.mem, SIZE);
	expect_eq(!memcmp(s->mem, contents, SIZE), remote == (op == READ));
}

static void slow_target(void)
{
	outlast(IBV_WR_SEND, true);
	outlast(WRITE, true);
	outlast(READ, true);
}

/* Silence serves this peer better than RNR NAKs, of which it allows only one. */
static void impatient_peer(void)
{
	struct pair *p = new_pair(.rnr_retries = 1);

	fill_random(p->a.mem, SIZE);
	follow(&p->b, map_stalling(), SIZE);
	post(&p->a, WRITE, .len = SIZE);
	wait_for_fault();
	usleep(OUTLAST_US);
	supply(p->b.mem, map_memory(NULL, SIZE, -1));
	sent(&p->a, 0);
	expect_same(p->b.mem, p->a.mem, SIZE);
}

static void slow_source(void)
{
	outlast(WRITE, false);
	outlast(READ, false);
}

/* A sender of datagrams has other peers, and does not wait for this one. */
static void slow_datagrams(void)
{
	struct pair *p = new_pair(.type = IBV_QPT_UD);

	follow(&p->b, map_stalling(), SIZE);
	fill_random(p->a.mem, SIZE);
	for (int i = 0; i < 8; i++) {
		post_recv(&p->b, .id = i, .at = i * 2 * KIB, .len = 2 * KIB);
		post(&p->a, IBV_WR_SEND, .at = i * KIB, .len = KIB);
		sent(&p->a, 0);
	}
	wait_for_fault();
	supply(p->b.mem, map_memory(NULL, SIZE, -1));
	for (int i = 0; i < 8; i++) {
		received(&p->b, i);
		expect_same(p->b.mem + i * 2 * KIB + GRH, p->a.mem + i * KIB, KIB);
	}
}

static void slow_rank(void)
{
	u8 *memory = map_stalling();
	struct keel_mr *mr;
	struct rank *a, *b;

	new_ranks(7, NULL, &a, &b);
	mr = register_for(b->key, memory, SIZE, ON_DEMAND & ~IBV_ACCESS_MW_BIND);
	fill_random(a->memory, SIZE);
	ru_post(a, RDMA_WRITE, .len = SIZE, .rkey = mr->rkey);
	wait_for_fault();
	usleep(OUTLAST_US);
	expect_empty(a->send_cq);
	supply(memory, map_memory(NULL, SIZE, -1));
	sent(a, 0);
	expect_same(memory, a->memory, SIZE);
}

static struct pair *stalled_pair(void)
{
	struct pair *p = new_pair(.timeout = SHORT_TIMEOUT);

	follow(&p->b, map_stalling(), SIZE);
	post(&p->a, WRITE, .len = SIZE);
	wait_for_fault();
	limit_time(PATIENCE);
	return p;
}

static void deregistration(void)
{
	struct pair *p = stalled_pair();

	expect(a_fault_runs());
	expect_ok(ibv_dereg_mr(p->b.mr));
	expect_send(&p->a, 0, IBV_WC_REM_ACCESS_ERR);
	wait_until(!a_fault_runs());
}

static void destruction(void)
{
	struct pair *p = stalled_pair();

	expect_ok(ibv_destroy_qp(p->b.qp));
	expect_send(&p->a, 0, IBV_WC_RETRY_EXC_ERR);
	wait_until(!a_fault_runs());
}

static void unmapping(void)
{
	struct pair *p = stalled_pair();

	expect_ok(munmap(p->b.mem, SIZE));
	expect_ok(close(handler));
	expect_send(&p->a, 0, IBV_WC_REM_ACCESS_ERR);
}

/* The fault holds the address space, which holds the device's file, which holds the QP. */
static void death(void)
{
	u64 before = resource_count(&end_b, "ctx");
	struct side near, far;
	pid_t pid;

	create_side(&near, &end_a, &far, (struct setup){ .timeout = SHORT_TIMEOUT });
	pid = start_far_side(&far, &near, map_stalling, SIZE);
	post(&near, WRITE, .len = SIZE);
	wait_until(a_fault_runs());
	kill_child(pid);
	expect(next_wc(near.send_cq).status);
	wait_until(resource_count(&end_b, "ctx") == before);
	wait_until(!a_fault_runs());
}

static void reply(int fd, const struct fuse_in_header *request, int err, void *body, size_t size)
{
	struct fuse_out_header header = { sizeof(header) + size, -err, request->unique };

	expect(writev(fd, (struct iovec[]){ { &header, sizeof(header) }, { body, size } }, 2) > 0);
}

/* The file system is one file, and never answers a read of it. */
static void serve_file(int fd)
{
	struct fuse_init_out init = { FUSE_KERNEL_VERSION, FUSE_KERNEL_MINOR_VERSION, SIZE };
	struct fuse_attr_out attr = {
		3600, .attr = { 1, SIZE, .mode = S_IFREG | 0666, .nlink = 1 }
	};
	struct fuse_open_out opened = {};
	struct fuse_in_header *request = malloc(MIB);

	expect_ok(prctl(PR_SET_PDEATHSIG, SIGKILL));
	while (read(fd, request, MIB) > 0) {
		if (request->opcode == FUSE_INIT)
			reply(fd, request, 0, &init, sizeof(init));
		else if (request->opcode == FUSE_GETATTR)
			reply(fd, request, 0, &attr, sizeof(attr));
		else if (request->opcode == FUSE_OPEN)
			reply(fd, request, 0, &opened, sizeof(opened));
		else if (request->opcode != FUSE_READ && request->opcode != FUSE_INTERRUPT)
			reply(fd, request, ENOSYS, NULL, 0);
	}
	_exit(1);
}

static void silent_file_server(void)
{
	int fd = open("/dev/fuse", O_RDWR);
	struct pair *p, *other;
	char options[64];
	pid_t server;

	expect_ok(unshare(CLONE_NEWNS));
	expect_ok(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	close(creat("/tmp/silent", 0666));
	snprintf(options, sizeof(options), "fd=%d,rootmode=100000,user_id=0,group_id=0", fd);
	expect_ok(mount("silent", "/tmp/silent", "fuse", 0, options));
	server = fork();
	if (!server)
		serve_file(fd);
	close(fd);

	/* Until then the kernel takes the file to be empty. */
	expect_ok(stat("/tmp/silent", &(struct stat){}));
	p = new_pair();
	other = new_pair();
	follow(&p->b, map_memory(NULL, SIZE, open("/tmp/silent", O_RDWR)), SIZE);
	follow(&other->b, map_memory(NULL, SIZE, -1), SIZE);
	post(&p->a, READ, .len = SIZE);
	wait_until(a_fault_runs());
	limit_time(PATIENCE);
	expect_works(other);
	expect_ok(ibv_dereg_mr(p->b.mr));
	expect_send(&p->a, 0, IBV_WC_REM_ACCESS_ERR);
	expect_ok(munmap(p->b.mem, SIZE));
	kill_child(server);
	wait_until(!a_fault_runs());
}

static void fault_as_another(void)
{
	struct pair *p;

	end_b = end_a;
	open_ends();
	p = new_pair();
	follow(&p->b, map_memory(NULL, SIZE, -1), SIZE);
	expect_works(p);
}

/* One user ties up all the threads that it can have. */
static void many_stalls(void)
{
	u8 *memory = map_stalling();
	struct ibv_mr *mr = must(ibv_reg_mr(end_a.pd, memory, SIZE, ON_DEMAND));

	for (int i = 0; i < 260; i++) {
		struct pair *p = new_pair(.depth = 1, .size = PAGE);

		post(&p->a, WRITE, .at = memory - p->a.mem, .len = 8, .lkey = mr->lkey);
	}
	wait_until(number_after(read_file("/proc/self/fdinfo/%d", handler), "total:") == 256);
	as_user(BOB, fault_as_another);
	expect_ok(ibv_dereg_mr(mr));
	wait_until(!a_fault_runs());
}

/* It comes last, since it leaves no device. */
static void removal(void)
{
	char command[64];

	stalled_pair();
	enter_netns(&end_b);
	snprintf(command, sizeof(command), "rdma link delete %s", end_b.name);
	expect_ok(system(command));
	wait_until(!a_fault_runs());
}

static const struct test_case cases[] = {
	CASE(slow_target),
	CASE(impatient_peer),
	CASE(slow_source),
	CASE(slow_datagrams),
	CASE(slow_rank),
	CASE(deregistration),
	CASE(destruction),
	CASE(unmapping),
	CASE(death),
	CASE(silent_file_server),
	CASE(many_stalls),
	CASE(removal),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
