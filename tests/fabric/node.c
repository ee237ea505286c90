// SPDX-License-Identifier: GPL-2.0
#include "node.h"

struct outcome unasked;

static struct node *nodes;

static void new_site(struct site *site, struct end *end, u32 id, u32 at_a, u32 at_b)
{
	struct keel_job_attr attr = {
		.id = id, .max_addr_entries = at_a + at_b, .sgid_index = end->gid_index,
	};

	enter_netns(end);
	site->end = end;
	site->job = must(keel_alloc_job(end->ctx, &attr, NULL));
	for (u32 i = 0; i < at_a + at_b; i++) {
		struct keel_ah_attr_ex entry = job_address(end, i < at_a ? &end_a : &end_b, i);

		expect_ok(keel_insert_addr(site->job, &entry, i));
	}
	expect_ok(keel_export_job_heritable(site->job, &site->fd));
}

void new_sites(u32 id, u32 at_a, u32 at_b, struct site *a, struct site *b)
{
	new_site(a, &end_a, id, at_a, at_b);
	if (one_device())
		*b = *a;
	else
		new_site(b, &end_b, id, at_a, at_b);
}

void enter_site(const struct site *site)
{
	char fd[16];

	enter_netns(site->end);
	snprintf(fd, sizeof(fd), "%d", site->fd);
	expect_ok(setenv("KEEL_JOB_FD", fd, 1));
	expect_ok(setenv("KEEL_JOB_DEVICE", site->end->name, 1));
}

struct fi_info *usual_hints(const char *provider)
{
	struct fi_info *hints = must(fi_allocinfo());

	hints->caps = FI_MSG | FI_TAGGED | FI_RMA | FI_DIRECTED_RECV;
	hints->ep_attr->type = FI_EP_RDM;
	hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
	hints->fabric_attr->prov_name = must(strdup(provider));
	return hints;
}

int open_node(struct node *node, struct fi_info *info)
{
	struct fi_cq_attr cq = { .format = FI_CQ_FORMAT_TAGGED, .wait_obj = FI_WAIT_UNSPEC };
	size_t size = sizeof(node->address);
	int err;

	node->info = info;
	expect_ok(fi_fabric(info->fabric_attr, &node->fabric, NULL));
	expect_ok(fi_domain(node->fabric, info, &node->domain, NULL));
	expect_ok(fi_av_open(node->domain, &(struct fi_av_attr){ FI_AV_TABLE }, &node->av, NULL));
	expect_ok(fi_cq_open(node->domain, &cq, &node->cq, NULL));
	err = fi_endpoint(node->domain, info, &node->ep, NULL);
	if (err)
		return err;
	expect_ok(fi_ep_bind(node->ep, &node->av->fid, 0));
	expect_ok(fi_ep_bind(node->ep, &node->cq->fid, FI_TRANSMIT | FI_RECV));
	expect_ok(fi_enable(node->ep));
	expect_ok(fi_getname(&node->ep->fid, node->address, &size));
	node->next = nodes;
	nodes = node;
	return 0;
}

struct node *new_node(const struct site *site)
{
	struct node *node = must(calloc(1, sizeof(*node)));
	struct fi_info *info;

	enter_site(site);
	expect_ok(fi_getinfo(FABRIC_VERSION, NULL, NULL, 0, usual_hints("keel"), &info));
	expect_ok(open_node(node, info));
	return node;
}

void close_node(struct node *node)
{
	struct node **link = &nodes;

	while (*link != node)
		link = &(*link)->next;
	*link = node->next;
	expect_eq(fi_close(&node->cq->fid), -FI_EBUSY);
	expect_ok(fi_close(&node->ep->fid));
	expect_ok(fi_close(&node->cq->fid));
	expect_ok(fi_close(&node->av->fid));
	expect_ok(fi_close(&node->domain->fid));
	expect_ok(fi_close(&node->fabric->fid));
}

fi_addr_t introduce(struct node *node, const void *address)
{
	fi_addr_t addr;

	expect_eq(fi_av_insert(node->av, address, 1, &addr, 0, NULL), 1);
	return addr;
}

struct couple new_couple_among(u32 id, u32 entries)
{
	struct couple c;

	new_sites(id, entries / 2, entries / 2, &c.site_a, &c.site_b);
	c.a = new_node(&c.site_a);
	c.b = new_node(&c.site_b);
	expect_eq(introduce(c.a, c.b->address), 0);
	expect_eq(introduce(c.b, c.a->address), 0);
	return c;
}

static bool take_entry(struct node *node)
{
	struct fi_cq_err_entry entry = {};
	ssize_t result = fi_cq_read(node->cq, &entry, 1);
	struct outcome *outcome;

	if (result == -FI_EAVAIL)
		result = fi_cq_readerr(node->cq, &entry, 0);
	if (result != 1)
		return false;
	outcome = entry.op_context ?: &unasked;
	expect(!outcome->done);
	outcome->entry = entry;
	outcome->done = true;
	if (entry.err)
		fi_cq_strerror(node->cq, entry.prov_errno, entry.err_data, outcome->text,
			       sizeof(outcome->text));
	return true;
}

bool poll_node(struct node *node)
{
	bool any = false;

	while (take_entry(node))
		any = true;
	return any;
}

bool poll_nodes(void)
{
	bool any = false;

	for (struct node *node = nodes; node; node = node->next)
		any |= poll_node(node);
	return any;
}

void check_outcome(struct outcome *outcome, int err, const char *text)
{
	struct wait wait = NEW_WAIT;

	while (!outcome->done) {
		if (poll_nodes())
			wait = NEW_WAIT;
		else
			keep_waiting("a completion", &wait);
	}
	if (outcome->entry.err != err || !strstr(outcome->text, text))
		fail("error %d, \"%s\"; expected %d, \"%s\"", outcome->entry.err, outcome->text,
		     err, text);
}

u8 *random_buffer(size_t size)
{
	u8 *buffer = must(malloc(size + 1));

	fill_random(buffer, size);
	return buffer;
}

u8 *poisoned_buffer(size_t size)
{
	return memset(must(malloc(size + PAGE)), RANK_POISON, size + PAGE);
}

void pass_message(struct node *from, fi_addr_t address, struct node *to, size_t size)
{
	u8 *data = random_buffer(size), *landing = poisoned_buffer(size);
	struct outcome sent = {}, received = {};

	expect_ok(fi_recv(to->ep, landing, size, NULL, FI_ADDR_UNSPEC, &received));
	expect_ok(fi_send(from->ep, data, size, NULL, address, &sent));
	expect_done(&sent);
	expect_done(&received);
	expect_eq(received.entry.len, size);
	expect_ok(memcmp(landing, data, size));
	free(data);
	free(landing);
}
