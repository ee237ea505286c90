// SPDX-License-Identifier: GPL-2.0
/* What a process may take, and that all of it comes back however the process or device ends. */
#include <net/if.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "lib/nldev.h"
#include "lib/pair.h"

#define TRACING	"/sys/kernel/tracing"
#define CGROUP	"/sys/fs/cgroup/limits"

static void trace_refusals(void)
{
	if (!on_keel())
		return;
	/* Recording task names patches the running scheduler, which can crash an emulated CPU. */
	write_file("0", TRACING "/options/record-cmd");
	write_file("", TRACING "/trace");
	write_file("1", TRACING "/events/keel/keel_refusal/enable");
}

/* One line of the trace names this process and @err, and has @words in its reason. */
static void expect_traced(int err, const char *words)
{
	char *trace, *line, start[64];

	if (!on_keel())
		return;
	write_file("0", TRACING "/events/keel/keel_refusal/enable");
	snprintf(start, sizeof(start), "owner=%d errno=%d ", getpid(), err);
	trace = strdup(read_file(TRACING "/trace"));
	while ((line = strsep(&trace, "\n")))
		if (strstr(line, start) && strstr(line, words))
			return;
	fail("no refusal says '%s':\n%s", words, read_file(TRACING "/trace"));
}

static u64 pinned_kib(void)
{
	return number_after(read_file("/proc/self/status"), "VmPin:");
}

static void locked_memory(void)
{
	u8 *mem = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_mr *first, *second;
	struct ibv_pd *pd;

	expect_ok(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 64 * KIB, 64 * KIB }));
	trace_refusals();
	drop_privilege();
	pd = must(ibv_alloc_pd(must(open_context(&end_a))));

	/* Two bytes that straddle a boundary cost two pages, and so does a second pin of them. */
	first = must(ibv_reg_mr(pd, mem + PAGE - 1, 2, ACCESS_ALL));
	expect_eq(pinned_kib(), 8);
	expect_errno(!ibv_reg_mr(pd, mem, MIB, ACCESS_ALL), ENOMEM);
	expect_errno(!ibv_reg_mr(pd, mem, 56 * KIB + 1, ACCESS_ALL), ENOMEM);
	second = must(ibv_reg_mr(pd, mem, 56 * KIB, ACCESS_ALL));
	expect_eq(pinned_kib(), 64);
	expect_ok(ibv_dereg_mr(first));
	expect_ok(ibv_dereg_mr(second));
	expect_eq(pinned_kib(), 0);

	note("a registration that fails half way, and one that is left to close()");
	expect_ok(munmap(mem + 32 * KIB, PAGE));
	expect_errno(!ibv_reg_mr(pd, mem, 64 * KIB, ACCESS_ALL), EFAULT);
	must(ibv_reg_mr(pd, mem, 32 * KIB, ACCESS_ALL));
	expect_ok(ibv_close_device(pd->context));
	expect_eq(pinned_kib(), 0);

	note("CAP_IPC_LOCK lifts the limit");
	regain_privilege();
	must(ibv_reg_mr(must(ibv_alloc_pd(must(open_context(&end_a)))), mem + MIB / 2, MIB / 2, 0));
	expect_eq(pinned_kib(), 512);
	expect_traced(ENOMEM, "memlock limit is 64 KiB, 8 KiB in use, 1024 KiB asked");
}

static void expect_charged(int handles, int objects)
{
	const char *line = must(strstr(read_file(CGROUP "/rdma.current"), end_a.name));

	expect_eq(number_after(line, "hca_handle="), handles);
	expect_eq(number_after(line, "hca_object="), objects);
}

static void set_limits(const char *limits)
{
	char line[100];

	snprintf(line, sizeof(line), "%s %s", end_a.name, limits);
	write_file(line, CGROUP "/rdma.max");
}

static __noreturn void run_into_cgroup_limits(void)
{
	struct ibv_context *ctx, *second;
	struct ibv_cq *cq;
	struct ibv_pd *pd;
	char byte = 0;

	write_file("0", CGROUP "/cgroup.procs");

	trace_refusals();
	ctx = must(open_context(&end_a));
	second = must(open_context(&end_a));
	expect_errno(!open_context(&end_a), EAGAIN);
	expect_traced(EAGAIN, "hca_handle");

	trace_refusals();
	pd = must(ibv_alloc_pd(ctx));
	cq = must(ibv_create_cq(second, 1, NULL, NULL, 0));
	expect(!ibv_reg_mr(pd, (void *)PAGE, 1, 0));
	must(ibv_reg_mr(pd, &byte, 1, 0));
	expect_charged(2, 3);
	expect_errno(!ibv_alloc_pd(ctx), EAGAIN);
	expect_errno(!ibv_create_cq(ctx, 1, NULL, NULL, 0), EAGAIN);
	expect_errno(!ibv_reg_mr(pd, &byte, 1, 0), EAGAIN);
	expect_traced(EAGAIN, "hca_object");
	expect_ok(ibv_destroy_cq(cq));
	must(ibv_alloc_pd(second));

	note("a charge returns to the group that paid it");
	write_file("0", "/sys/fs/cgroup/cgroup.procs");
	expect_ok(ibv_close_device(ctx));
	expect_charged(1, 1);
	expect_ok(ibv_close_device(second));
	expect_charged(0, 0);
	_exit(0);
}

static void cgroup(void)
{
	int status = -1;

	expect_ok(mkdir(CGROUP, 0755));
	set_limits("hca_handle=2 hca_object=3");
	if (!fork())
		run_into_cgroup_limits();
	wait(&status);

	/* The in-tree stack of Linux 6.12 would crash later if the group went with a limit set. */
	if (!on_keel())
		set_limits("hca_handle=max hca_object=max");
	expect_ok(status);
	expect_ok(rmdir(CGROUP));
}

static void privileged_qkey(void)
{
	struct pair *p = new_pair(.type = IBV_QPT_UD, .unconnected = true);
	struct ibv_qp_attr attr;
	int mask = step_attr(&p->a, IBV_QPS_INIT, &attr);

	drop_privilege();
	attr.qkey = 0x80010000;
	expect_eq(ibv_modify_qp(p->a.qp, &attr, mask), EPERM);
	attr.qkey = 0x7fffffff;
	expect_ok(ibv_modify_qp(p->a.qp, &attr, mask));
	regain_privilege();
	attr.qkey = 0x80010000;
	expect_ok(ibv_modify_qp(p->a.qp, &attr, mask));
}

static bool can_create_qp(struct ibv_cq *cq, struct ibv_qp_cap cap)
{
	struct ibv_qp_init_attr init = {
		.send_cq = cq, .recv_cq = cq, .cap = cap, .qp_type = IBV_QPT_RC
	};
	struct ibv_qp *qp = ibv_create_qp(end_a.pd, &init);

	return qp && !ibv_destroy_qp(qp);
}

/* Each size that the device advertises can be had, and one more cannot. */
static void advertised_sizes(void)
{
	struct ibv_cq *cq = must(ibv_create_cq(end_a.ctx, 1, NULL, NULL, 0));
	struct ibv_device_attr dev;

	expect_ok(ibv_query_device(end_a.ctx, &dev));
	for (int over = 0; over < 2; over++) {
		const struct ibv_qp_cap caps[] = {
			{ .max_send_wr = dev.max_qp_wr + over },
			{ .max_recv_wr = dev.max_qp_wr + over },
			{ .max_send_sge = dev.max_sge + over },
			{ .max_recv_sge = dev.max_sge + over },
			{ .max_inline_data = 512 + over },
		};
		struct ibv_srq_init_attr srqs[] = {
			{ .attr = { .max_wr = dev.max_srq_wr + over, .max_sge = 1 } },
			{ .attr = { .max_wr = 1, .max_sge = dev.max_srq_sge + over } },
		};

		note("%d over the limit", over);
		for_each_row(cap, caps)
			expect(can_create_qp(cq, *cap) ? !over : over && errno == EINVAL);
		for_each_row(srq, srqs)
			expect(ibv_create_srq(end_a.pd, srq) ? !over : over && errno == EINVAL);
		expect_eq(ibv_resize_cq(cq, dev.max_cqe + over), over ? EINVAL : 0);
	}
}

static bool stop_traffic;
static unsigned int completions;

/* Keep data moving both ways until told to stop, whatever becomes of the requests. */
static void *traffic(void *arg)
{
	struct side *s = &((struct pair *)arg)->a;
	struct ibv_wc wc[8];

	for (; !__atomic_load_n(&stop_traffic, __ATOMIC_RELAXED); s = s->peer) {
		try_post(s, below(2) ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ, .len = 5000);
		__atomic_add_fetch(&completions, ibv_poll_cq(s->send_cq, 8, wc), __ATOMIC_RELAXED);
	}
	return NULL;
}

static pthread_t start_traffic(struct pair *p)
{
	pthread_t thread;

	expect_ok(pthread_create(&thread, NULL, traffic, p));
	wait_until(__atomic_load_n(&completions, __ATOMIC_RELAXED) > 4);
	return thread;
}

static u64 pinned_pages(void)
{
	const char *text;

	write_file("1", "/proc/sys/vm/stat_refresh");
	text = read_file("/proc/vmstat");
	return number_after(text, "nr_foll_pin_acquired") -
	       number_after(text, "nr_foll_pin_released");
}

static __noreturn void work_until_killed(int ready)
{
	open_end(&end_b);
	open_end(&end_a);
	start_traffic(new_pair(.depth = 7));
	expect_eq(write(ready, "", 1), 1);
	for (;;) {
		struct ibv_srq *srq = create_srq(&end_b, 4);
		struct pair *p = new_pair(.srq = srq, .type = below(2) ? IBV_QPT_RC : IBV_QPT_UD);

		must(ibv_alloc_mw(end_a.pd, IBV_MW_TYPE_2));
		post(&p->a, IBV_WR_SEND, .len = 8);
		destroy_pair(p);
	}
}

static void killed_at_random(void)
{
	u64 a = resource_count(&end_a, NULL), b = resource_count(&end_b, NULL);
	u64 pinned = pinned_pages();

	for (int round = 0; round < 5; round++) {
		int ready[2], status;
		pid_t pid;

		expect_ok(pipe(ready));
		pid = fork();
		if (!pid)
			work_until_killed(ready[1]);
		close(ready[1]);
		expect_eq(read(ready[0], &status, 1), 1);
		expect(resource_count(&end_a, NULL) > a);
		usleep(below(30000));
		kill_child(pid);
		wait_until(resource_count(&end_a, NULL) == a && resource_count(&end_b, NULL) == b);
		wait_until(pinned_pages() == pinned);
	}
	expect_works(new_pair());
}

static void add_device_again(const struct end *end)
{
	struct nlmsghdr *nlh = nl_request(NL(NEWLINK), 0, NULL);
	char netdev[IF_NAMESIZE];

	mnl_attr_put_strz(nlh, ATTR(DEV_NAME), end->name);
	mnl_attr_put_strz(nlh, ATTR(LINK_TYPE), "rxe");
	mnl_attr_put_strz(nlh, ATTR(NDEV_NAME), must(if_indextoname(end->ifindex, netdev)));
	expect_ok(nl_talk(nlh, NULL, NULL));
}

static void device_deleted(void)
{
	struct pair *p = new_pair(.depth = 7, .channel = true);
	pthread_t thread = start_traffic(p);
	struct ibv_async_event event;
	struct ibv_cq *cq;
	void *context;

	expect_ok(nl_talk(nl_request(NL(DELLINK), 0, &end_a), NULL, NULL));
	__atomic_store_n(&stop_traffic, true, __ATOMIC_RELAXED);
	expect_ok(pthread_join(thread, NULL));
	add_device_again(&end_a);

	/* The new device of the same name is nothing to the old context. */
	expect_event(&end_a, IBV_EVENT_DEVICE_FATAL, NULL);
	expect_errno(ibv_get_async_event(end_a.ctx, &event), EIO);
	expect_errno(ibv_get_cq_event(p->a.channel, &cq, &context), EIO);
	expect_errno(!ibv_alloc_pd(end_a.ctx), EIO);
	expect_eq(try_post(&p->a, IBV_WR_SEND, .len = 8), EIO);
	expect_eq(set_state(&p->a, IBV_QPS_ERR), EIO);
	expect_ok(ibv_destroy_qp(p->a.qp));
	expect_eq(pinned_kib(), one_device() ? 0 : (p->b.setup.size + PAGE) / KIB);

	expect_ok(ibv_close_device(end_a.ctx));
	open_end(&end_b);
	open_end(&end_a);
	expect_works(new_pair());
}

static const struct test_case cases[] = {
	CASE(locked_memory),
	CASE(cgroup),
	CASE(privileged_qkey),
	CASE(advertised_sizes, "rxe advertises more than the guest has"),
	CASE(killed_at_random),
	CASE(device_deleted, "rxe waits for the process"),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
