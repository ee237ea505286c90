// SPDX-License-Identifier: GPL-2.0
/*
 * Alice takes all that she can get of one thing. She is refused, with the numbers; Bob
 * and root can still work; and it all comes back when she is killed.
 */
#include <fcntl.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "lib/cm.h"
#include "lib/nldev.h"
#include "lib/pair.h"
#include "lib/raw_id.h"
#include "lib/user.h"

#define CGROUP		"/sys/fs/cgroup/exhaustion"
#define SUBUID		100000
#define SHARE_OF(room)	((room) * 7 / 8)

static struct ibv_device_attr limits(void)
{
	struct ibv_device_attr attr;

	expect_ok(ibv_query_device(end_a.ctx, &attr));
	return attr;
}

static struct ibv_cq *try_cq(int entries)
{
	return ibv_create_cq(end_a.ctx, entries, NULL, NULL, 0);
}

static void work(void)
{
	open_ends();
	expect_works(new_pair());
}

static void allow_any_memory(void)
{
	expect_ok(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY }));
}

/* Limits that are counted, and shared between users. */

static struct quota {
	const char *what, *holder;
	u32 limit;
	void (*prepare)(void);
	int (*take)(void);	/* one more; returns 0 or an errno */
	u32 taken;		/* by the users before this one */
} quota;

static void take_all(void)
{
	u32 room = quota.limit - quota.taken, share = getuid() ? SHARE_OF(room) : room;

	allow_any_memory();
	open_ends();
	if (quota.prepare)
		quota.prepare();
	for (u32 i = 0; i < share; i++)
		expect_ok(quota.take());
	expect_eq(quota.take(), ENOMEM);
	if (getuid())
		expect_why(ENOMEM,
			   "no new %s: of %s's limit of %u, this user's share is %u, %u in use, 1 asked",
			   quota.what, quota.holder, quota.limit, share, share);
	else
		expect_why(ENOMEM, "no new %s: %s has its limit of %u", quota.what, quota.holder,
			   quota.limit);
}

/* Alice, Bob and root in turn reach the limit together, and then root does alone. */
static void check_quota(struct quota checked)
{
	static const uid_t users[] = { ALICE, BOB, 0 };
	u64 before = resource_count(&end_a, NULL);
	pid_t pids[ARRAY_SIZE(users)];

	quota = checked;
	for_each_row(uid, users) {
		pids[uid - users] = start_user(*uid, take_all);
		quota.taken += SHARE_OF(quota.limit - quota.taken);
	}
	for_each_row(pid, pids)
		kill_child(*pid);
	expect_eq(resource_count(&end_a, NULL), before);
	quota.taken = 0;
	as_user(0, take_all);
}

static struct ibv_qp *new_datagram_qp(void)
{
	struct ibv_cq *cq = must(try_cq(1));
	struct ibv_qp_init_attr init = { .send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_UD };

	return must(ibv_create_qp(end_a.pd, &init));
}

static int found_group(void)
{
	static struct ibv_qp *qp;
	static u16 count;
	union ibv_gid group = parse_gid("239.0.0.0");

	qp = qp ?: new_datagram_qp();
	group.raw[13] = getuid();
	group.raw[14] = count >> 8;
	group.raw[15] = count++;
	return ibv_attach_mcast(qp, &group, 0);
}

static void roce_groups(void)
{
	check_quota((struct quota){
		"multicast group", end_a.name, limits().max_mcast_grp, .take = found_group,
	});
}

static int enter_group(void)
{
	union ibv_gid group = parse_gid("239.1.2.3");

	return ibv_attach_mcast(new_datagram_qp(), &group, 0);
}

static void roce_group_members(void)
{
	check_quota((struct quota){
		"member", "the group", limits().max_mcast_qp_attach, .take = enter_group,
	});
}

static int take_pd(void)
{
	return ibv_alloc_pd(end_a.ctx) ? 0 : errno;
}

/* The two that opening the ends has made are to be the first that are taken. */
static void give_up_pds(void)
{
	expect_ok(ibv_dealloc_pd(end_a.pd));
	expect_ok(ibv_dealloc_pd(end_b.pd));
}

/* All types of object are counted by the same code. iWARP has no PD of the kernel's. */
static void slow_iwarp_objects(void)
{
	give_up_pds();
	check_quota((struct quota){ "PD", end_a.name, limits().max_pd, give_up_pds, take_pd });
}

/* Without librdmacm, which would take more memory than the kernel does. */
static int take_id(void)
{
	static int fd;

	fd = fd ?: new_channel(&end_a)->fd;
	return raw_create_id(fd);
}

static void slow_ids(void)
{
	check_quota((struct quota){ "rdma_cm id", "the host", 1 << 20, .take = take_id });
}

/* Kernel memory. */

static void fill_with_cqs(void)
{
	for (int entries = limits().max_cqe; entries; entries /= 2) {
		while (try_cq(entries))
			;
		expect_eq(errno, ENOMEM);
	}
}

static void fill_memory(void)
{
	u64 limit = number_after(read_file("/proc/meminfo"), "MemTotal:") / 16 * 4;
	const char *reason;

	open_ends();
	expect_ok(take_id());
	fill_with_cqs();
	reason = expect_why(ENOMEM,
			    "no new *: of the host's limit of %llu KiB, this user's share is %llu, * in use, * asked",
			    limit, SHARE_OF(limit));
	reason = strchr(strstr(reason, "share is"), ',');
	expect(number_after(reason, ",") + number_after(reason, "use,") > SHARE_OF(limit));

	while (!take_pd())
		;
	expect_eq(take_id(), ENOMEM);
	expect_why(ENOMEM, "no new rdma_cm id: of the host's limit of %llu KiB, *", limit);
}

static void find_no_room(void)
{
	expect_errno(!open_context(&end_a), ENOMEM);
}

static void make_namespace(void)
{
	expect_ok(unshare(CLONE_NEWUSER));
}

/* Root gives Alice's namespace a range of uids, as newuidmap would. */
static void find_no_room_as_another(void)
{
	pid_t holder = start_user(ALICE, make_namespace);
	char text[64];
	int fd;

	snprintf(text, sizeof(text), "0 %d 2", SUBUID);
	write_file(text, "/proc/%d/uid_map", holder);
	snprintf(text, sizeof(text), "/proc/%d/ns/user", holder);
	fd = open(text, O_RDONLY);
	kill_child(holder);
	expect_ok(setns(fd, CLONE_NEWUSER));
	expect_ok(setresuid(1, 1, 1));
	find_no_room();
}

static void work_without_memlock_limit(void)
{
	allow_any_memory();
	work();
}

static void make_largest_cq(void)
{
	open_ends();
	must(try_cq(limits().max_cqe));
}

static void kernel_memory(void)
{
	u64 before = resource_count(&end_a, NULL);
	pid_t alice = start_user(ALICE, fill_memory);

	as_user(ALICE, find_no_room);
	as_user(0, find_no_room_as_another);
	as_user(ALICE, work_without_memlock_limit);
	as_user(BOB, work);
	as_user(0, work);
	kill_child(alice);
	wait_until(resource_count(&end_a, NULL) == before);
	as_user(ALICE, make_largest_cq);
}

/* The id for a request is the listener's to pay. The caller waits, as for a full backlog. */
static void caller_awaits_memory(void)
{
	u64 drops = counter(&end_b, "cm_drop_backlog");
	struct rdma_conn_param *qp;
	struct ibv_cq *reserve;
	struct link link;

	become(ALICE);
	open_ends();
	link = new_link();
	qp = own_qp(link.client);
	reserve = must(try_cq(limits().max_cqe));
	fill_with_cqs();
	while (!take_pd())
		;

	expect_ok(rdma_connect(link.client, qp));
	wait_until(counter(&end_b, "cm_drop_backlog") > drops);
	expect_why(ENOMEM, "no new rdma_cm id: of the host's limit of *");
	expect_quiet(link.listener);
	expect_ok(ibv_destroy_cq(reserve));
	expect_cm(link.listener, CONNECT_REQUEST);
}

/* The memory cgroup. */

static void enter_cgroup(const char *setting, const char *value)
{
	expect(!mkdir(CGROUP, 0755) || errno == EEXIST);
	write_file("max", CGROUP "/memory.max");
	write_file("max", CGROUP "/memory.high");
	write_file(value, CGROUP "/%s", setting);
	write_file("0", CGROUP "/cgroup.procs");
}

/* A queue that does not fit is refused, and nobody is killed for it. */
static void memory_cgroup(void)
{
	enter_cgroup("memory.max", "16M");
	become(ALICE);
	open_ends();
	expect_errno(!try_cq(limits().max_cqe), ENOMEM);
	expect_why(ENOMEM, "no memory, in the host or the cgroup, for a queue of * bytes");
	expect_works(new_pair());
	expect_eq(number_after(read_file(CGROUP "/memory.events"), "oom_kill"), 0);
}

static void count_entry(const struct nlattr *entry, void *count)
{
	++*(int *)count;
}

/* A cgroup can make one allocation last for minutes. That must not hold up those who list. */
static void roce_throttled_resize(void)
{
	struct ibv_cq *cq = must(try_cq(1));
	int entries = limits().max_cqe, cqs = 0;
	pid_t pid = fork();

	if (!pid) {
		enter_cgroup("memory.high", "4M");
		_exit(ibv_resize_cq(cq, entries));
	}
	wait_until(!access(CGROUP "/memory.current", F_OK) &&
		   atoll(read_file(CGROUP "/memory.current")) > 4 * MIB);
	limit_time(PATIENCE);
	nl_dump(&end_a, NL(RES_CQ_GET), count_entry, &cqs);
	expect_eq(cqs, resource_count(&end_a, "cq"));
	expect_ok(waitpid(pid, NULL, WNOHANG));
	kill_child(pid);
}

#define CALLERS 200

static u64 cgroup_kernel_memory(void)
{
	return number_after(read_file(CGROUP "/memory.stat"), "\nkernel ");
}

/* Whoever listens pays for the callers that have not said anything yet. */
static void iwarp_silent_callers(void)
{
	struct sockaddr *to;
	u64 before;

	enter_cgroup("memory.max", "max");
	to = address_of(&end_b, port_of(new_listener(RDMA_PS_TCP, address_of(&end_b, 0), 1)));
	write_file("0", "/sys/fs/cgroup/test/cgroup.procs");
	before = cgroup_kernel_memory();
	for (int i = 0; i < CALLERS; i++)
		expect_ok(connect(socket(AF_INET, SOCK_STREAM, 0), to, sizeof(struct sockaddr_in)));
	wait_until(cgroup_kernel_memory() > before + CALLERS * 2 * KIB);
}

/* Limits of one object. */

static void expect_too_large(const char *what, u64 limit)
{
	expect_eq(errno, EINVAL);
	expect_why(EINVAL, "%s is %llu, and the limit is %llu", what, limit + 1, limit);
}

static void sizes(void)
{
	const struct ibv_device_attr max = limits();
	const struct {
		struct field field;
		u32 limit;
	} caps[] = {
		{ FIELD(struct ibv_qp_cap, max_send_wr), max.max_qp_wr },
		{ FIELD(struct ibv_qp_cap, max_recv_wr), max.max_qp_wr },
		{ FIELD(struct ibv_qp_cap, max_send_sge), max.max_sge },
		{ FIELD(struct ibv_qp_cap, max_recv_sge), max.max_sge },
		{ FIELD(struct ibv_qp_cap, max_inline_data), over_iwarp() ? 80 : 512 },
	};
	struct ibv_cq *cq;

	become(ALICE);
	open_ends();
	cq = must(try_cq(1));
	for_each_row(cap, caps) {
		struct ibv_qp_init_attr init = {
			.send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC,
		};

		set_field(&init.cap, &cap->field, cap->limit + 1);
		expect(!ibv_create_qp(end_a.pd, &init));
		expect_too_large(cap->field.name, cap->limit);
		set_field(&init.cap, &cap->field, cap->limit);
		expect_ok(ibv_destroy_qp(must(ibv_create_qp(end_a.pd, &init))));
	}
	expect(!ibv_create_srq(end_a.pd, &(struct ibv_srq_init_attr){
		.attr = { max.max_srq_wr + 1, 1 },
	}));
	expect_too_large("the SRQ's max_wr", max.max_srq_wr);
	expect(!try_cq(max.max_cqe + 1));
	expect_too_large("the CQ's size", max.max_cqe);
	expect(!ibv_reg_mr(end_a.pd, NULL, max.max_mr_size + 1, 0));
	expect_too_large("the region's length", max.max_mr_size);
}

static void message_size(void)
{
	struct ibv_sge list[] = { { .length = 1 << 30 }, { .length = 1 << 30 }, { .length = 1 } };
	struct pair *p;

	become(ALICE);
	open_ends();
	p = new_pair();
	post(&p->a, IBV_WR_RDMA_WRITE, .sge = list, .sges = ARRAY_SIZE(list));
	expect_send(&p->a, 0, IBV_WC_LOC_LEN_ERR);
	expect(strstr(refusals(getpid()), "has 2147483649 bytes, and the limit is 2147483648"));
}

static void outstanding_reads(void)
{
	struct ibv_qp_attr attr;
	struct pair *p;
	int mask;

	become(ALICE);
	open_ends();
	p = new_pair(.unconnected = true);
	bring_up(&p->a, IBV_QPS_INIT);
	mask = step_attr(&p->a, IBV_QPS_RTR, &attr) & ~(over_iwarp() ? IBV_QP_AV : 0);
	attr.max_dest_rd_atomic = limits().max_qp_rd_atom + 1;
	errno = ibv_modify_qp(p->a.qp, &attr, mask);
	expect_too_large("max_dest_rd_atomic", --attr.max_dest_rd_atomic);
	expect_ok(ibv_modify_qp(p->a.qp, &attr, mask));
}

static void no_locked_memory(void)
{
	become(ALICE);
	open_ends();
	expect_ok(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){}));
	expect_errno(!ibv_reg_mr(end_a.pd, &(char){ 0 }, 1, 0), EPERM);
	expect_why(EPERM, "memlock limit is 0, 4 KiB asked");
}

static int open_async_events(void)
{
	u64 buffer[8] = {};
	struct ib_uverbs_ioctl_hdr *call = (void *)buffer;

	*call = (struct ib_uverbs_ioctl_hdr){
		sizeof(*call) + sizeof(*call->attrs), UVERBS_OBJECT_ASYNC_EVENT,
		UVERBS_METHOD_ASYNC_EVENT_ALLOC, 1,
		.driver_id = over_iwarp() ? RDMA_DRIVER_SIW : RDMA_DRIVER_RXE,
	};
	return ioctl(end_a.ctx->cmd_fd, RDMA_VERBS_IOCTL, call) ? -1 : call->attrs->data_s64;
}

static void event_descriptors(void)
{
	int fd = -1;

	expect_ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 2048, 2048 }));
	become(ALICE);
	open_ends();
	for (int i = 1; i < 1024; i++)
		expect((fd = open_async_events()) >= 0);
	expect_errno(open_async_events() < 0, EMFILE);
	expect_why(EMFILE, "a context has at most 1024 descriptors for its events");
	close(fd);
	expect(open_async_events() >= 0);
}

/* A failed listen must not buy room for more. */
static void unread_events(void)
{
	struct sockaddr *nowhere = address("198.51.100.1", 1);
	struct rdma_cm_id *id;

	become(ALICE);
	for (int i = 0; i < 2; i++) {
		id = new_id(&end_a, RDMA_PS_TCP);
		expect_ok(set_flag(id, RDMA_OPTION_ID_REUSEADDR, 1));
		expect_ok(rdma_bind_addr(id, address("0.0.0.0", 7000)));
	}
	expect_errno(rdma_listen(id, 4096), EADDRINUSE);
	for (int i = 0; i < 8; i++)
		expect_ok(rdma_resolve_addr(id, NULL, nowhere, 1));
	expect_errno(rdma_resolve_addr(id, NULL, nowhere, 1), ENOBUFS);
	expect_why(ENOBUFS, "id * has its limit of 8 unread events");
	expect_cm_status(id, ADDR_ERROR, -ENETUNREACH);
	expect_ok(rdma_resolve_addr(id, NULL, nowhere, 1));
}

static void roce_joins(void)
{
	struct rdma_cm_join_mc_attr_ex join = {
		.comp_mask = RDMA_CM_JOIN_MC_ATTR_ADDRESS | RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS,
		.join_flags = RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER,
		.addr = address("239.1.2.3", 0),
	};
	struct rdma_cm_id *id;

	become(ALICE);
	id = new_id(&end_a, RDMA_PS_UDP);
	expect_ok(rdma_bind_addr(id, address_of(&end_a, 0)));
	for (int i = 0; i < 1024; i++)
		expect_ok(rdma_join_multicast_ex(id, &join, NULL));
	expect_errno(rdma_join_multicast_ex(id, &join, NULL), ENOMEM);
	expect_why(ENOMEM, "an id can join at most 1024 groups");
}

static int bind_new_id(u16 port)
{
	return rdma_bind_addr(new_id(&end_a, RDMA_PS_TCP), address_of(&end_a, port)) ? errno : 0;
}

static void take_ports(void)
{
	for (int i = 0; i < 10; i++)
		expect_ok(bind_new_id(0));
	expect_eq(bind_new_id(0), EADDRNOTAVAIL);
	expect_why(EADDRNOTAVAIL, "* has no free port in ip_local_port_range, 40000 to 40009");
}

static void name_a_port(void)
{
	expect_ok(bind_new_id(39999));
}

/* As with sockets, nothing is kept back for others but the ports outside the range. */
static void ports(void)
{
	char *range = strdup(read_file("/proc/sys/net/ipv4/ip_local_port_range"));
	pid_t alice;

	write_file("40000 40009", "/proc/sys/net/ipv4/ip_local_port_range");
	alice = start_user(ALICE, take_ports);
	as_user(BOB, name_a_port);
	kill_child(alice);
	as_user(BOB, take_ports);
	write_file(range, "/proc/sys/net/ipv4/ip_local_port_range");
}

static void refusal_records(void)
{
	const char *text;
	int lines = 0;

	become(ALICE);
	open_ends();
	for (int i = 0; i < 100; i++)
		expect(!try_cq(limits().max_cqe + 1 + i));
	for (text = refusals(0); *text; text++)
		lines += *text == '\n';
	expect_eq(lines, 64);
}

static const struct test_case cases[] = {
	CASE(roce_groups),
	CASE(roce_group_members),
	CASE(slow_iwarp_objects),
	CASE(slow_ids),
	CASE(kernel_memory),
	CASE(caller_awaits_memory),
	CASE(memory_cgroup),
	CASE(roce_throttled_resize),
	CASE(iwarp_silent_callers),
	CASE(sizes),
	CASE(message_size),
	CASE(outstanding_reads),
	CASE(no_locked_memory),
	CASE(event_descriptors),
	CASE(unread_events),
	CASE(roce_joins),
	CASE(ports),
	CASE(refusal_records),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
