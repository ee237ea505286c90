// SPDX-License-Identifier: GPL-2.0
#include "bystander.h"
#include "choice.h"

static struct pair *pair;
static struct ibv_mr *read_only;

void add_bystander(void)
{
	const struct end far_end = end_a;

	end_a = end_b;
	pair = new_pair(.size = PAGE);
	end_a = far_end;
	open_end(&end_b);
	read_only = must(ibv_reg_mr(end_b.pd, pair->a.mem, PAGE, IBV_ACCESS_REMOTE_READ));
}

void check_bystander_untouched(void)
{
	expect_untouched(&pair->a);
	expect_untouched(&pair->b);
}

void check_bystander_works(void)
{
	expect_works(pair);
	expect_works(new_pair());
}

static struct ibv_sge span_of(const struct ibv_mr *mr)
{
	return (struct ibv_sge){ (uintptr_t)mr->addr, mr->length, mr->rkey };
}

struct ibv_sge memory_of(const struct side *s)
{
	return span_of(s->mr);
}

struct ibv_sge some_range(struct ibv_sge own, u32 length)
{
	const struct ibv_sge others[] = { span_of(pair->b.mr), span_of(read_only) };
	const struct ibv_sge *other = pick_row(others), *in = rarely() ? other : &own;
	u64 address = in->addr + one_of(0, in->length - length, 8, in->length / 2);

	return (struct ibv_sge){ number(address), number(length), number(in->lkey) };
}
