// SPDX-License-Identifier: GPL-2.0
/*
 * Alice has objects on a device, and Bob, who is told all their numbers, tries them.
 * He does so as himself, and again with every capability in a user namespace.
 */
#include <fcntl.h>
#include <libkeel.h>
#include <sched.h>
#include <sys/mman.h>

#include "lib/cm.h"
#include "lib/nldev.h"
#include "lib/pair.h"
#include "lib/raw.h"
#include "lib/raw_id.h"
#include "lib/user.h"

#define NUMBERS	32	/* more handles and offsets than Alice has */
#define PSN	0x123456

static struct pair *hers;
static void (*attempt)(void);

static void attempt_in_namespace(void)
{
	expect_ok(unshare(CLONE_NEWUSER));
	note("in a user namespace");
	attempt();
}

static void let_bob_try(void (*fn)(void))
{
	attempt = fn;
	as_user(BOB, fn);
	as_user(BOB, attempt_in_namespace);
}

static void alice_has(struct setup setup)
{
	expect(one_device());
	become(ALICE);
	open_ends();
	hers = create_pair(setup);
}

static void expect_unharmed(void)
{
	expect_untouched(&hers->a);
	expect_untouched(&hers->b);
	expect_no_event(&end_a);
	expect_no_event(&end_b);
	expect_works(hers);
}

static void try_handles(void)
{
	static const struct {
		u32 command;
		size_t in_len, out_len;
	} rows[] = {
		{ CMD(DEALLOC_PD), sizeof(struct ib_uverbs_dealloc_pd) },
		{ CMD(DEREG_MR), sizeof(struct ib_uverbs_dereg_mr) },
		{ CMD(DESTROY_CQ), sizeof(struct ib_uverbs_destroy_cq), 8 },
		{ CMD(DESTROY_QP), sizeof(struct ib_uverbs_destroy_qp), 4 },
		{ CMD(QUERY_QP), sizeof(struct ib_uverbs_query_qp), 256 },
		{ CMD(POST_SEND), sizeof(struct ib_uverbs_post_send), 4 },
	};
	int fd = must(open_context(&end_a))->cmd_fd;
	u8 out[256];

	for (u32 n = 0; n < NUMBERS; n++) {
		/* A handle comes first, or after the address of the reply. */
		const u32 in[8] = { n, 0, n };

		for_each_row(row, rows)
			expect_eq(raw_command(fd, row->command, in, row->in_len, out, row->out_len),
				  ENOENT);
		expect_errno(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, n * PAGE) == MAP_FAILED,
			     EINVAL);
	}
	expect_eq(ring_doorbell(hers->a.qp), EACCES);
}

static void handles_and_mappings(void)
{
	alice_has((struct setup){});
	expect(hers->a.qp->handle < NUMBERS);
	let_bob_try(try_handles);
	expect_unharmed();
}

/* Each failure ends a connection, so each try has a new one. */
static void try_keys(void)
{
	const struct side *target = &hers->b;
	struct pair *his;

	open_ends();
	his = new_pair();
	post(&his->a, IBV_WR_RDMA_WRITE, .at = target->mem - his->a.mem, .len = 8,
	     .lkey = target->mr->lkey);
	expect_send(&his->a, 0, IBV_WC_LOC_PROT_ERR);

	his = new_pair();
	post(&his->a, IBV_WR_RDMA_READ, .to = target->mem - his->b.mem, .len = 8,
	     .rkey = target->mr->rkey);
	expect_send(&his->a, 0, IBV_WC_REM_ACCESS_ERR);

	his = new_pair();
	fill_random(his->a.mem, 8);
	post(&his->a, IBV_WR_RDMA_WRITE, .to = target->mem - his->b.mem, .len = 8,
	     .rkey = target->mr->rkey);
	wait_until(state_of(&his->b) == IBV_QPS_ERR);

	his = new_pair();
	fill_random(his->a.mem, 8);
	post_recv(&his->b, .at = target->mem - his->b.mem, .len = 8, .lkey = target->mr->lkey);
	post(&his->a, IBV_WR_SEND, .len = 8);
	expect_recv(&his->b, 0, IBV_WC_LOC_PROT_ERR);

	his = new_pair();
	post_recv(&his->b, .len = 8);
	post(&his->a, IBV_WR_SEND_WITH_INV, .len = 8, .rkey = target->mr->rkey);
	expect(next_wc(his->b.recv_cq).status != IBV_WC_SUCCESS);
}

static void keys(void)
{
	alice_has((struct setup){});
	let_bob_try(try_keys);
	expect_unharmed();
}

/* He has her address, her QP's number and PSN, and her key: only his QP is not her peer. */
static void try_posing_as_peer(void)
{
	u64 drops = counter(&end_a, "drop_wrong_peer");
	struct side his;

	open_ends();
	create_side(&his, &end_a, &hers->b, hers->a.setup);
	bring_up(&his, IBV_QPS_RTS);
	fill_random(his.mem, 8);
	post(&his, IBV_WR_RDMA_WRITE, .len = 8);
	expect(counter(&end_a, "drop_wrong_peer") > drops);
}

static void roce_rc_peer(void)
{
	alice_has((struct setup){ .psn = PSN });
	let_bob_try(try_posing_as_peer);
	expect_unharmed();
}

static void roce_uc_peer(void)
{
	alice_has((struct setup){ .type = IBV_QPT_UC });
	let_bob_try(try_posing_as_peer);
	expect_unharmed();
}

static void try_address_handle(void)
{
	struct pair *his;

	open_ends();
	his = new_pair(.type = IBV_QPT_UD);
	post(&his->a, IBV_WR_SEND, .len = 8, .ah = hers->a.ah);
	expect_send(&his->a, 0, IBV_WC_LOC_QP_OP_ERR);
}

static void roce_address_handle(void)
{
	alice_has((struct setup){ .type = IBV_QPT_UD });
	let_bob_try(try_address_handle);
	expect_unharmed();
}

static void try_connecting_her_qp(void)
{
	struct rdma_conn_param param = { .qp_num = hers->a.qp->qp_num };
	struct link link;

	open_ends();
	link = new_link();
	expect_errno(rdma_connect(link.client, &param), EINVAL);
	request(&link);
	expect_errno(rdma_accept(link.server, &param), EINVAL);
	expect_why(EINVAL, "%s has no QP %u of this user and namespace", end_a.name, param.qp_num);
}

static void iwarp_qp_number(void)
{
	alice_has((struct setup){ .unconnected = true });
	let_bob_try(try_connecting_her_qp);
	expect_eq(state_of(&hers->a), IBV_QPS_RESET);
}

static struct link her_link;

static void try_ids_and_ports(void)
{
	int fd = new_channel(&end_a)->fd, other = new_channel(&end_a)->fd;
	u16 port = port_of(her_link.listener);
	struct rdma_cm_id *id;

	for (u32 n = 0; n < NUMBERS; n++) {
		int err = raw_disconnect_id(fd, n);

		/* The first is for her ids, and the second for the numbers that are free. */
		expect(err == EINVAL || err == ENOENT);
		expect_eq(raw_destroy_id(fd, n), err);
		expect_eq(raw_migrate_id(fd, n, other), err);
	}

	id = new_id(&end_a, RDMA_PS_TCP);
	expect_ok(set_flag(id, RDMA_OPTION_ID_REUSEADDR, 1));
	expect_errno(rdma_bind_addr(id, address_of(&end_b, port)), EADDRINUSE);
	expect_errno(rdma_bind_addr(id, address("0.0.0.0", port)), EADDRINUSE);

	/* A port of the other family is free, but cannot be widened to hers. */
	expect_ok(set_flag(id, RDMA_OPTION_ID_AFONLY, 1));
	expect_ok(rdma_bind_addr(id, address("::", port)));
	expect_ok(set_flag(id, RDMA_OPTION_ID_AFONLY, 0));
	expect_errno(rdma_listen(id, 1), EADDRINUSE);
}

static void ids_and_ports(void)
{
	become(ALICE);
	open_ends();
	her_link = connected_link();
	let_bob_try(try_ids_and_ports);
	expect_quiet(her_link.client);
	expect_quiet(her_link.server);
	hang_up(&her_link);

	her_link.client = new_client(RDMA_PS_TCP, address_of(&end_b, port_of(her_link.listener)));
	request(&her_link);
}

static void try_records(void)
{
	struct ibv_context *ctx = must(open_context(&end_a));
	const char *text;

	for (int i = 0; i < 300; i++)
		expect(!ibv_create_cq(ctx, 1, NULL, NULL, 2000 + i));
	text = refusals(0);
	expect(strstr(text, "vector is 2299") && !strstr(text, "vector is 1999"));
}

/* He can neither read hers nor push it out. */
static void refusal_records(void)
{
	become(ALICE);
	expect(!ibv_create_cq(must(open_context(&end_a)), 1, NULL, NULL, 1999));
	let_bob_try(try_records);
	expect_why(EINVAL, "the completion vector is 1999, *");
}

struct secrets {
	int entries, keys, psns;
};

static void count_secrets(const struct nlattr *entry, void *arg)
{
	struct secrets *found = arg;

	found->entries++;
	found->keys += nl_find(entry, ATTR(RES_RKEY)) || nl_find(entry, ATTR(RES_LKEY));
	found->psns += (nl_u32(entry, ATTR(RES_SQ_PSN)) == PSN) +
		       (nl_u32(entry, ATTR(RES_RQ_PSN)) == PSN);
}

static void expect_secrets(int keys, int psns)
{
	struct secrets found = {};

	nl_dump(&end_a, NL(RES_QP_GET), count_secrets, &found);
	nl_dump(&end_a, NL(RES_MR_GET), count_secrets, &found);
	expect(found.entries >= 4);
	expect_eq(found.keys, keys);
	expect_eq(found.psns, over_iwarp() ? 0 : psns);
}

static void try_lists(void)
{
	expect_secrets(0, 0);
}

static void resource_lists(void)
{
	alice_has((struct setup){ .psn = PSN });
	expect_secrets(0, 4);
	let_bob_try(try_lists);
	regain_privilege();
	expect_secrets(2, 4);
}

static void expect_no_administration(void)
{
	static const int commands[] = {
		NL(SET), NL(NEWLINK), NL(DELLINK), NL(SYS_SET), NL(STAT_SET),
	};
	char path[100];

	for_each_row(command, commands)
		expect_eq(nl_talk(nl_request(*command, 0, &end_a), NULL, NULL), EPERM);
	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/node_desc", end_a.name);
	expect_errno(open(path, O_WRONLY) < 0, EACCES);
}

static void try_privileges(void)
{
	struct nlmsghdr *hello = nl_request(0, 0, NULL);
	const struct keel_job_attr job = { .max_addr_entries = 1 };
	struct ibv_qp_attr attr;
	struct pair *his;
	int mask;

	hello->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_IWCM, RDMA_NL_IWPM_HELLO);
	expect_eq(nl_talk(hello, NULL, NULL), EPERM);
	expect_no_administration();

	open_ends();
	expect_errno(rdma_bind_addr(new_id(&end_a, RDMA_PS_TCP), address_of(&end_a, 1023)), EACCES);
	expect_errno(!ibv_reg_mr(end_a.pd, must(malloc(9 * MIB)), 9 * MIB, 0), ENOMEM);
	if (over_iwarp())
		return;
	expect_errno(!keel_alloc_job(end_a.ctx, &job, NULL), EPERM);
	his = new_pair(.type = IBV_QPT_UD, .unconnected = true);
	mask = step_attr(&his->a, IBV_QPS_INIT, &attr);
	attr.qkey = 0x80010000;
	expect_eq(ibv_modify_qp(his->a.qp, &attr, mask), EPERM);
}

static void privileges(void)
{
	let_bob_try(try_privileges);
}

/* He administers that namespace, and still sees the device, but none of its addresses. */
static void try_from_own_network(void)
{
	struct ibv_gid_entry entry;
	struct ibv_context *ctx;

	expect_ok(unshare(CLONE_NEWUSER | CLONE_NEWNET));
	expect_no_administration();
	ctx = must(open_context(&end_a));
	expect_eq(ibv_query_gid_ex(ctx, 1, end_a.gid_index, &entry, 0), ENODATA);
	expect_errno(rdma_bind_addr(new_id(&end_a, RDMA_PS_TCP), address_of(&end_a, 0)),
		     EADDRNOTAVAIL);
	if (!over_iwarp()) {
		struct ib_uverbs_create_ah in = {
			.pd_handle = must(ibv_alloc_pd(ctx))->handle,
			.attr.grh.sgid_index = end_a.gid_index,
			.attr.is_global = 1,
			.attr.port_num = 1,
		};
		u32 out[4];

		memcpy(in.attr.grh.dgid, &end_a.gid, sizeof(end_a.gid));
		expect_eq(raw_command(ctx->cmd_fd, CMD(CREATE_AH), &in, sizeof(in), out,
				      sizeof(out)), EADDRNOTAVAIL);
	}
}

static void own_network(void)
{
	as_user(BOB, try_from_own_network);
}

static const struct test_case cases[] = {
	CASE(handles_and_mappings),
	CASE(keys),
	CASE(roce_rc_peer),
	CASE(roce_uc_peer),
	CASE(roce_address_handle),
	CASE(iwarp_qp_number),
	CASE(ids_and_ports),
	CASE(refusal_records),
	CASE(resource_lists),
	CASE(privileges),
	CASE(own_network),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
