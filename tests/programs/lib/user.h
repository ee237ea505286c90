/* SPDX-License-Identifier: GPL-2.0 */
/* Users without privilege, and what "keelctl why" tells them. All in end a's namespace. */
#ifndef TESTS_USER_H
#define TESTS_USER_H

#include "end.h"

#define ALICE	1001
#define BOB	1002

/* With a usual memlock limit. The saved user id stays 0, so a child can become another. */
void become(uid_t uid);
void open_ends(void);

/*
 * These run @fn in a child, which knows all that its parent does and opens what it needs.
 * The first is for root, and leaves the child holding what it has made until kill_child().
 */
pid_t start_user(uid_t uid, void (*fn)(void));
void as_user(uid_t uid, void (*fn)(void));

/* The text stays valid until the next call. With a @pid of 0, all that the caller may see. */
const char *refusals(pid_t pid);
/* This process's latest refusal is @err, for a reason that matches a glob. Returns the reason. */
__printf(2, 3) const char *check_why(int err, const char *format, ...);
#define expect_why(...) marked(check_why(__VA_ARGS__))

#endif
