// SPDX-License-Identifier: GPL-2.0
/* The uverbs commands, by write() and through the ioctl tunnel. */
#include <sys/mman.h>

#include "verbs_file.h"

#define command(name, in, out_size)	send_command(name, &(in), sizeof(in), out_size)
#define handle_of(kind, create)		(some_object(kind, create)->handle)

static void create(enum kind kind, bool accepted)
{
	if (accepted)
		remember(kind, verbs_memory->reply.handle);
}

void get_context(void)
{
	struct ib_uverbs_get_context in = {};

	command(CMD(GET_CONTEXT), in, SIZE(get_context_resp));
}

static void begin(void)
{
	open_verbs_file();
	get_context();
}

static void query_device(void)
{
	struct ib_uverbs_query_device in = {};

	if (pick(2))
		command(CMD(QUERY_DEVICE), in, SIZE(query_device_resp));
	else
		command(EX(QUERY_DEVICE), in, one_of(SIZE(ex_query_device_resp), 400, 184));
}

static void query_port(void)
{
	struct ib_uverbs_query_port in = { .port_num = number(1) };

	command(CMD(QUERY_PORT), in, SIZE(query_port_resp));
}

void alloc_pd(void)
{
	struct ib_uverbs_alloc_pd in = {};

	create(PD, command(CMD(ALLOC_PD), in, SIZE(alloc_pd_resp)));
}

static void create_channel(void)
{
	struct ib_uverbs_create_comp_channel in = {};

	create(CHANNEL, command(CMD(CREATE_COMP_CHANNEL), in, SIZE(create_comp_channel_resp)));
}

void create_cq(void)
{
	struct {
		u64 response;
		struct ib_uverbs_ex_create_cq extended;
	} in = { .extended = { 1, number(4), number(0), -1 } };

	if (sometimes())
		in.extended.comp_channel = handle_of(CHANNEL, create_channel);
	if (pick(2)) {
		in.extended.flags = number(pick(3));
		create(CQ, command(EX(CREATE_CQ), in.extended, SIZE(ex_create_cq_resp)));
	} else {
		create(CQ, send_command(CMD(CREATE_CQ), &in, SIZE(create_cq),
					SIZE(create_cq_resp)));
	}
}

static void resize_cq(void)
{
	struct ib_uverbs_resize_cq in = { 0, handle_of(CQ, create_cq), number(one_of(9, 1, 300)) };

	command(CMD(RESIZE_CQ), in, SIZE(resize_cq_resp));
}

static void arm_cq(void)
{
	struct ib_uverbs_req_notify_cq in = { handle_of(CQ, create_cq), pick(3) };

	command(CMD(REQ_NOTIFY_CQ), in, 0);
}

static void make_srq(void)
{
	struct ib_uverbs_create_srq in = {
		0, 1, handle_of(PD, alloc_pd), number(4), number(2), number(0)
	};

	create(SRQ, command(CMD(CREATE_SRQ), in, SIZE(create_srq_resp)));
}

static void modify_srq(void)
{
	struct ib_uverbs_modify_srq in = {
		handle_of(SRQ, make_srq), number(1 + pick(3)), number(20), number(pick(9))
	};

	command(CMD(MODIFY_SRQ), in, 0);
}

static void query_srq(void)
{
	struct ib_uverbs_query_srq in = { 0, handle_of(SRQ, make_srq) };

	command(CMD(QUERY_SRQ), in, SIZE(query_srq_resp));
}

static void create_qp(void)
{
	struct {
		u64 response;
		struct ib_uverbs_ex_create_qp extended;
	} in = {};
	struct ib_uverbs_ex_create_qp *qp = &in.extended;
	u8 type = one_of(IBV_QPT_RC, IBV_QPT_UD, IBV_QPT_UC);

	*qp = (struct ib_uverbs_ex_create_qp){
		1, handle_of(PD, alloc_pd), handle_of(CQ, create_cq), handle_of(CQ, create_cq), 0,
		number(4), number(4), number(1), number(1), number(0), pick(2), number(type),
		sometimes(),
	};
	if (qp->is_srq)
		qp->srq_handle = handle_of(SRQ, make_srq);
	if (pick(2) ? command(EX(CREATE_QP), *qp, SIZE(ex_create_qp_resp)) :
		      send_command(CMD(CREATE_QP), &in, SIZE(create_qp), SIZE(create_qp_resp)))
		remember(QP, verbs_memory->reply.handle)->type = type;
}

struct ib_uverbs_ah_attr some_path(void)
{
	static const char *const others[] = {
		"192.0.2.1", "239.1.2.3", "ff0e::1", "2001:db8::2", "198.51.100.1", "127.0.0.1",
		"::", "fe80::1", "192.0.2.9",
	};
	union ibv_gid other = parse_gid(*pick_row(others)), to = sometimes() ? other : end_b.gid;
	struct ib_uverbs_ah_attr path = {
		.grh = { .sgid_index = number(end_b.gid_index), .hop_limit = 64 },
		.is_global = !rarely(), .port_num = 1,
	};

	memcpy(path.grh.dgid, &to, sizeof(to));
	return path;
}

/* Mostly the next step towards RTS, with what that requires. */
void modify_qp(void)
{
	struct object *qp = some_object(QP, create_qp);
	u8 any = pick(IBV_QPS_ERR + 1), state = sometimes() ? any : qp->state + (qp->state < 3);
	struct ib_uverbs_ah_attr path = some_path();
	struct ib_uverbs_ex_modify_qp in = { {
		.dest = { .sgid_index = path.grh.sgid_index, .is_global = path.is_global,
			  .port_num = 1 },
		.qp_handle = qp->handle, .attr_mask = IBV_QP_STATE, .qp_state = state,
		.cur_qp_state = qp->state, .qkey = number(QKEY), .dest_qp_num = 0x7777,
		.path_mtu = number(IBV_MTU_1024), .max_rd_atomic = number(4),
		.max_dest_rd_atomic = number(4), .port_num = 1, .timeout = number(14),
		.qp_access_flags = number(ACCESS_REMOTE), .en_sqd_async_notify = pick(2),
	} };

	memcpy(in.base.dest.dgid, path.grh.dgid, sizeof(path.grh.dgid));
	if (state == qp->state + 1 && state <= IBV_QPS_RTS && qp->type <= IBV_QPT_UD)
		in.base.attr_mask = step_mask(qp->type, state);
	if (sometimes())
		in.base.attr_mask ^= BIT(pick(27));
	if (pick(2) ? command(EX(MODIFY_QP), in, SIZE(ex_modify_qp_resp)) :
		      command(CMD(MODIFY_QP), in.base, 0))
		qp->state = state;
}

void ask_qp(void)
{
	struct ib_uverbs_query_qp in = { 0, handle_of(QP, create_qp), number(0x1fffff) };

	command(CMD(QUERY_QP), in, SIZE(query_qp_resp));
}

void doorbell(void)
{
	struct ib_uverbs_post_send in = { 0, handle_of(QP, create_qp), number(0) };

	send_command(CMD(POST_SEND), &in, SIZE(post_send), SIZE(post_send_resp));
}

static void multicast(void)
{
	u32 which = pick(2) ? CMD(DETACH_MCAST) : CMD(ATTACH_MCAST);
	struct ib_uverbs_attach_mcast in = { .qp_handle = handle_of(QP, create_qp) };
	union ibv_gid group = parse_gid(pick(2) ? "ff0e::1" : "239.1.2.3");

	group.raw[15] += pick(4);
	memcpy(in.gid, &group, sizeof(group));
	command(which, in, 0);
}

static void create_ah(void)
{
	struct ib_uverbs_create_ah in = { 0, 1, handle_of(PD, alloc_pd), .attr = some_path() };

	create(AH, command(CMD(CREATE_AH), in, SIZE(create_ah_resp)));
}

static void reg_mr(void)
{
	u64 start = number((uintptr_t)verbs_memory->region + 8 * pick(256));
	struct ib_uverbs_reg_mr in = {
		0, start, number(one_of(PAGE, 1, 3 * PAGE, 0)), number(start),
		handle_of(PD, alloc_pd), number(ACCESS_ALL ^ pick(32)),
	};

	create(MR, command(CMD(REG_MR), in, SIZE(reg_mr_resp)));
}

static void rereg_mr(void)
{
	u64 start = number((uintptr_t)verbs_memory->region);
	struct ib_uverbs_rereg_mr in = {
		0, handle_of(MR, reg_mr), number(7 - pick(8)), start, number(PAGE), number(start),
		handle_of(PD, alloc_pd), number(ACCESS_ALL ^ pick(32)),
	};

	command(CMD(REREG_MR), in, SIZE(rereg_mr_resp));
}

static void alloc_mw(void)
{
	struct ib_uverbs_alloc_mw in = { 0, handle_of(PD, alloc_pd), number(1 + pick(2)) };

	create(MW, command(CMD(ALLOC_MW), in, SIZE(alloc_mw_resp)));
}

void destroy(void)
{
	static const struct {
		enum kind kind;
		void (*create)(void);
		u32 command;
		size_t out_size;
	} rows[] = {
		{ QP, create_qp, CMD(DESTROY_QP), SIZE(destroy_qp_resp) },
		{ CQ, create_cq, CMD(DESTROY_CQ), SIZE(destroy_cq_resp) },
		{ SRQ, make_srq, CMD(DESTROY_SRQ), SIZE(destroy_srq_resp) },
		{ PD, alloc_pd, CMD(DEALLOC_PD) },
		{ MR, reg_mr, CMD(DEREG_MR) },
		{ MW, alloc_mw, CMD(DEALLOC_MW) },
		{ AH, create_ah, CMD(DESTROY_AH) },
	}, *row;
	const struct object *object;
	u32 in[4] = {};

	/* The handle follows the address of the reply, if there is one. */
	row = pick_row(rows);
	object = some_object(row->kind, row->create);
	in[row->out_size ? 2 : 0] = object->handle;
	if (send_command(row->command, in, row->out_size ? 16 : 8, row->out_size) && !sometimes())
		forget(row->kind, object);
}

/* Any word of the provider's latest reply may be the offset of a ring. */
void map_ring(void)
{
	u64 offset = number(*pick_row(verbs_memory->provider_reply));
	size_t size = size_up_to(PAGE, 16 * PAGE);
	void *ring = mmap(NULL, size, PROT_READ | PROT_WRITE, rarely() ? MAP_PRIVATE : MAP_SHARED,
			  verbs_fd, offset);

	if (judge(ring == MAP_FAILED ? errno : 0))
		munmap(ring, size);
}

static void read_events(void)
{
	int fd = verbs_fd + 1 + pick(3);

	if (readable(fd))
		judge(read(fd, &verbs_memory->reply, size_up_to(16, PAGE)) < 0 ? errno : 0);
}

const struct target commands_target = {
	"commands", 100,
	ACTIONS(ACTION(get_context), ACTION(query_device), ACTION(query_port), ACTION(alloc_pd),
		ACTION(create_channel), ACTION(create_cq), ACTION(resize_cq), ACTION(arm_cq),
		ACTION(make_srq), ACTION(modify_srq), ACTION(query_srq), ACTION(create_qp),
		ACTION(modify_qp), ACTION(ask_qp), ACTION(doorbell), ACTION(multicast),
		ACTION(create_ah), ACTION(reg_mr), ACTION(rereg_mr), ACTION(alloc_mw),
		ACTION(destroy), ACTION(map_ring), ACTION(read_events)),
	SEEDS("modify_qp map_ring modify_qp modify_qp doorbell ask_qp destroy",
	      "create_qp:01 modify_qp modify_qp multicast multicast:01 create_ah",
	      "query_device query_port reg_mr rereg_mr alloc_mw destroy:04",
	      "modify_srq query_srq resize_cq arm_cq read_events"),
	set_up_verbs_file, begin, close_verbs_file,
};
