// SPDX-License-Identifier: GPL-2.0
/*
 * What verbs and rdma_cm answer to mistakes. Every row runs on Keel and on the in-tree stack,
 * so its answer is that of rxe, siw, mlx5_ib or bnxt_re, and not only what we believe it to be.
 * The rows with INTREE() are the differences that Documentation/compatibility.md lists.
 */
#include <netinet/in.h>
#include <sys/mman.h>

#include "lib/cm.h"
#include "lib/pair.h"
#include "lib/raw.h"
#include "lib/raw_id.h"

enum kind {
	RXE	= BIT(0),
	SIW	= BIT(1),
	MLX	= BIT(2),
	BNXT	= BIT(3),
	SOFT	= RXE | SIW,
	CARDS	= MLX | BNXT,
	ROCE	= RXE | CARDS,
	ALL	= ROCE | SIW,
};

struct exception {
	enum kind kinds;
	int answer;
};

struct row {
	const char *name;
	enum kind kinds;		/* those that have the verb at all */
	int (*try)(long arg);		/* returns 0 or an errno */
	long arg;
	int answer;
	struct exception other;		/* kinds that answer otherwise, on both stacks */
	struct exception intree;	/* kinds whose in-tree driver answers otherwise than Keel */
};

#define OTHER(...)	.other = { __VA_ARGS__ }
#define INTREE(...)	.intree = { __VA_ARGS__ }

#define UNKNOWN		0x7ffffff0

static struct ibv_device_attr device;
static int mismatches;
static void (*after_row)(void);

static enum kind kind_of_device(void)
{
	if (!strncmp(end_a.name, "mlx5_", 5))
		return MLX;
	if (!strncmp(end_a.name, "bnxt_re", 7))
		return BNXT;
	return over_iwarp() ? SIW : RXE;
}

static const char *name_of(int err)
{
	return err ? strerrorname_np(err) ?: "an unknown errno" : "success";
}

/* A case goes on after a wrong answer, so that one run shows them all. */
static void compare(const char *name, const char *detail, int actual, int expected)
{
	if (actual == expected)
		return;
	printf("%s%s: %s, expected %s\n", name, detail, name_of(actual), name_of(expected));
	mismatches++;
}

static void run_rows(const struct row *rows, size_t count)
{
	enum kind kind = kind_of_device();

	expect_ok(ibv_query_device(end_a.ctx, &device));
	for (const struct row *row = rows; row < rows + count; row++) {
		int expected = row->other.kinds & kind ? row->other.answer : row->answer;

		if (!(row->kinds & kind))
			continue;
		if ((row->intree.kinds & kind) && !on_keel())
			expected = row->intree.answer;
		note("%s", row->name);
		compare(row->name, "", row->try(row->arg), expected);
		if (after_row)
			after_row();
		after_row = NULL;
	}
	expect_eq(mismatches, 0);
}

/* These two are for calls that set errno, and return NULL or -1. */
static int made(const void *object)
{
	return object ? 0 : errno;
}

static int done(int result)
{
	return result ? errno : 0;
}

static struct ibv_cq *new_cq(void)
{
	return must(ibv_create_cq(end_a.ctx, 4, NULL, NULL, 0));
}

static struct ibv_qp_init_attr qp_like(enum ibv_qp_type type)
{
	struct ibv_cq *cq = new_cq();

	return (struct ibv_qp_init_attr){
		.send_cq = cq, .recv_cq = cq, .cap = { 1, 1, 1, 1 }, .qp_type = type,
	};
}

static struct ibv_qp *new_qp(enum ibv_qp_type type)
{
	struct ibv_qp_init_attr init = qp_like(type);

	return must(ibv_create_qp(end_a.pd, &init));
}

static void *new_pages(int protection)
{
	void *pages = mmap(NULL, 2 * PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	expect(pages != MAP_FAILED);
	return pages;
}

static struct ibv_mr *new_mr(struct ibv_pd *pd)
{
	return must(ibv_reg_mr(pd, new_pages(PROT_READ | PROT_WRITE), PAGE, 0));
}

/* Handles */

#define ON(kinds, command, type, field, out_len)					\
	{ #command " " #field, kinds, CMD(command), sizeof(struct ib_uverbs_##type),	\
	  offsetof(struct ib_uverbs_##type, field), out_len }

static void handles(void)
{
	static const struct {
		const char *name;
		enum kind kinds;
		u32 command;
		size_t in_len, handle_at, out_len;
	} rows[] = {
		ON(ALL, DEALLOC_PD, dealloc_pd, pd_handle, 0),
		ON(ALL, REG_MR, reg_mr, pd_handle, 64),
		ON(ALL, DEREG_MR, dereg_mr, mr_handle, 0),
		ON(RXE | MLX, REREG_MR, rereg_mr, mr_handle, 64),
		ON(RXE, ALLOC_MW, alloc_mw, pd_handle, 64),
		ON(RXE, DEALLOC_MW, dealloc_mw, mw_handle, 0),
		ON(ROCE, RESIZE_CQ, resize_cq, cq_handle, 64),
		ON(RXE, REQ_NOTIFY_CQ, req_notify_cq, cq_handle, 0),
		ON(ALL, DESTROY_CQ, destroy_cq, cq_handle, 8),
		ON(ALL, CREATE_QP, create_qp, pd_handle, 64),
		ON(ALL, CREATE_QP, create_qp, send_cq_handle, 64),
		ON(ALL, CREATE_QP, create_qp, recv_cq_handle, 64),
		ON(ALL, CREATE_QP, create_qp, srq_handle, 64),
		ON(ALL, QUERY_QP, query_qp, qp_handle, 256),
		ON(ALL, MODIFY_QP, modify_qp, qp_handle, 0),
		ON(SOFT, POST_SEND, post_send, qp_handle, 4),
		ON(RXE | MLX, ATTACH_MCAST, attach_mcast, qp_handle, 0),
		ON(RXE | MLX, DETACH_MCAST, detach_mcast, qp_handle, 0),
		ON(ALL, DESTROY_QP, destroy_qp, qp_handle, 4),
		ON(ALL, CREATE_SRQ, create_srq, pd_handle, 64),
		ON(ALL, MODIFY_SRQ, modify_srq, srq_handle, 0),
		ON(ALL, QUERY_SRQ, query_srq, srq_handle, 16),
		ON(ALL, DESTROY_SRQ, destroy_srq, srq_handle, 4),
		ON(ROCE, CREATE_AH, create_ah, pd_handle, 64),
		ON(ROCE, DESTROY_AH, destroy_ah, ah_handle, 0),
	};
	u32 cq = new_cq()->handle, mr = new_mr(end_a.pd)->handle;
	u32 srq = create_srq(&end_a, 1)->handle;

	/* Each request is good, as far as it is read before its handles are. */
	const union request {
		struct ib_uverbs_rereg_mr rereg_mr;
		struct ib_uverbs_create_qp create_qp;
		struct ib_uverbs_post_send post_send;
		struct ib_uverbs_create_ah create_ah;
		u8 bytes[200];
	} good[IB_USER_VERBS_CMD_OPEN_QP] = {
		[CMD(REREG_MR)].rereg_mr = { .flags = IBV_REREG_MR_CHANGE_ACCESS },
		[CMD(CREATE_QP)].create_qp = {
			.pd_handle = end_a.pd->handle, .send_cq_handle = cq, .recv_cq_handle = cq,
			.srq_handle = srq, .qp_type = IBV_QPT_RC, .is_srq = 1,
		},
		[CMD(POST_SEND)].post_send = { .wqe_size = sizeof(struct ibv_send_wr) },
		[CMD(CREATE_AH)].create_ah = { .attr.port_num = 1 },
	};
	u8 out[256];

	for_each_row(row, rows) {
		const struct {
			const char *name;
			u32 handle;
			int answer;
		} mistakes[] = {
			{ " that does not exist", UNKNOWN, ENOENT },
			{ " of -1", ~0U, ENOENT },
			{ " of another type", strstr(row->name, "mr_") ? cq : mr, EINVAL },
		};
		union request in = good[row->command];

		if (!(row->kinds & kind_of_device()))
			continue;
		for_each_row(mistake, mistakes) {
			memcpy(in.bytes + row->handle_at, &mistake->handle, sizeof(u32));
			compare(row->name, mistake->name,
				raw_command(end_a.ctx->cmd_fd, row->command, &in, row->in_len, out,
					    row->out_len), mistake->answer);
		}
	}
	expect_eq(mismatches, 0);
}

/* Objects that are in use */

enum user { BY_MR, BY_MW, BY_QP, BY_SRQ, BY_AH };

static int dealloc_used_pd(long user)
{
	struct ibv_srq_init_attr srq = { .attr = { .max_wr = 1, .max_sge = 1 } };
	struct ibv_ah_attr path = path_to(&end_a, end_a.gid);
	struct ibv_qp_init_attr init = qp_like(IBV_QPT_RC);
	struct ibv_pd *pd = must(ibv_alloc_pd(end_a.ctx));

	if (user == BY_MR)
		new_mr(pd);
	else if (user == BY_MW)
		must(ibv_alloc_mw(pd, IBV_MW_TYPE_1));
	else if (user == BY_QP)
		must(ibv_create_qp(pd, &init));
	else if (user == BY_SRQ)
		must(ibv_create_srq(pd, &srq));
	else
		must(ibv_create_ah(pd, &path));
	return ibv_dealloc_pd(pd);
}

static int destroy_used_cq(long unused)
{
	return ibv_destroy_cq(new_qp(IBV_QPT_RC)->send_cq);
}

static int destroy_used_srq(long unused)
{
	struct ibv_qp_init_attr init = qp_like(IBV_QPT_RC);

	init.srq = create_srq(&end_a, 1);
	must(ibv_create_qp(end_a.pd, &init));
	return ibv_destroy_srq(init.srq);
}

static int destroy_attached_qp(long unused)
{
	union ibv_gid group = parse_gid("ff0e::77");
	struct ibv_qp *qp = new_qp(IBV_QPT_UD);

	expect_ok(ibv_attach_mcast(qp, &group, 0));
	return ibv_destroy_qp(qp);
}

static int dealloc_pd_twice(long unused)
{
	struct ibv_pd *pd = must(ibv_alloc_pd(end_a.ctx));
	struct ib_uverbs_dealloc_pd in = { pd->handle };

	expect_ok(ibv_dealloc_pd(pd));
	return raw_command(end_a.ctx->cmd_fd, CMD(DEALLOC_PD), &in, sizeof(in), NULL, 0);
}

static void in_use(void)
{
	static const struct row rows[] = {
		{ "a PD with a region", ALL, dealloc_used_pd, BY_MR, EBUSY },
		{ "a PD with a window", RXE, dealloc_used_pd, BY_MW, EBUSY },
		{ "a PD with a QP", ALL, dealloc_used_pd, BY_QP, EBUSY },
		{ "a PD with an SRQ", ALL, dealloc_used_pd, BY_SRQ, EBUSY },
		{ "a PD with an address handle", ROCE, dealloc_used_pd, BY_AH, EBUSY },
		{ "a CQ with a QP", ALL, destroy_used_cq, 0, EBUSY },
		{ "an SRQ with a QP", ALL, destroy_used_srq, 0, EBUSY },
		{ "a QP in a group", RXE | MLX, destroy_attached_qp, 0, EBUSY },
		{ "a PD that has gone", ALL, dealloc_pd_twice, 0, ENOENT },
	};

	run_rows(rows, ARRAY_SIZE(rows));
}

/* The device, and the creation of objects */

static int query_port(long port)
{
	return ibv_query_port(end_a.ctx, port, &(struct ibv_port_attr){});
}

static int query_gid(long from_end)
{
	struct ibv_port_attr port;

	expect_ok(ibv_query_port(end_a.ctx, 1, &port));
	return ibv_query_gid_ex(end_a.ctx, 1, port.gid_tbl_len + from_end,
				&(struct ibv_gid_entry){}, 0);
}

static int query_gid_of_port(long port)
{
	return ibv_query_gid_ex(end_a.ctx, port, 0, &(struct ibv_gid_entry){}, 0);
}

static int query_gid_table(long room)
{
	return -ibv_query_gid_table(end_a.ctx, &(struct ibv_gid_entry){}, room, 0);
}

static int run_command(long number)
{
	u64 in[8] = {}, out[8];

	return raw_command(end_a.ctx->cmd_fd, number, in, sizeof(in), out, sizeof(out));
}

static int reg_with_access(long access)
{
	return made(ibv_reg_mr_iova2(end_a.pd, new_pages(PROT_READ | PROT_WRITE), PAGE, 0, access));
}

static int reg_for_writing(long protection)
{
	return made(ibv_reg_mr(end_a.pd, new_pages(protection), PAGE, IBV_ACCESS_LOCAL_WRITE));
}

static int reg_of_length(long length)
{
	return made(ibv_reg_mr(end_a.pd, new_pages(PROT_READ | PROT_WRITE), length, 0));
}

static int reg_at_address(long address)
{
	return made(ibv_reg_mr(end_a.pd, (void *)address, PAGE, 0));
}

static int reg_at_iova(long iova)
{
	return made(ibv_reg_mr_iova(end_a.pd, new_pages(PROT_READ | PROT_WRITE), PAGE, iova, 0));
}

static int reg_zero_based(long offset)
{
	return made(ibv_reg_mr(end_a.pd, new_pages(PROT_READ | PROT_WRITE) + offset, PAGE,
			       IBV_ACCESS_ZERO_BASED));
}

static int rereg_with_flags(long flags)
{
	struct ib_uverbs_rereg_mr in = { .mr_handle = new_mr(end_a.pd)->handle, .flags = flags,
					 .pd_handle = UNKNOWN };
	struct ib_uverbs_rereg_mr_resp out;

	return raw_command(end_a.ctx->cmd_fd, CMD(REREG_MR), &in, sizeof(in), &out, sizeof(out));
}

static int alloc_window(long type)
{
	return made(ibv_alloc_mw(end_a.pd, type));
}

static int create_cq_of_size(long entries)
{
	return made(ibv_create_cq(end_a.ctx, entries, NULL, NULL, 0));
}

static int create_cq_over_limit(long unused)
{
	return create_cq_of_size(device.max_cqe + 1);
}

static int create_cq_past_vectors(long unused)
{
	return made(ibv_create_cq(end_a.ctx, 1, NULL, NULL, end_a.ctx->num_comp_vectors));
}

static int create_cq_on_descriptor(long fd)
{
	struct ibv_comp_channel channel = { .context = end_a.ctx, .fd = fd };

	return made(ibv_create_cq(end_a.ctx, 1, NULL, &channel, 0));
}

static int create_cq_on_foreign_channel(long unused)
{
	return create_cq_on_descriptor(must(ibv_create_comp_channel(end_b.ctx))->fd);
}

static int resize_cq(long entries)
{
	return ibv_resize_cq(new_cq(), entries);
}

static int create_srq_of_size(long entries)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = entries, .max_sge = 1 } };

	return made(ibv_create_srq(end_a.pd, &init));
}

static int modify_srq(long mask)
{
	return ibv_modify_srq(create_srq(&end_a, 4), &(struct ibv_srq_attr){ .max_wr = 100 }, mask);
}

static int limit_srq(long limit)
{
	return ibv_modify_srq(create_srq(&end_a, 4), &(struct ibv_srq_attr){ .srq_limit = limit },
			      IBV_SRQ_LIMIT);
}

/* The libraries catch some types themselves. */
static int create_qp_of_type(long type)
{
	u32 cq = new_cq()->handle;
	struct ib_uverbs_create_qp in = {
		.pd_handle = end_a.pd->handle, .send_cq_handle = cq, .recv_cq_handle = cq,
		.max_send_wr = 1, .qp_type = type,
	};
	u64 out[16];

	return raw_command(end_a.ctx->cmd_fd, CMD(CREATE_QP), &in, sizeof(in), out, sizeof(out));
}

static int create_raw_qp_as_user(long unused)
{
	struct ibv_qp_init_attr init = qp_like(IBV_QPT_RAW_PACKET);
	int err;

	/* write() would refuse the changed credentials, but the library uses ioctl(). */
	drop_privilege();
	err = made(ibv_create_qp(end_a.pd, &init));
	regain_privilege();
	return err;
}

static int create_qp_with_flag(long flag)
{
	struct ibv_cq *cq = new_cq();

	return made(ibv_create_qp_ex(end_a.ctx, &(struct ibv_qp_init_attr_ex){
		.send_cq = cq, .recv_cq = cq, .cap = { 1, 1, 1, 1 }, .qp_type = IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS, .pd = end_a.pd,
		.create_flags = flag,
	}));
}

static int create_qp_over_limit(long offset)
{
	struct ibv_qp_init_attr init = qp_like(IBV_QPT_RC);

	*(u32 *)((void *)&init.cap + offset) = BIT(22);
	return made(ibv_create_qp(end_a.pd, &init));
}

#define CAP(member) offsetof(struct ibv_qp_cap, member)

enum path_flaw { NOT_GLOBAL, SECOND_PORT, EMPTY_GID, OTHER_FAMILY };

static int create_flawed_ah(long flaw)
{
	struct ibv_ah_attr path = path_to(&end_a, end_a.gid);

	path.is_global = flaw != NOT_GLOBAL;
	path.port_num = flaw == SECOND_PORT ? 2 : 1;
	if (flaw == EMPTY_GID)
		path.grh.sgid_index = 100;
	if (flaw == OTHER_FAMILY)
		path.grh.dgid = parse_gid("2001:db8::1");
	return made(ibv_create_ah(end_a.pd, &path));
}

static int attach_qp_of_type(long type)
{
	union ibv_gid group = parse_gid("ff0e::77");

	return ibv_attach_mcast(new_qp(type), &group, 0);
}

static int attach_to_unicast(long unused)
{
	return ibv_attach_mcast(new_qp(IBV_QPT_UD), &end_a.gid, 0);
}

static int detach_unattached(long unused)
{
	union ibv_gid group = parse_gid("ff0e::77");

	return ibv_detach_mcast(new_qp(IBV_QPT_UD), &group, 0);
}

static void arguments(void)
{
	static const struct row rows[] = {
		{ "port 0", ALL, query_port, 0, EINVAL },
		{ "port 2", ALL, query_port, 2, EINVAL },
		{ "an empty GID", ROCE, query_gid, -1, ENODATA },
		{ "a GID past the table", ALL, query_gid, 0, EINVAL },
		{ "a GID of port 2", ALL, query_gid_of_port, 2, EINVAL },
		{ "too little room for the GIDs", ROCE, query_gid_table, 1, EINVAL },
		{ "a command that was never used", ALL, run_command, CMD(REG_SMR), EOPNOTSUPP },
		{ "polling by command", SOFT | MLX, run_command, CMD(POLL_CQ), EOPNOTSUPP },
		{ "receiving by command", RXE | CARDS, run_command, CMD(POST_RECV), EOPNOTSUPP },
		{ "an XRC domain", SOFT | BNXT, run_command, CMD(OPEN_XRCD), EOPNOTSUPP },
		{ "a command with an unknown flag", ALL, run_command, BIT(8), EINVAL },

		{ "remote write alone", ALL, reg_with_access, IBV_ACCESS_REMOTE_WRITE, EINVAL },
		{ "remote atomics alone", ALL, reg_with_access, IBV_ACCESS_REMOTE_ATOMIC, EINVAL },
		{ "an unknown right", ALL, reg_with_access, BIT(15), EINVAL },
		{ "an unknown optional right", ALL, reg_with_access, BIT(25), 0 },
		{ "paging on demand", SIW | BNXT, reg_with_access, IBV_ACCESS_ON_DEMAND,
		  EOPNOTSUPP },
		{ "writing to read-only memory", ALL, reg_for_writing, PROT_READ, EFAULT },
		{ "memory that is not mapped", ALL, reg_at_address, PAGE, EFAULT },
		{ "a length that wraps", ALL, reg_of_length, -PAGE, EINVAL },
		{ "a region of no bytes", ALL, reg_of_length, 0, 0, OTHER(CARDS, EINVAL),
		  INTREE(SOFT, EINVAL) },
		{ "an iova elsewhere in the page", ALL, reg_at_iova, 8, EINVAL },
		{ "a zero-based region", SOFT | MLX, reg_zero_based, 0, 0,
		  INTREE(RXE, EOPNOTSUPP) },
		{ "one that starts in mid-page", SIW | MLX, reg_zero_based, 8, 0,
		  OTHER(MLX, EINVAL), INTREE(MLX, 0) },
		{ "reregistering nothing", RXE | MLX, rereg_with_flags, 0, EINVAL },
		{ "an unknown change to one", RXE | MLX, rereg_with_flags, BIT(9), EOPNOTSUPP },
		{ "reregistering in no PD", RXE | MLX, rereg_with_flags, IBV_REREG_MR_CHANGE_PD,
		  ENOENT },
		{ "a window of type 3", RXE, alloc_window, 3, EINVAL },
		{ "a window where there are none", SIW | CARDS, alloc_window, 1, EOPNOTSUPP },

		{ "a CQ of no entries", ALL, create_cq_of_size, 0, EINVAL },
		{ "a CQ of -1 entries", ALL, create_cq_of_size, -1, EINVAL },
		{ "a CQ over the limit", SOFT | BNXT, create_cq_over_limit, 0, EINVAL },
		{ "a vector past the last", ALL, create_cq_past_vectors, 0, EINVAL },
		{ "a channel that is not open", ALL, create_cq_on_descriptor, 999, EBADF },
		{ "a descriptor that is no channel", ALL, create_cq_on_descriptor, 1, EBADF },
		{ "another context's channel", ALL, create_cq_on_foreign_channel, 0, EBADF },
		{ "resizing a CQ to nothing", RXE, resize_cq, 0, EINVAL },

		{ "an SRQ of no entries", SOFT, create_srq_of_size, 0, EINVAL },
		{ "an SRQ over the limit", SOFT | MLX, create_srq_of_size, BIT(28), EINVAL },
		{ "resizing an SRQ", SIW | CARDS, modify_srq, IBV_SRQ_MAX_WR, EINVAL,
		  OTHER(SIW, EOPNOTSUPP) },
		{ "an unknown attribute of an SRQ", SOFT | MLX, modify_srq, BIT(5), 0 },
		{ "an SRQ's limit above its size", ALL, limit_srq, 1000, EINVAL },

		{ "QP 0", ALL, create_qp_of_type, 0, EINVAL },
		{ "QP 1", ALL, create_qp_of_type, 1, EINVAL },
		{ "a QP of an unknown type", ALL, create_qp_of_type, 77, EINVAL },
		{ "a UD QP on iWARP", SIW, create_qp_of_type, IBV_QPT_UD, EOPNOTSUPP },
		{ "an XRC QP", SOFT, create_qp_of_type, IBV_QPT_XRC_SEND, EOPNOTSUPP },
		{ "a driver's QP", SOFT, create_qp_of_type, IBV_QPT_DRIVER, EOPNOTSUPP },
		{ "a raw packet QP", SOFT, create_qp_of_type, IBV_QPT_RAW_PACKET, EOPNOTSUPP },
		{ "one without CAP_NET_RAW", SOFT, create_raw_qp_as_user, 0, EPERM },
		{ "a flag of UD on an RC QP", MLX, create_qp_with_flag,
		  IBV_QP_CREATE_BLOCK_SELF_MCAST_LB, EINVAL },
		{ "too many sends", SOFT | MLX, create_qp_over_limit, CAP(max_send_wr), EINVAL },
		{ "too many receives", SOFT | MLX, create_qp_over_limit, CAP(max_recv_wr), EINVAL },
		{ "too many SGEs", SOFT | MLX, create_qp_over_limit, CAP(max_send_sge), EINVAL },
		{ "too much inline", SOFT | MLX, create_qp_over_limit, CAP(max_inline_data),
		  EINVAL },

		{ "an address with no GID", ROCE, create_flawed_ah, NOT_GLOBAL, EINVAL },
		{ "an address on port 2", RXE, create_flawed_ah, SECOND_PORT, EINVAL },
		{ "an address from an empty GID", BNXT, create_flawed_ah, EMPTY_GID, ENODATA },
		{ "an address of the other family", ROCE, create_flawed_ah, OTHER_FAMILY, EINVAL },
		{ "an RC QP in a group", RXE | MLX, attach_qp_of_type, IBV_QPT_RC, EINVAL },
		{ "a unicast group", RXE | MLX, attach_to_unicast, 0, EINVAL },
		{ "leaving a group never joined", RXE | MLX, detach_unattached, 0, EINVAL },
	};

	run_rows(rows, ARRAY_SIZE(rows));
}

/* A QP's attributes and states */

/* One number of the step up to a state has this value, and the mask has these bits toggled. */
struct spoiler {
	enum ibv_qp_state state;
	struct field field;
	u64 value;
	int toggled;
};

static int step(long arg)
{
	const struct spoiler *spoiler = (const void *)arg;
	struct pair *p = new_pair(.unconnected = true, .depth = 2, .sges = 1);
	struct ibv_qp_attr attr;
	int err, mask;

	bring_up(&p->a, spoiler->state - 1);
	mask = step_attr(&p->a, spoiler->state, &attr) ^ spoiler->toggled;
	attr.alt_ah_attr = attr.ah_attr;
	attr.alt_port_num = 1;
	set_field(&attr, &spoiler->field, spoiler->value);
	err = ibv_modify_qp(p->a.qp, &attr, mask);
	destroy_pair(p);
	return err;
}

#define STEP(state, ...) ((long)&(const struct spoiler){ IBV_QPS_##state, __VA_ARGS__ })
#define WITH(state, member, value)	STEP(state, FIELD(struct ibv_qp_attr, member), value)
#define TOGGLE(state, bit)		STEP(state, .toggled = (bit))

static int move_new_qp(long state)
{
	return ibv_modify_qp(new_qp(IBV_QPT_RC), &(struct ibv_qp_attr){ .qp_state = state },
			     IBV_QP_STATE);
}

static int send_on_new_qp(long unused)
{
	struct pair *p = new_pair(.unconnected = true);
	int result = try_post(&p->a, IBV_WR_SEND, .len = 8);

	/* libsiw returns -1. */
	return result < 0 ? errno : result;
}

static int set_controlled_qkey_as_user(long unused)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1, .qkey = BIT(31) };
	struct ibv_qp *qp = new_qp(IBV_QPT_UD);
	int err;

	drop_privilege();
	err = ibv_modify_qp(qp, &attr, step_mask(IBV_QPT_UD, IBV_QPS_INIT));
	regain_privilege();
	return err;
}

static void qp_attributes(void)
{
	const struct row rows[] = {
		{ "from RESET to RTR", ROCE, move_new_qp, IBV_QPS_RTR, EINVAL },
		{ "from RESET to RTS", ALL, move_new_qp, IBV_QPS_RTS, EINVAL },
		{ "from RESET to ERR", ALL, move_new_qp, IBV_QPS_ERR, EINVAL, OTHER(SIW, 0) },
		{ "to an unknown state", ALL, move_new_qp, 9, EINVAL },
		{ "a send in RESET", SOFT, send_on_new_qp, 0, EINVAL, OTHER(SIW, ENOTCONN) },
		{ "a controlled Q_Key", ROCE, set_controlled_qkey_as_user, 0, EPERM },
		{ "a missing attribute", ROCE, step, TOGGLE(INIT, IBV_QP_PORT), EINVAL },
		{ "an attribute of UD", ROCE, step, TOGGLE(INIT, IBV_QP_QKEY), EINVAL },
		{ "new capacities", ROCE, step, TOGGLE(INIT, IBV_QP_CAP), EINVAL },
		{ "an unknown attribute", ROCE, step, TOGGLE(INIT, BIT(22)), EOPNOTSUPP },
		{ "an alternate path", ROCE, step, TOGGLE(RTR, IBV_QP_ALT_PATH), EINVAL },
		{ "port 2", ROCE, step, WITH(INIT, port_num, 2), EINVAL },
		{ "a second P_Key", RXE | MLX, step, WITH(INIT, pkey_index, 1000), EINVAL,
		  INTREE(RXE, 0) },
		{ "a path with no GID", ROCE, step, WITH(RTR, ah_attr.is_global, 0), EINVAL },
		{ "a path on port 2", ROCE, step, WITH(RTR, ah_attr.port_num, 2), EINVAL },
		{ "a path from an empty GID", ROCE, step, WITH(RTR, ah_attr.grh.sgid_index, 100),
		  ENODATA },
		{ "an MTU of 0", RXE | MLX, step, WITH(RTR, path_mtu, 0), EINVAL, INTREE(RXE, 0) },
		{ "an MTU of 8192", RXE | MLX, step, WITH(RTR, path_mtu, IBV_MTU_4096 + 1),
		  EINVAL },
		{ "too many reads by the peer", ROCE, step, WITH(RTR, max_dest_rd_atomic, 255),
		  EINVAL, INTREE(RXE, 0) },
		{ "a QP number of 32 bits", ROCE, step, WITH(RTR, dest_qp_num, 0x11000022), 0 },
		{ "a PSN of 32 bits", ROCE, step, WITH(RTR, rq_psn, ~0U), 0 },
		{ "an RNR timer of 40", ROCE, step, WITH(RTR, min_rnr_timer, 40), 0 },
		{ "too many reads", RXE | MLX, step, WITH(RTS, max_rd_atomic, 255), EINVAL },
		{ "10 retries", ROCE, step, WITH(RTS, retry_cnt, 10), 0 },
		{ "10 RNR retries", ROCE, step, WITH(RTS, rnr_retry, 10), 0 },
		{ "a time-out of 32", ROCE, step, WITH(RTS, timeout, 32),
		  EINVAL, INTREE(CARDS, 0) },
	};

	run_rows(rows, ARRAY_SIZE(rows));
}

/* rdma_cm */

enum stage { IDLE, BOUND, LISTENING, RESOLVED, ROUTED, ASKED, ACCEPTED, CONNECTED };

static struct link the_link;

/* The in-tree stack takes a minute to destroy an id that is still waiting for an answer. */
static void end_connection(void)
{
	hang_up(&the_link);
}

static void reject_request(void)
{
	rdma_reject(the_link.server, NULL, 0);
}

static void reject_reply(void)
{
	rdma_reject(the_link.client, NULL, 0);
}

/* From ASKED on it is the server's. */
static struct rdma_cm_id *id_that_is(enum stage stage)
{
	struct rdma_cm_id *id = new_id(&end_a, RDMA_PS_TCP);

	if (stage == BOUND || stage == LISTENING)
		expect(!rdma_bind_addr(id, address_of(&end_a, 0)));
	if (stage == LISTENING)
		expect(!rdma_listen(id, 1));
	if (stage == RESOLVED) {
		expect(!rdma_resolve_addr(id, NULL, address_of(&end_a, 9), RESOLVE_MS));
		expect_cm(id, ADDR_RESOLVED);
	}
	if (stage == ROUTED)
		resolve(id, NULL, address_of(&end_a, 9));
	if (stage < ASKED)
		return id;

	the_link = new_link();
	request(&the_link);
	if (stage >= ACCEPTED)
		reply(&the_link);
	if (stage == CONNECTED)
		confirm(&the_link);
	after_row = stage == ASKED ? reject_request :
		    stage == ACCEPTED ? reject_reply : end_connection;
	return the_link.server;
}

static int create_id(long space)
{
	struct rdma_cm_id *id;

	return done(rdma_create_id(new_channel(&end_a), &id, NULL, space));
}

static int disconnect_unknown_id(long unused)
{
	return raw_disconnect_id(new_channel(&end_a)->fd, UNKNOWN);
}

static int listen_by_other_channel(long unused)
{
	struct rdma_cm_id *id = id_that_is(BOUND);

	id->channel = new_channel(&end_a);
	return done(rdma_listen(id, 1));
}

static int run_cm_command(long number)
{
	const u32 header[2] = { number };

	return raw_write(new_channel(&end_a)->fd, header, sizeof(header));
}

static int set_option_at_level(long level)
{
	return done(rdma_set_option(id_that_is(IDLE), level, 99, &(int){ 1 }, sizeof(int)));
}

static int set_wide_tos(long unused)
{
	return done(set_flag(id_that_is(IDLE), RDMA_OPTION_ID_TOS, 1));
}

static int set_ack_timeout(long timeout)
{
	return done(set_byte(id_that_is(IDLE), RDMA_OPTION_ID_ACK_TIMEOUT, timeout));
}

static int reuse_address(long stage)
{
	return done(set_flag(id_that_is(stage), RDMA_OPTION_ID_REUSEADDR, 1));
}

static int keep_to_family(long stage)
{
	return done(set_flag(id_that_is(stage), RDMA_OPTION_ID_AFONLY, 1));
}

static int bind_id(long stage)
{
	return done(rdma_bind_addr(id_that_is(stage), address_of(&end_a, 0)));
}

static int bind_to(long text)
{
	return done(rdma_bind_addr(id_that_is(IDLE), address((const char *)text, 0)));
}

static int bind_to_taken_port(long unused)
{
	u16 port = port_of(id_that_is(BOUND));

	return done(rdma_bind_addr(id_that_is(IDLE), address_of(&end_a, port)));
}

static int listen_on(long stage)
{
	return done(rdma_listen(id_that_is(stage), 1));
}

static int resolve_addr(long stage)
{
	return done(rdma_resolve_addr(id_that_is(stage), NULL, address_of(&end_a, 9), RESOLVE_MS));
}

static int resolve_ipv6_from(long text)
{
	return done(rdma_resolve_addr(id_that_is(IDLE), address((const char *)text, 0),
				      address("2001:db8::1", 9), RESOLVE_MS));
}

static int resolve_route(long stage)
{
	return done(rdma_resolve_route(id_that_is(stage), RESOLVE_MS));
}

static int resolve_route_within(long timeout)
{
	return done(rdma_resolve_route(id_that_is(RESOLVED), timeout));
}

static int connect_id(long stage)
{
	struct rdma_cm_id *id = id_that_is(stage);

	return done(rdma_connect(id, own_qp(id)));
}

static int accept_id(long stage)
{
	struct rdma_cm_id *id = id_that_is(stage);

	return done(rdma_accept(id, own_qp(id)));
}

static int reject_id(long stage)
{
	return done(rdma_reject(id_that_is(stage), NULL, 0));
}

static int notify_id(long stage)
{
	return done(rdma_notify(id_that_is(stage), IBV_EVENT_COMM_EST));
}

static int disconnect_id(long stage)
{
	return done(rdma_disconnect(id_that_is(stage)));
}

static int join_in_space(long space)
{
	struct rdma_cm_id *id = new_id(&end_a, space);

	expect(!rdma_bind_addr(id, address_of(&end_a, 0)));
	return done(rdma_join_multicast(id, address("239.1.1.1", 0), NULL));
}

static int join_unbound(long unused)
{
	return done(rdma_join_multicast(new_id(&end_a, RDMA_PS_UDP), address("239.1.1.1", 0),
					NULL));
}

static void connection_manager(void)
{
	const struct row rows[] = {
		{ "an unknown port space", ALL, create_id, 0x1234, EINVAL },
		{ "the port space of IPoIB", ALL, create_id, RDMA_PS_IPOIB, EINVAL,
		  INTREE(ALL, 0) },
		{ "an id that does not exist", ALL, disconnect_unknown_id, 0, ENOENT },
		{ "another channel's id", ALL, listen_by_other_channel, 0, EINVAL },
		{ "GET_OPTION", ALL, run_cm_command, 13, ENOSYS },
		{ "an unknown command", ALL, run_cm_command, 99, EINVAL },
		{ "an unknown option", ALL, set_option_at_level, RDMA_OPTION_ID, ENOSYS },
		{ "an unknown level", ALL, set_option_at_level, 99, ENOSYS },
		{ "an option of the wrong size", ALL, set_wide_tos, 0, EINVAL },
		{ "an ACK time-out of 32", ALL, set_ack_timeout, 32, EINVAL, INTREE(ALL, 0) },
		{ "REUSEADDR when bound", ALL, reuse_address, BOUND, 0 },
		{ "REUSEADDR when listening", ALL, reuse_address, LISTENING, EINVAL },
		{ "AFONLY when bound", ALL, keep_to_family, BOUND, 0 },
		{ "AFONLY when resolved", ALL, keep_to_family, RESOLVED, EINVAL },

		{ "binding twice", ALL, bind_id, BOUND, EINVAL },
		{ "binding to a stranger", ALL, bind_to, (long)"198.51.100.9", EADDRNOTAVAIL },
		{ "binding with no scope", ALL, bind_to, (long)"fe80::1", EINVAL },
		{ "binding to a port in use", ALL, bind_to_taken_port, 0, EADDRINUSE },
		{ "listening twice", ALL, listen_on, LISTENING, EINVAL },
		{ "listening when resolved", ALL, listen_on, RESOLVED, EINVAL },
		{ "resolving twice", ALL, resolve_addr, RESOLVED, EINVAL },
		{ "resolving when listening", ALL, resolve_addr, LISTENING, EINVAL },
		{ "resolving IPv6 from IPv4", ALL, resolve_ipv6_from, (long)"192.0.2.1", EINVAL },
		{ "resolving it from any IPv4", ALL, resolve_ipv6_from, (long)"0.0.0.0", 0,
		  INTREE(ALL, EINVAL) },
		{ "a route before the address", ALL, resolve_route, BOUND, EINVAL },
		{ "a second route", ALL, resolve_route, ROUTED, EINVAL },
		{ "a route in no time", ALL, resolve_route_within, 0, EINVAL },

		{ "connecting before the route", ALL, connect_id, RESOLVED, EINVAL },
		{ "connecting a request", ALL, connect_id, ASKED, EINVAL },
		{ "accepting on a listener", ALL, accept_id, LISTENING, EINVAL },
		{ "accepting twice", ROCE, accept_id, CONNECTED, EINVAL },
		{ "rejecting with no request", ALL, reject_id, ROUTED, EINVAL },
		{ "rejecting on a listener", ALL, reject_id, LISTENING, EINVAL },
		{ "rejecting after accepting", ROCE, reject_id, ACCEPTED, 0 },
		{ "rejecting a connection", ALL, reject_id, CONNECTED, EINVAL },
		{ "traffic before accepting", ROCE, notify_id, ASKED, EINVAL },
		{ "traffic after accepting", ROCE, notify_id, ACCEPTED, 0 },
		{ "traffic on a connection", ALL, notify_id, CONNECTED, EISCONN, INTREE(SIW, 0) },
		{ "disconnecting before connecting", ALL, disconnect_id, ROUTED, EINVAL },
		{ "disconnecting a listener", ALL, disconnect_id, LISTENING, 0,
		  OTHER(SIW, EINVAL) },
		{ "disconnecting a request", ALL, disconnect_id, ASKED, 0 },
		{ "joining with an RC id", ALL, join_in_space, RDMA_PS_TCP, EINVAL },
		{ "joining with a UD id", ROCE, join_in_space, RDMA_PS_UDP, 0 },
		{ "joining with no device", ALL, join_unbound, 0, EINVAL },
	};

	run_rows(rows, ARRAY_SIZE(rows));
}

/* $REMOVE is a command that takes the device away. A program can then still clean up. */
static void after_removal(void)
{
	struct pair *p = new_pair(.channel = true);
	struct ibv_srq *srq = create_srq(&end_a, 1);
	struct rdma_cm_id *id = id_that_is(BOUND);
	struct ibv_cq *cq;
	void *context;

	/* The library waits until it has acknowledged as many events as the kernel has counted. */
	expect_ok(ibv_req_notify_cq(p->b.recv_cq, 0));
	expect_works(p);
	expect_ok(ibv_get_cq_event(p->b.channel, &cq, &context));
	ibv_ack_cq_events(cq, 1);
	expect_ok(system(must(getenv("REMOVE"))));

	expect_cm(id, DEVICE_REMOVAL);
	expect_errno(rdma_listen(id, 1), ENXIO);
	expect(!rdma_destroy_id(id));
	expect_errno(!ibv_alloc_pd(end_a.ctx), EIO);
	expect_eq(set_state(&p->a, IBV_QPS_ERR), EIO);
	destroy_pair(p);
	expect_ok(ibv_destroy_srq(srq));
	expect_ok(ibv_dealloc_pd(end_a.pd));
}

static const struct test_case cases[] = {
	CASE(handles),
	CASE(in_use),
	CASE(arguments),
	CASE(qp_attributes),
	CASE(connection_manager),
	CASE(after_removal, "rxe and siw wait for the program"),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
