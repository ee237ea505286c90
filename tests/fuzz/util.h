/* SPDX-License-Identifier: GPL-2.0 */
/* What several targets need. */
#ifndef FUZZ_UTIL_H
#define FUZZ_UTIL_H

#include <netinet/in.h>

#include "lib/pair.h"
#include "target.h"

/* Memory far from any other, so that a spoilt address in it cannot make the kernel write there. */
void *lonely_memory(size_t size);

/* Counts a success, and checks that a failure has an errno that a program could know. */
bool judge(int err);

/* Gives Keel's work items the time to finish. Coverage depends on that, and no verdict does. */
void settle(void);

/* An action that lets the shortest timers run out. */
void linger(void);

void drain_cq(struct ibv_cq *cq);

/* Odd lengths and keys among them. The library may refuse, which does not matter. */
void post_some_receive(struct side *s, u64 id);
void post_some_request(struct side *s, u64 id);

/* Mostly @usual, and mostly with @port; else any kind of address that end b can be asked about. */
struct sockaddr_storage some_address(const char *usual, u16 port);

#endif
