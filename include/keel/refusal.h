/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The line that refuses also says why, in a sentence with the numbers:
 *
 *	return keel_refuse(-EINVAL, "%u entries asked, the limit is %u", n, max);
 *
 * The sentence goes to the keel_refusal tracepoint, to a record that its owner
 * can read back, and into the extended ack of a netlink request.
 */
#ifndef _KEEL_REFUSAL_H
#define _KEEL_REFUSAL_H

#include <linux/compiler.h>
#include <linux/uidgid.h>

struct pid;

struct keel_owner {
	struct pid *pid;	/* a process, or NULL for the kernel */
	kuid_t uid;
};

/* Works in any context. A NULL @owner is the calling process. */
__printf(3, 4) __cold
void keel_record_refusal(const struct keel_owner *owner, int err, const char *fmt, ...);

/* The same, for a request that healthy programs make only to see whether it is refused. */
__printf(2, 3) __cold void keel_record_probe(int err, const char *fmt, ...);

/* Macros, so that the compiler and the checkers see the value returned. */
#define keel_refuse_for(owner, err, ...)			\
({								\
	int __refusal = (err);					\
								\
	keel_record_refusal(owner, __refusal, __VA_ARGS__);	\
	__refusal;						\
})

#define keel_refuse(err, ...) keel_refuse_for(NULL, err, __VA_ARGS__)

#endif
