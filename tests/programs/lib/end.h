/* SPDX-License-Identifier: GPL-2.0 */
/* An end: a device, opened in the network namespace of one of its addresses. */
#ifndef TESTS_END_H
#define TESTS_END_H

#include <infiniband/verbs.h>

#include "check.h"

struct end {
	const char *netns, *name;
	union ibv_gid gid;
	int gid_index, ifindex;
	struct ibv_context *ctx;
	struct ibv_pd *pd;
};

/* Open when a case starts, each with its own context; the process is in a's namespace. */
extern struct end end_a, end_b;

void parse_end(struct end *end, const char *spec);
union ibv_gid parse_gid(const char *address);
void enter_netns(const struct end *end);
struct ibv_context *open_context(const struct end *end);
void open_end(struct end *end);
bool one_device(void);
bool over_ipv4(void);
bool over_iwarp(void);

u64 counter(const struct end *end, const char *name);

/* These ignore events about the port, which the topology's set-up may still be causing. */
void take_event(struct end *end, enum ibv_event_type type, const void *object);
void check_no_event(struct end *end);
bool readable(int fd);

#define expect_event(...)	marked(take_event(__VA_ARGS__))
#define expect_no_event(end)	marked(check_no_event(end))

#endif
