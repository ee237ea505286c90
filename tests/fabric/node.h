/* SPDX-License-Identifier: GPL-2.0 */
/* A node: an endpoint of libfabric with a domain, a CQ and an address vector of its own. */
#ifndef TESTS_NODE_H
#define TESTS_NODE_H

#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include "lib/rank.h"

#define FABRIC_VERSION	FI_VERSION(1, 9)
#define ADDRESS_SIZE	64

/* A job on one end. Its table has some entries of end a, and then those of end b. */
struct site {
	struct end *end;
	struct keel_job *job;
	int fd;
};

struct node {
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_ep *ep;
	char address[ADDRESS_SIZE];
	struct node *next;
};

/* The context of an operation, which polling fills in. */
struct outcome {
	struct fi_context2 scratch;
	struct fi_cq_err_entry entry;
	char text[128];
	bool done;
};

/* What has come with no context. */
extern struct outcome unasked;

void new_sites(u32 id, u32 at_a, u32 at_b, struct site *a, struct site *b);

/* Gives this process the namespace and the environment of a rank there. */
void enter_site(const struct site *site);

struct fi_info *usual_hints(const char *provider);

/* Returns what fi_endpoint() does. */
int open_node(struct node *node, struct fi_info *info);
struct node *new_node(const struct site *site);
void close_node(struct node *node);
fi_addr_t introduce(struct node *node, const void *address);

/* Two nodes of a job. Each has the other at address 0. */
struct couple {
	struct site site_a, site_b;
	struct node *a, *b;
};

struct couple new_couple_among(u32 id, u32 entries);

static inline struct couple new_couple(u32 id)
{
	return new_couple_among(id, 4);
}

/* These say whether anything was completed. */
bool poll_node(struct node *node);
bool poll_nodes(void);

/* @text is a part of the provider's explanation. */
void check_outcome(struct outcome *outcome, int err, const char *text);

#define expect_done(outcome)		marked(check_outcome(outcome, 0, ""))
#define expect_failure(...)		marked(check_outcome(__VA_ARGS__))
#define poll_until(cond)		wait_until(((void)poll_nodes(), (cond)))

u8 *random_buffer(size_t size);

/* With a poisoned page after it. */
u8 *poisoned_buffer(size_t size);

/* A checked message from @from, which has @to at @address. */
void pass_message(struct node *from, fi_addr_t address, struct node *to, size_t size);

#endif
