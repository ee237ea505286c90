// SPDX-License-Identifier: GPL-2.0
/*
 * What Documentation/kernel-verbs.md promises, tried from a kernel client.
 *
 *	insmod keel_verbs_test.ko source=IP address=IP [iwarp=1]
 *
 * These files in /sys/module/keel_verbs_test/parameters then drive it:
 *
 *	cases		lists the cases that the protocol has, and that run by themselves
 *	run		takes the name of one and runs it; the write fails if the case does
 *	prepare		takes a name and only connects, so that the link can be spoilt first
 *	clients, calls	see clients.c
 */

#include "test.h"

#include <linux/inet.h>
#include <linux/random.h>

const struct test_case *this_case;
DECLARE_WAIT_QUEUE_HEAD(changed);
bool iwarp;

static char *source, *address;
module_param(source, charp, 0444);
module_param(address, charp, 0444);
module_param(iwarp, bool, 0444);

static const struct test_case *const tables[] = { queue_cases, memory_cases, stopping_cases };

/* The module's parameter lock lets only one case run at a time. */
static struct end ends[2];
static u8 noise[ARRAY_SIZE(ends)][BUFFER_SIZE];
static atomic_t failures;

bool has_failed(void)
{
	return atomic_read(&failures);
}

bool check_equal(s64 actual, s64 expected, const char *text, const char *function, int line)
{
	if (actual == expected)
		return true;
	if (atomic_inc_return(&failures) == 1)
		pr_err("%s: %s(), line %d: %s is %lld, expected %lld\n", this_case->name, function,
		       line, text, actual, expected);
	wake_up_all(&changed);
	return false;
}

static bool applies(const struct test_case *test)
{
	return !(test->flags & (iwarp ? ROCE_ONLY : IWARP_ONLY));
}

static const struct test_case *find_case(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		for (const struct test_case *test = tables[i]; test->name; test++) {
			if (applies(test) && sysfs_streq(name, test->name))
				return test;
		}
	}
	return NULL;
}

static int verbs_test_list(char *page, const struct kernel_param *param)
{
	int length = 0;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		for (const struct test_case *test = tables[i]; test->name; test++) {
			if (applies(test) && !(test->flags & UNLISTED))
				length += sysfs_emit_at(page, length, "%s\n", test->name);
		}
	}
	return length;
}

static bool parse(const char *text, struct keel_endpoint *endpoint)
{
	struct sockaddr_storage storage;

	return text && !inet_pton_with_scope(&init_net, AF_UNSPEC, text, "0", &storage) &&
	       keel_endpoint_read((union keel_sockaddr *)&storage, endpoint);
}

static int finish_case(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		close_end(&ends[i]);
	this_case = NULL;
	return atomic_xchg(&failures, 0) ? -EPROTO : 0;
}

static int verbs_test_prepare(const char *name, const struct kernel_param *param)
{
	struct keel_endpoint from, to;

	if (this_case)
		return this_case == find_case(name) ? 0 : -EBUSY;
	if (!parse(source, &from) || !parse(address, &to))
		return -EINVAL;
	this_case = find_case(name);
	if (!this_case)
		return -ENOENT;
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		ends[i].original = noise[i];
	connect_ends(&ends[0], &ends[1], &from, &to);
	return has_failed() ? finish_case() : 0;
}

static int verbs_test_run(const char *name, const struct kernel_param *param)
{
	int err = verbs_test_prepare(name, param);

	if (err)
		return err;
	this_case->run(&ends[0], &ends[1], this_case->variant);
	return finish_case();
}

module_param_call(cases, NULL, verbs_test_list, NULL, 0444);
module_param_call(prepare, verbs_test_prepare, NULL, NULL, 0200);
module_param_call(run, verbs_test_run, NULL, NULL, 0200);

static int __init verbs_test_init(void)
{
	get_random_bytes(noise, sizeof(noise));
	return 0;
}

static void __exit verbs_test_exit(void)
{
	finish_case();
	unregister_clients();
}

module_init(verbs_test_init);
module_exit(verbs_test_exit);
MODULE_DESCRIPTION("Tests of Keel's kernel verbs");
MODULE_LICENSE("GPL");
