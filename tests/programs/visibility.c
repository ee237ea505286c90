// SPDX-License-Identifier: GPL-2.0
/* Who sees which resources, in lists, single gets and the summary. */
#include <sched.h>

#include "lib/nldev.h"
#include "lib/pair.h"
#include "lib/raw.h"

static const struct kind {
	const char *name, *id_name;
	int command, id;
} kinds[] = {
	{ "qp", "lqpn", NL(RES_QP_GET), ATTR(RES_LQPN) },
	{ "cq", "cqn", NL(RES_CQ_GET), ATTR(RES_CQN) },
	{ "mr", "mrn", NL(RES_MR_GET), ATTR(RES_MRN) },
	{ "pd", "pdn", NL(RES_PD_GET), ATTR(RES_PDN) },
	{ "srq", "srqn", NL(RES_SRQ_GET), ATTR(RES_SRQN) },
	{ "ctx", "ctxn", NL(RES_CTX_GET), ATTR(RES_CTXN) },
};

struct census {
	const struct kind *kind;
	u32 pid;
	int all, owned, with_keys;
	u32 last_id, last_rkey;		/* of those that pid owns */
};

static void count(const struct nlattr *entry, void *arg)
{
	struct census *c = arg;

	c->all++;
	c->with_keys += nl_find(entry, ATTR(RES_RKEY)) || nl_find(entry, ATTR(RES_LKEY)) ||
			nl_find(entry, ATTR(RES_LOCAL_DMA_LKEY));
	if (nl_u32(entry, ATTR(RES_PID)) != c->pid)
		return;
	c->owned++;
	c->last_id = nl_u32(entry, c->kind->id);
	c->last_rkey = nl_u32(entry, ATTR(RES_RKEY));
}

static struct census take_census(const struct kind *kind, pid_t pid)
{
	struct census c = { .kind = kind, .pid = pid };

	note("%s", kind->name);
	nl_dump(&end_a, kind->command, count, &c);
	return c;
}

static int get_one(const struct kind *kind, u32 id)
{
	struct nlmsghdr *nlh = nl_request(kind->command, 0, &end_a);

	mnl_attr_put_u32(nlh, kind->id, id);
	return nl_talk(nlh, NULL, NULL);
}

/* At least one of every kind. */
static struct pair *create_resources(void)
{
	expect(one_device());
	return new_pair(.srq = create_srq(&end_b, 1));
}

static void single_gets(void)
{
	char text[4 * KIB], owner[64];

	create_resources();
	create_resources();
	snprintf(owner, sizeof(owner), " pid %d comm visibility", getpid());
	for_each_row(kind, kinds) {
		u32 id = take_census(kind, getpid()).last_id;
		bool by_port = kind->command == NL(RES_QP_GET);
		FILE *out;

		snprintf(text, sizeof(text), "exec rdma resource show %s %s %s%s %s %u", kind->name,
			 by_port ? "link" : "dev", end_a.name, by_port ? "/1" : "",
			 kind->id_name, id);
		out = must(popen(text, "r"));
		must(fgets(text, sizeof(text), out));
		expect_eq(number_after(text, kind->id_name), id);
		if (!strstr(text, owner))
			fail("no '%s' in: %s", owner, text);
		expect_eq(fgetc(out), EOF);
		expect_ok(pclose(out));
		expect(get_one(kind, 0xfffff0));
	}
}

static void summary_matches_lists(void)
{
	create_resources();
	for_each_row(kind, kinds) {
		struct census c = take_census(kind, getpid());

		expect(c.owned);
		expect_eq(resource_count(&end_a, kind->name), c.all);
	}
}

static void keys_need_privilege(void)
{
	struct pair *p = create_resources();
	struct census c = take_census(&kinds[2], getpid());

	expect_eq(c.with_keys, c.all);
	expect(c.last_rkey == p->a.mr->rkey || c.last_rkey == p->b.mr->rkey);
	drop_privilege();
	for_each_row(kind, kinds) {
		c = take_census(kind, getpid());
		expect(c.owned);
		expect_eq(c.with_keys, 0);
	}
}

static __noreturn void container(const u32 *outside, int ready, int done)
{
	for_each_row(kind, kinds) {
		expect_eq(take_census(kind, 1).all, 0);
		expect_eq(resource_count(&end_a, kind->name), 0);
		expect_eq(get_one(kind, outside[kind - kinds]), ENOENT);
	}
	open_end(&end_b);
	open_end(&end_a);
	create_resources();
	for_each_row(kind, kinds) {
		struct census c = take_census(kind, 1);

		expect(c.owned && c.owned == c.all);
		expect_eq(resource_count(&end_a, kind->name), c.all);
		expect_ok(get_one(kind, c.last_id));
	}
	expect_eq(write(ready, "", 1), 1);
	_exit(read(done, &ready, 1));
}

/* The host sees a container's resources under the host's pids, and not the reverse. */
static void pid_namespace(void)
{
	u32 ids[ARRAY_SIZE(kinds)];
	int ready[2], done[2];
	pid_t pid;
	char byte;

	create_resources();
	for_each_row(kind, kinds)
		ids[kind - kinds] = take_census(kind, getpid()).last_id;
	expect_ok(pipe(ready) || pipe(done) || unshare(CLONE_NEWPID));
	pid = fork();
	close(pid ? ready[1] : done[1]);
	if (!pid)
		container(ids, ready[1], done[0]);

	expect_eq(read(ready[0], &byte, 1), 1);
	for_each_row(kind, kinds) {
		struct census c = take_census(kind, pid);

		expect(c.owned);
		expect_eq(resource_count(&end_a, kind->name), c.all);
	}
	close(done[1]);
	expect_child_ok(pid);
}

#define LASTING	400

struct churn {
	struct ibv_cq *cq;
	struct raw_qp lasting[LASTING], passing[LASTING];
	int seen[LASTING], entries;
};

/* The kernel writes the next part of a dump only when the last is read, so this is in between. */
static void see_and_churn(const struct nlattr *entry, void *arg)
{
	u32 qpn = nl_u32(entry, ATTR(RES_LQPN));
	struct churn *c = arg;

	for (int i = 0; i < LASTING; i++)
		c->seen[i] += c->lasting[i].core.qpn == qpn;
	if (c->entries++ % 4 == 0) {
		struct raw_qp *qp = &c->passing[below(LASTING)];

		expect_ok(raw_destroy_qp(end_a.ctx, qp));
		expect_ok(raw_create_qp(end_a.pd, c->cq, qp));
	}
}

static void dump_under_churn(void)
{
	static struct churn c;

	c.cq = must(ibv_create_cq(end_a.ctx, 1, NULL, NULL, 0));
	for (int i = 0; i < LASTING; i++) {
		expect_ok(raw_create_qp(end_a.pd, c.cq, &c.lasting[i]));
		expect_ok(raw_create_qp(end_a.pd, c.cq, &c.passing[i]));
	}
	nl_dump(&end_a, NL(RES_QP_GET), see_and_churn, &c);
	for (int i = 0; i < LASTING; i++) {
		note("QP %u", c.lasting[i].core.qpn);
		expect_eq(c.seen[i], 1);
	}
}

static const struct test_case cases[] = {
	CASE(single_gets),
	CASE(summary_matches_lists),
	CASE(keys_need_privilege),
	CASE(pid_namespace, "the in-tree summary counts all namespaces"),
	CASE(dump_under_churn, "the in-tree dump resumes by position"),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
