// SPDX-License-Identifier: GPL-2.0
/*
 * Every method of jobs and its errors, by raw ioctls. The ids are spelt out here and
 * not taken from uapi/keel/job.h, so that a change to that header fails a test.
 */
#include <fcntl.h>
#include <libkeel.h>
#include <net/if.h>
#include <pthread.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "lib/nldev.h"
#include "lib/pair.h"
#include "lib/raw.h"
#include "lib/user.h"

#define CGROUP		"/sys/fs/cgroup/jobs"
#define MAX_ENTRIES	1048576
#define OWN		0x8000
#define RU		11

enum { DEVICE = 0, QP = 4, AH = 6, MR = 7, JOB = 20, JKEY = 21 };
enum { ALLOC, DEALLOC, QUERY, INSERT, REMOVE, LOOK_UP, EXPORT, IMPORT, INSERT_MANY = OWN, REVOKE };

struct address {
	u8 dgid[16];
	u32 flow_label;
	u8 sgid_index, hop_limit, traffic_class, reserved;
	u16 dlid;
	u8 sl, path_bits, rate, is_global, port, reserved2;
	u32 qpn;
};

#define RAW(id, size, value)	{ .attr_id = id, .len = size, .flags = 1, .data = value }
#define OBJ(id, value)		RAW(id, 0, value)
#define U8(id, value)		RAW(id, 1, value)
#define U32(id, value)		RAW(id, 4, (u32)(value))
#define U64(id, value)		RAW(id, 8, value)
#define PTR(id, pointer)	({ __auto_type p__ = (pointer); buffer(id, p__, sizeof(*p__)); })

static struct ib_uverbs_attr buffer(u16 id, const void *address, size_t size)
{
	return (struct ib_uverbs_attr)RAW(id, size, (uintptr_t)address);
}

/* The data of each attribute after the latest ioctl, by id: a new handle or descriptor. */
static __thread u64 reply[2];

/* An attribute replaces an earlier one of the same id, and is left out if it has no flags. */
static int invoke(const struct end *end, u16 object, u16 method, const struct ib_uverbs_attr *attrs,
		  size_t count)
{
	struct ib_uverbs_ioctl_hdr *header = alloca(sizeof(*header) + count * sizeof(*attrs));
	int err;

	*header = (struct ib_uverbs_ioctl_hdr){ 0, object, method };
	header->driver_id = over_iwarp() ? RDMA_DRIVER_SIW : RDMA_DRIVER_RXE;
	for (size_t i = 0; i < count; i++) {
		bool wanted = attrs[i].flags;

		for (size_t later = i + 1; later < count; later++)
			wanted &= attrs[later].attr_id != attrs[i].attr_id;
		if (wanted)
			header->attrs[header->num_attrs++] = attrs[i];
	}
	header->length = sizeof(*header) + header->num_attrs * sizeof(*attrs);
	err = ioctl(end->ctx->cmd_fd, RDMA_VERBS_IOCTL, header) ? errno : 0;
	for (size_t i = 0; i < header->num_attrs; i++)
		if (header->attrs[i].attr_id < ARRAY_SIZE(reply))
			reply[header->attrs[i].attr_id] = header->attrs[i].data;
	return err;
}

#define WITHOUT(id)	{ .attr_id = id }
#define LIST(...)	((struct ib_uverbs_attr[]){ __VA_ARGS__ })
#define call(end, object, method, ...) \
	invoke(end, object, method, LIST(__VA_ARGS__), ARRAY_SIZE(LIST(__VA_ARGS__)))

#define try_alloc(id, size, ...) \
	call(&end_a, JOB, ALLOC, OBJ(0, 0), U32(1, id), U32(2, size), __VA_ARGS__)
#define try_insert(job, index, address) \
	call(&end_a, JOB, INSERT, OBJ(0, job), U32(1, index), PTR(2, address))
#define try_look_up(job, index, address) \
	call(&end_a, JOB, LOOK_UP, OBJ(0, job), U32(1, index), PTR(2, address))
#define try_import(end, fd)	call(end, JOB, IMPORT, OBJ(0, 0), OBJ(1, fd))
#define try_dealloc(end, job)	call(end, JOB, DEALLOC, OBJ(0, job))
#define try_key(end, job, pd, value) \
	call(end, JKEY, 0, OBJ(0, 0), OBJ(1, job), OBJ(2, (pd)->handle), PTR(3, value))

/* For a call that makes an object. */
#define handle_from(attempt) ({ expect_ok(attempt); (u32)reply[0]; })

/* A second context on end a's device. */
static struct end other;

static void open_other(void)
{
	other = end_a;
	open_end(&other);
}

static struct address peer(u32 qpn)
{
	struct address address = { .sgid_index = end_a.gid_index, .is_global = 1, .port = 1 };

	memcpy(address.dgid, &end_b.gid, sizeof(address.dgid));
	address.qpn = qpn;
	return address;
}

static int export(u32 job, bool detached)
{
	expect_ok(call(&end_a, JOB, EXPORT, OBJ(0, job), OBJ(1, 0),
		       { .attr_id = OWN, .len = 4, .flags = detached, .data = 1 }));
	return reply[1];
}

static u32 new_key(const struct end *end, u32 job)
{
	u32 value;

	return handle_from(try_key(end, job, end->pd, &value));
}

static void expect_counts(u64 jobs, u64 keys)
{
	expect_eq(resource_count(&end_a, "job"), jobs);
	expect_eq(resource_count(&end_a, "jkey"), keys);
}

static void limits(void)
{
	u32 out[82] = { [80] = 1 };
	struct {
		struct ib_uverbs_cmd_hdr header;
		struct ib_uverbs_ex_cmd_hdr extended;
		u64 query;
	} in = { { 0x80000001, 1, sizeof(out) / 8 }, { (uintptr_t)out } };
	struct ib_uverbs_ex_query_device_resp known;

	expect_ok(raw_write(end_a.ctx->cmd_fd, &in, sizeof(in)));
	memcpy(&known, out, sizeof(known));
	expect_eq(known.response_length, 320);
	expect_eq(known.device_cap_flags_ex >> 42, BIT(42 - 42) | BIT(46 - 42) | BIT(47 - 42));
	expect_eq(out[304 / 4], 65536);
	expect_eq(out[308 / 4], 1048576);
	expect_eq(out[312 / 4], MAX_ENTRIES);
	expect_eq(out[316 / 4] | out[320 / 4], 0);
}

static void alloc(void)
{
	u32 job, id, size, port;
	u8 gid, secret[16] = {};

	expect_eq(try_alloc(0x1000000, 1), EINVAL);
	expect_eq(try_alloc(1, 0), EINVAL);
	expect_eq(try_alloc(1, MAX_ENTRIES + 1), EINVAL);
	expect_eq(try_alloc(1, 1, WITHOUT(2)), EINVAL);
	expect_eq(try_alloc(1, 1, U64(1, 1)), EINVAL);
	expect_eq(try_alloc(1, 1, U32(3, 2)), EINVAL);
	expect_eq(try_alloc(1, 1, U8(4, 200)), EINVAL);
	expect_eq(try_alloc(1, 1, U32(4, 0)), EINVAL);
	expect_eq(try_alloc(1, 1, U64(OWN, 0)), EINVAL);
	expect_eq(try_alloc(1, 1, RAW(OWN, 16, 1)), EFAULT);
	expect_eq(try_alloc(1, 1, U32(5, 0)), EPROTONOSUPPORT);
	/* This one fails after the job has been made. */
	expect_eq(try_alloc(1, 1, RAW(0x1001, 8, 1)), EFAULT);
	expect_counts(0, 0);

	job = handle_from(try_alloc(0xffffff, MAX_ENTRIES, U32(3, 0), U8(4, end_a.gid_index)));
	expect_ok(call(&end_a, JOB, QUERY, OBJ(0, job), PTR(1, &id), PTR(2, &size), PTR(3, &port),
		       PTR(4, &gid)));
	expect(id == 0xffffff && size == MAX_ENTRIES && port == 1 && gid == end_a.gid_index);
	expect_eq(call(&end_a, JOB, QUERY, OBJ(0, job), PTR(1, &gid)), EINVAL);
	expect_eq(call(&end_a, JOB, QUERY, OBJ(0, end_a.pd->handle)), EINVAL);
	expect_eq(call(&end_a, JOB, QUERY, OBJ(0, BIT(32) + job)), EINVAL);

	open_other();
	expect_eq(call(&other, JOB, ALLOC, OBJ(0, 0), U32(1, 0xffffff), U32(2, 1)), EEXIST);
	expect_ok(call(&end_b, JOB, ALLOC, OBJ(0, 0), U32(1, 0xffffff), U32(2, 1)));
	expect_ok(try_alloc(0, 1, U32(3, 1), PTR(OWN, &secret)));
	expect_counts(2, 0);
	expect_ok(try_dealloc(&end_a, job));
	expect_eq(try_dealloc(&end_a, job), EINVAL);
	expect_ok(try_alloc(0xffffff, 1));
}

/* A context that was opened in b's namespace, on a's device. */
static void other_namespace(void)
{
	int fd = export(handle_from(try_alloc(1, 1)), false);

	other = end_a;
	enter_netns(&end_b);
	other.ctx = must(open_context(&other));
	expect_eq(call(&other, JOB, ALLOC, OBJ(0, 0), U32(1, 2), U32(2, 1)), EINVAL);
	expect_eq(try_import(&other, fd), EINVAL);
}

static void table(void)
{
	static const struct {
		struct field field;
		u64 value;
		int err;
	} rows[] = {
		{ FIELD(struct address, port), 2, EINVAL },
		{ FIELD(struct address, is_global), 0, EINVAL },
		{ FIELD(struct address, sgid_index), 200, EINVAL },
		{ FIELD(struct address, sgid_index), 0, EINVAL },	/* of the other family */
		{ FIELD(struct address, qpn), 0x1000000, EINVAL },
		{ FIELD(struct address, qpn), 0x80000001, EOPNOTSUPP },
		{ FIELD(struct address, dgid[12]), 239, EINVAL },
		{ FIELD(struct address, dgid[12]), 198, EHOSTUNREACH },
	};
	u32 job = handle_from(try_alloc(1, 4));
	struct address in = peer(5), out;

	for_each_row(row, rows) {
		struct address bad = in;

		note("%s = %#llx", row->field.name, row->value);
		set_field(&bad, &row->field, row->value);
		expect_eq(try_insert(job, 0, &bad), row->err);
	}
	note("other errors");
	expect_eq(try_insert(job, 4, &in), EINVAL);
	expect_eq(try_insert(job, -1, &in), EINVAL);
	expect_eq(try_insert(job, 0, &in.dgid), EINVAL);
	expect_eq(try_insert(job, 0, (struct address *)16), EFAULT);
	expect_eq(try_look_up(job, 0, &out), ENOENT);
	expect_eq(try_look_up(job, 4, &out), EINVAL);
	expect_eq(call(&end_a, JOB, REMOVE, OBJ(0, job), U32(1, 4)), EINVAL);

	expect_ok(try_insert(job, 3, &in));
	in.qpn = 0xffffff;
	in.traffic_class = 8;
	in.flow_label = 0x12345;
	in.hop_limit = 64;
	expect_ok(try_insert(job, 3, &in));
	expect_ok(try_look_up(job, 3, &out));
	expect_same(&out, &in, sizeof(in));
	expect_eq(try_look_up(job, 3, &out.dgid), EINVAL);
	for (int i = 0; i < 2; i++)
		expect_ok(call(&end_a, JOB, REMOVE, OBJ(0, job), U32(1, 3)));
	expect_eq(try_look_up(job, 3, &out), ENOENT);
}

#define try_batch(job, index, list, size, done) call(&end_a, JOB, INSERT_MANY, OBJ(0, job), \
	U32(1, index), RAW(2, size, (uintptr_t)(list)), PTR(3, done))

static void batch(void)
{
	u32 job = handle_from(try_alloc(1, 2000)), done;
	static struct address list[1820], out;

	for (size_t i = 0; i < ARRAY_SIZE(list); i++)
		list[i] = peer(i);
	expect_eq(try_batch(job, 0, list, 0, &done), EINVAL);
	expect_eq(try_batch(job, 0, list, 37, &done), EINVAL);
	expect_eq(try_batch(job, 181, list, sizeof(list), &done), EINVAL);
	expect_eq(done, 0);
	expect_eq(try_batch(job, -1, list, 72, &done), EINVAL);

	list[10].port = 2;
	expect_eq(try_batch(job, 180, list, sizeof(list), &done), EINVAL);
	expect_eq(done, 10);
	expect_ok(try_look_up(job, 189, &out));
	expect_eq(try_look_up(job, 190, &out), ENOENT);

	list[10].port = 1;
	expect_ok(try_batch(job, 180, list, sizeof(list), &done));
	expect_eq(done, 1820);
	expect_ok(try_look_up(job, 1999, &out));
	expect_eq(out.qpn, 1819);
}

static u64 kernel_memory(void)
{
	return number_after(read_file(CGROUP "/memory.stat"), "\nkernel ");
}

/* The cgroup's figures are brought up to date in batches, so they are good to some 100 KiB. */
static void accounting(void)
{
	static struct address list[1000];
	u32 job, done;
	u64 before;

	for (size_t i = 0; i < ARRAY_SIZE(list); i++)
		list[i] = peer(i);
	expect_ok(mkdir(CGROUP, 0755));
	write_file("0", CGROUP "/cgroup.procs");
	before = kernel_memory();
	job = handle_from(try_alloc(1, MAX_ENTRIES));
	expect_ok(try_insert(job, MAX_ENTRIES - 1, list));
	expect(kernel_memory() < before + 512 * KIB);

	for (int i = 0; i < 20; i++)
		expect_ok(try_batch(job, 1000 * i, list, sizeof(list), &done));
	wait_until(kernel_memory() > before + MIB);
	expect_ok(try_dealloc(&end_a, job));
	wait_until(kernel_memory() < before + 512 * KIB);
}

/* The limit is lifted again, because Linux 6.12 does not survive its cgroup's removal. */
static void rdma_cgroup(void)
{
	u32 job = handle_from(try_alloc(1, 1)), value;
	int fd = export(job, false);
	char line[100];

	expect_ok(mkdir(CGROUP "-rdma", 0755));
	write_file("0", CGROUP "-rdma/cgroup.procs");
	snprintf(line, sizeof(line), "%s hca_object=0", end_a.name);
	write_file(line, CGROUP "-rdma/rdma.max");
	expect_eq(try_alloc(2, 1), EAGAIN);
	expect_eq(try_import(&end_a, fd), EAGAIN);
	expect_eq(try_key(&end_a, job, end_a.pd, &value), EAGAIN);
	expect_counts(1, 0);
	snprintf(line, sizeof(line), "%s hca_object=max", end_a.name);
	write_file(line, CGROUP "-rdma/rdma.max");
	expect_ok(try_alloc(2, 1));
}

/* On iWARP. */
static void without_jobs(void)
{
	struct keel_device_attr limits;
	u32 asked[8];

	expect_eq(try_alloc(1, 1), EOPNOTSUPP);
	expect_eq(try_import(&end_a, 0), EOPNOTSUPP);
	expect_eq(call(&end_a, DEVICE, 9, U64(0, RU), PTR(1, &asked)), EOPNOTSUPP);
	expect_ok(keel_query_device(end_a.ctx, &limits, sizeof(limits)));
	expect_same(&limits, &(struct keel_device_attr){}, sizeof(limits));
	expect_errno(!keel_alloc_job(end_a.ctx, &(struct keel_job_attr){ 0, 1, 1 }, NULL),
		     EOPNOTSUPP);
}

static void exports(void)
{
	u32 job = handle_from(try_alloc(7, 1)), imported, id;
	int fd = export(job, false), detached = export(job, true);

	open_other();
	expect_eq(fcntl(fd, F_GETFD), FD_CLOEXEC);
	expect_eq(call(&end_a, JOB, EXPORT, OBJ(0, job), OBJ(1, 0), U32(OWN, 4)), EINVAL);
	expect_eq(call(&other, JOB, IMPORT, OBJ(0, 0), OBJ(1, fd), U32(OWN, 2)), EINVAL);
	expect_eq(try_import(&other, 999), EBADF);
	expect_eq(try_import(&other, -1), EBADF);
	expect_eq(try_import(&other, BIT(32) + fd), EBADF);
	expect_eq(try_import(&other, other.ctx->async_fd), EINVAL);
	expect_eq(try_import(&other, other.ctx->cmd_fd), EINVAL);
	expect_eq(try_import(&end_b, fd), EINVAL);

	/* A descriptor keeps the job, and an import outlives the exporter. */
	expect_ok(try_dealloc(&end_a, job));
	expect_eq(try_alloc(7, 1), EEXIST);
	imported = handle_from(try_import(&other, fd));
	expect_ok(ibv_close_device(end_a.ctx));
	expect_eq(try_import(&other, fd), EIO);
	expect_ok(call(&other, JOB, QUERY, OBJ(0, imported), PTR(1, &id)));
	expect_eq(id, 7);

	expect_ok(try_dealloc(&other, imported));
	expect_ok(try_dealloc(&other, handle_from(try_import(&other, detached))));
	expect_counts(1, 0);
	close(detached);
	expect_counts(0, 0);
}

/* What an import by inheritance gives a descendant of @uid that has something else at @fd. */
static void expect_heir_gets(int err, int fd, uid_t uid, int generations)
{
	pid_t pid = fork();

	if (pid) {
		expect_child_ok(pid);
		return;
	}
	expect_eq(dup2(STDIN_FILENO, fd), fd);
	become(uid);
	if (generations > 1) {
		expect_heir_gets(err, fd, uid, generations - 1);
	} else {
		open_other();
		expect_eq(try_import(&other, fd), EINVAL);
		expect_eq(call(&other, JOB, IMPORT, OBJ(0, 0), OBJ(1, fd), U32(OWN, 1)), err);
	}
	_exit(0);
}

static void inheritance(void)
{
	u32 job = handle_from(try_alloc(7, 1));
	int plain = export(job, true), fd, ready[2];
	pid_t holder;

	expect_ok(call(&end_a, JOB, EXPORT, OBJ(0, job), OBJ(1, 0), U32(OWN, 3)));
	fd = reply[1];
	become(ALICE);
	expect_ok(call(&end_a, JOB, IMPORT, OBJ(0, 0), OBJ(1, plain), U32(OWN, 1)));
	expect_heir_gets(EBADF, fd, ALICE, 1);
	expect_ok(fcntl(fd, F_SETFD, 0) | fcntl(plain, F_SETFD, 0));
	expect_heir_gets(0, fd, ALICE, 1);
	expect_heir_gets(0, fd, ALICE, 3);
	expect_heir_gets(EBADF, fd, BOB, 2);
	expect_heir_gets(EBADF, plain, ALICE, 1);

	/* A process of the same user that holds it is of no use, unless it is an ancestor. */
	expect_ok(pipe(ready));
	holder = fork();
	if (!holder) {
		close(ready[1]);
		_exit(read(ready[0], &(char){ 0 }, 1));
	}
	close(fd);
	expect_heir_gets(EBADF, fd, ALICE, 1);
	expect_eq(call(&end_a, JOB, IMPORT, OBJ(0, 0), OBJ(1, fd), U32(OWN, 1)), EBADF);
	close(ready[1]);
	expect_child_ok(holder);
}

/* A child that was forked before there was such a descriptor would not have inherited it. */
static void elder_child(void)
{
	u32 job = handle_from(try_alloc(7, 1));
	int news[2], fd;
	pid_t elder;

	expect_ok(pipe(news));
	elder = fork();
	if (!elder) {
		expect_eq(read(news[0], &fd, sizeof(fd)), sizeof(fd));
		expect_heir_gets(EBADF, fd, 0, 1);
		_exit(0);
	}
	expect_ok(call(&end_a, JOB, EXPORT, OBJ(0, job), OBJ(1, 0), U32(OWN, 3)));
	fd = reply[1];
	expect_ok(fcntl(fd, F_SETFD, 0));
	expect_heir_gets(0, fd, 0, 1);
	expect_eq(write(news[1], &fd, sizeof(fd)), sizeof(fd));
	expect_child_ok(elder);
}

static void no_descriptor(void)
{
	u32 job = handle_from(try_alloc(7, 1));

	expect_counts(1, 0);
	expect_ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 3, 3 }));
	expect_eq(call(&end_a, JOB, EXPORT, OBJ(0, job), OBJ(1, 0)), EMFILE);
	expect_ok(try_dealloc(&end_a, job));
	expect_ok(try_alloc(7, 1));
}

static void keys(void)
{
	u32 job = handle_from(try_alloc(1, 1)), first, second, key;
	u32 again = handle_from(try_import(&end_a, export(job, false)));
	struct ibv_pd *pd = must(ibv_alloc_pd(end_a.ctx));

	expect_eq(try_key(&end_a, pd->handle, pd, &first), EINVAL);
	expect_eq(call(&end_a, JKEY, 0, OBJ(0, 0), OBJ(1, job), OBJ(2, job), PTR(3, &first)),
		  EINVAL);
	expect_eq(try_key(&end_a, job, pd, (u32 *)16), EFAULT);
	expect_counts(1, 0);

	key = handle_from(try_key(&end_a, job, pd, &first));
	expect_ok(try_key(&end_a, job, end_a.pd, &second));
	expect(first && second && first != second);
	expect_counts(1, 2);
	expect_eq(try_dealloc(&end_a, job), EBUSY);
	expect_ok(try_dealloc(&end_a, again));
	expect_eq(ibv_dealloc_pd(pd), EBUSY);
	expect_eq(call(&end_a, JKEY, 1, OBJ(0, job)), EINVAL);
	expect_ok(call(&end_a, JKEY, 1, OBJ(0, key)));
	expect_eq(call(&end_a, JKEY, 1, OBJ(0, key)), EINVAL);
	expect_ok(ibv_dealloc_pd(pd));
}

static struct {
	struct ibv_cq *cq;
	struct ib_uverbs_qp_cap cap;
	struct rxe_create_qp_resp rings;
	u32 qpn, lkey, rkey;
	u8 memory[64];
} made = { .cap = { 4, 4, 1, 1 } };

#define try_qp(key, ...) call(&end_a, QP, 0, OBJ(0, 0), OBJ(2, end_a.pd->handle),		\
	OBJ(4, made.cq->handle), OBJ(5, made.cq->handle), U64(7, 0), PTR(8, &made.cap),		\
	U64(9, RU), OBJ(12, end_a.ctx->async_fd), PTR(13, &made.cap), PTR(14, &made.qpn),	\
	OBJ(20, key), PTR(0x1001, &made.rings), __VA_ARGS__)

#define try_mr(key, ...) call(&end_a, MR, 5, OBJ(0, 0), OBJ(1, end_a.pd->handle),		\
	U64(3, (uintptr_t)made.memory), U64(4, (uintptr_t)made.memory), U64(5, 64), U32(6, 1),	\
	PTR(9, &made.lkey), PTR(10, &made.rkey), OBJ(12, key), __VA_ARGS__)

static void make_cq(const struct end *end)
{
	made.cq = must(ibv_create_cq(end->ctx, 4, NULL, NULL, 0));
}

static void semantics(void)
{
	u32 key = new_key(&end_a, handle_from(try_alloc(1, 1)));
	static const u32 offered[8] = { 0x7f, 0, 0, 0, 0, 4096, 1, 32 };
	u32 asked[8];

	make_cq(&end_a);
	expect_eq(call(&end_a, DEVICE, 9, U64(0, IBV_QPT_RC), PTR(1, &asked)), EOPNOTSUPP);
	expect_ok(call(&end_a, DEVICE, 9, U64(0, RU), PTR(1, &asked)));
	expect_same(asked, offered, sizeof(asked));
	expect_ok(try_qp(key, PTR(19, &asked)));
	for_each_row(word, asked) {
		note("word %td", word - asked);
		++*word;
		expect_eq(try_qp(key, PTR(19, &asked)), EINVAL);
		--*word;
	}
}

static void qps(void)
{
	u32 key = new_key(&end_a, handle_from(try_alloc(1, 1)));
	u32 second = new_key(&end_a, handle_from(try_alloc(2, 1)));
	struct ibv_pd *pd = must(ibv_alloc_pd(end_a.ctx));
	struct ib_uverbs_ex_modify_qp first = { .base.attr_mask = IBV_QP_STATE };
	u64 before = resource_count(&end_a, "qp");
	struct raw_qp qp;

	make_cq(&end_a);
	expect_eq(try_qp(key, WITHOUT(20)), EINVAL);
	expect_eq(try_qp(key, WITHOUT(4)), EINVAL);
	expect_eq(try_qp(key, WITHOUT(0x1001)), EINVAL);
	expect_eq(try_qp(key, OBJ(2, pd->handle)), EINVAL);
	expect_eq(try_qp(key, U32(11, 0x40000000)), EINVAL);
	expect_eq(try_qp(key, U32(11, 0x80000000)), EOPNOTSUPP);
	expect_eq(try_qp(key, U32(10, 2)), EOPNOTSUPP);
	expect_eq(try_qp(key, OBJ(3, create_srq(&end_a, 1)->handle)), EOPNOTSUPP);
	expect_eq(try_qp(key, U64(9, IBV_QPT_RC)), EOPNOTSUPP);
	expect_eq(try_qp(key, U64(9, IBV_QPT_UD), WITHOUT(20), U32(18, 0)), EOPNOTSUPP);
	expect_eq(try_qp(key, PTR(14, (u32 *)16)), EFAULT);
	expect_eq(try_qp(key, PTR(21, &first)), EINVAL);
	first.base.qp_state = IBV_QPS_INIT;
	expect_eq(try_qp(key, PTR(21, &first)), EOPNOTSUPP);
	first.base.qp_state = IBV_QPS_RTS;
	first.base.attr_mask |= IBV_QP_QKEY;
	expect_eq(try_qp(key, PTR(21, &first)), EINVAL);
	first.base.attr_mask = IBV_QP_STATE | IBV_QP_PORT;
	expect_eq(try_qp(key, PTR(21, &first)), EINVAL);
	first.base.port_num = 1;
	first.base.qp_handle = 1;
	expect_eq(try_qp(key, PTR(21, &first)), EINVAL);
	first.base.qp_handle = 0;
	expect_eq(resource_count(&end_a, "qp"), before);

	qp.core.qp_handle = handle_from(try_qp(key, U32(11, 0), PTR(21, &first)));
	expect_eq(made.qpn, 0);
	expect_eq(try_qp(key, U32(11, 0)), EADDRINUSE);
	expect_ok(try_qp(second, U32(11, 0)));
	expect_ok(try_qp(second));
	expect(made.qpn && made.qpn <= 0xffffff);

	expect_eq(call(&end_a, QP, 3, OBJ(0, qp.core.qp_handle), OBJ(1, 0)), EOPNOTSUPP);
	expect_eq(call(&end_a, QP, 4, OBJ(0, qp.core.qp_handle), OBJ(1, 0)), EOPNOTSUPP);
	expect_eq(call(&end_a, AH, 1, OBJ(0, 0), OBJ(1, pd->handle)), EOPNOTSUPP);
	expect_eq(call(&end_a, JKEY, 1, OBJ(0, key)), EBUSY);
	expect_ok(raw_destroy_qp(end_a.ctx, &qp));
	expect_ok(call(&end_a, JKEY, 1, OBJ(0, key)));
}

static void regions(void)
{
	u32 key = new_key(&end_a, handle_from(try_alloc(1, 1)));
	struct ibv_pd *pd = must(ibv_alloc_pd(end_a.ctx));
	struct ib_uverbs_rereg_mr rereg = { .flags = IBV_REREG_MR_CHANGE_ACCESS };
	struct ib_uverbs_rereg_mr_resp out;
	u64 lkey, rkey;

	expect_eq(try_mr(key, OBJ(1, pd->handle)), EINVAL);
	expect_eq(try_mr(pd->handle), EINVAL);
	expect_eq(try_mr(key, U32(6, IBV_ACCESS_REMOTE_WRITE)), EINVAL);
	expect_eq(try_mr(key, U64(3, 0), U64(4, 0)), EFAULT);
	expect_eq(try_mr(key, PTR(10, (u32 *)16)), EFAULT);
	expect_eq(try_mr(key, U32(11, 1), U64(15, 5)), EOPNOTSUPP);
	expect_eq(try_mr(key, OBJ(13, 0)), EOPNOTSUPP);
	expect_eq(try_mr(key, U32(14, 1)), EOPNOTSUPP);
	expect_eq(number_after(read_file("/proc/self/status"), "VmPin:"), 0);

	expect_ok(try_mr(key, WITHOUT(12)));
	rereg.mr_handle = handle_from(try_mr(key, PTR(16, &lkey), PTR(17, &rkey)));
	expect(lkey == made.lkey && rkey == made.rkey);
	expect_eq(raw_command(end_a.ctx->cmd_fd, CMD(REREG_MR), &rereg, sizeof(rereg), &out,
			      sizeof(out)), EOPNOTSUPP);
	expect_eq(call(&end_a, JKEY, 1, OBJ(0, key)), EBUSY);
	expect_ok(raw_command(end_a.ctx->cmd_fd, CMD(DEREG_MR), &rereg.mr_handle, sizeof(u32), NULL,
			      0));
	expect_ok(call(&end_a, JKEY, 1, OBJ(0, key)));
}

static void unprivileged(void)
{
	u32 job = handle_from(try_alloc(1, 2)), key, done;
	struct address address = peer(3);
	int fd = export(job, false);

	expect_ok(try_insert(job, 0, &address));
	drop_privilege();
	end_a.ctx = must(open_context(&end_a));
	end_a.pd = must(ibv_alloc_pd(end_a.ctx));
	job = handle_from(try_import(&end_a, fd));

	expect_eq(try_alloc(2, 1), EPERM);
	expect_eq(try_insert(job, 1, &address), EPERM);
	expect_eq(try_batch(job, 1, &address, sizeof(address), &done), EPERM);
	expect_eq(call(&end_a, JOB, REMOVE, OBJ(0, job), U32(1, 0)), EPERM);
	expect_eq(call(&end_a, JOB, REVOKE, OBJ(0, job)), EPERM);

	expect_ok(call(&end_a, JOB, QUERY, OBJ(0, job)));
	expect_ok(try_look_up(job, 0, &address));
	expect_ok(try_dealloc(&end_a, handle_from(try_import(&end_a, export(job, true)))));
	expect_ok(call(&end_a, JKEY, 1, OBJ(0, new_key(&end_a, job))));
	key = new_key(&end_a, job);
	make_cq(&end_a);
	expect_ok(try_qp(key));
	expect_ok(try_mr(key));
}

static void revocation(void)
{
	u32 job = handle_from(try_alloc(1, 2)), key = new_key(&end_a, job), value;
	struct address address = peer(3);
	int fd = export(job, true);

	make_cq(&end_a);
	expect_ok(try_insert(job, 0, &address));
	for (int i = 0; i < 2; i++)
		expect_ok(call(&end_a, JOB, REVOKE, OBJ(0, job)));

	expect_eq(try_insert(job, 0, &address), EKEYREVOKED);
	expect_eq(try_look_up(job, 0, &address), EKEYREVOKED);
	expect_eq(call(&end_a, JOB, REMOVE, OBJ(0, job), U32(1, 0)), EKEYREVOKED);
	expect_eq(call(&end_a, JOB, EXPORT, OBJ(0, job), OBJ(1, 0)), EKEYREVOKED);
	expect_eq(try_import(&end_a, fd), EKEYREVOKED);
	expect_eq(try_key(&end_a, job, end_a.pd, &value), EKEYREVOKED);
	expect_eq(try_qp(key), EKEYREVOKED);
	expect_eq(try_mr(key), EKEYREVOKED);

	/* The id is free, and the old job's end does not take it from the new one. */
	expect_ok(try_alloc(1, 1));
	expect_counts(2, 1);
	expect_ok(call(&end_a, JKEY, 1, OBJ(0, key)));
	expect_ok(try_dealloc(&end_a, job));
	close(fd);
	expect_counts(1, 0);
	expect_eq(try_alloc(1, 1), EEXIST);
}

static int shared_fd, imports;

/* Until the job's descriptor or the device has gone. Some handles and keys are left behind. */
static void *keep_importing(void *unused)
{
	u32 job, value;
	int err;

	while (!(err = try_import(&other, shared_fd))) {
		job = reply[0];
		err = below(4) ? try_dealloc(&other, job) : try_key(&other, job, other.pd, &value);
		expect(!err || err == EIO);
		__atomic_add_fetch(&imports, 1, __ATOMIC_RELAXED);
	}
	return (void *)(long)err;
}

static pthread_t start_importing(bool detached)
{
	pthread_t thread;

	open_other();
	shared_fd = export(handle_from(try_alloc(1, 1)), detached);
	imports = 0;
	expect_ok(pthread_create(&thread, NULL, keep_importing, NULL));
	wait_until(__atomic_load_n(&imports, __ATOMIC_RELAXED) > 20);
	return thread;
}

static long result_of(pthread_t thread)
{
	void *result;

	expect_ok(pthread_join(thread, &result));
	return (long)result;
}

static void closed_during_import(void)
{
	for (int round = 0; round < 4; round++) {
		pthread_t thread = start_importing(false);

		if (round % 2)
			close(shared_fd);
		expect_ok(ibv_close_device(end_a.ctx));
		expect_eq(result_of(thread), round % 2 ? EBADF : EIO);
		expect_ok(ibv_close_device(other.ctx));
		expect_counts(0, 0);
		open_end(&end_a);
	}
}

static void killed_during_import(void)
{
	for (int round = 0; round < 4; round++) {
		int ready[2];
		pid_t pid;

		expect_ok(pipe(ready));
		pid = fork();
		if (!pid) {
			open_end(&end_a);
			start_importing(round % 2);
			close(ready[1]);
			pause();
		}
		close(ready[1]);
		expect_eq(read(ready[0], &(char){ 0 }, 1), 0);
		expect_eq(resource_count(&end_a, "job"), 1);
		kill_child(pid);
		expect_counts(0, 0);
	}
}

/* The kernel warns if a device goes with a job left, and that fails the test. */
static void unplugged_during_import(void)
{
	u32 job = handle_from(try_alloc(2, 1)), key = new_key(&end_a, job);
	pthread_t thread = start_importing(true);
	char netdev[IF_NAMESIZE];
	struct nlmsghdr *request;

	make_cq(&end_a);
	expect_ok(try_qp(key));
	expect_ok(try_mr(key));
	expect_ok(nl_talk(nl_request(NL(DELLINK), 0, &end_a), NULL, NULL));
	expect_eq(result_of(thread), EIO);
	expect_eq(call(&end_a, JOB, QUERY, OBJ(0, job)), EIO);
	expect_eq(try_dealloc(&end_a, job), EIO);
	expect_eq(try_alloc(3, 1), EIO);

	request = nl_request(NL(NEWLINK), 0, NULL);
	mnl_attr_put_strz(request, ATTR(DEV_NAME), end_a.name);
	mnl_attr_put_strz(request, ATTR(LINK_TYPE), "rxe");
	mnl_attr_put_strz(request, ATTR(NDEV_NAME), must(if_indextoname(end_a.ifindex, netdev)));
	expect_ok(nl_talk(request, NULL, NULL));
	open_end(&end_a);
	expect_eq(try_import(&end_a, shared_fd), EINVAL);
	expect_counts(0, 0);
}

static void slow_job_limit(void)
{
	for (u32 id = 0; id < 65536; id++)
		expect_ok(try_alloc(id, 1));
	expect_eq(try_alloc(65536, 1), ENOMEM);
	expect_counts(65536, 0);
	expect_ok(try_dealloc(&end_a, 100));
	expect_ok(try_alloc(65536, 1));
}

static void slow_full_table(void)
{
	u32 job = handle_from(try_alloc(1, MAX_ENTRIES)), done;
	static struct address list[1024], out;

	for (u32 first = 0; first < MAX_ENTRIES; first += ARRAY_SIZE(list)) {
		for (u32 i = 0; i < ARRAY_SIZE(list); i++)
			list[i] = peer(first + i);
		expect_ok(try_batch(job, first, list, sizeof(list), &done));
	}
	for (u32 index = MAX_ENTRIES - 1; index < MAX_ENTRIES; index -= 997) {
		expect_ok(try_look_up(job, index, &out));
		expect_eq(out.qpn, index);
	}
}

static const struct test_case cases[] = {
	CASE(limits),
	CASE(alloc),
	CASE(other_namespace),
	CASE(table),
	CASE(batch),
	CASE(accounting),
	CASE(rdma_cgroup),
	CASE(without_jobs),
	CASE(exports),
	CASE(inheritance),
	CASE(elder_child),
	CASE(no_descriptor),
	CASE(keys),
	CASE(semantics),
	CASE(qps),
	CASE(regions),
	CASE(unprivileged),
	CASE(revocation),
	CASE(closed_during_import),
	CASE(killed_during_import),
	CASE(unplugged_during_import),
	CASE(slow_job_limit),
	CASE(slow_full_table),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
