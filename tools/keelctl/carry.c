// SPDX-License-Identifier: GPL-2.0
/*
 * A stack names a device's interface only to a process in that interface's
 * namespace, and takes the name only from one. So this visits each namespace that
 * "ip netns" has named or that has a process.
 */

#include <ctype.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "carry.h"
#include "file.h"
#include "link.h"
#include "output.h"

#define OWN_NAMESPACE		"/proc/self/ns/net"
#define NAMED_NAMESPACES	"/run/netns"

static struct namespace {
	ino_t inode;
	char *path;	/* no descriptor is kept, as there can be more than a process may have */
} *namespaces;

static struct device {
	struct link link;
	const struct namespace *namespace;	/* its interface's, or else one that sees it */
} *devices;

static size_t namespace_count, device_count;

/* Takes @path. */
static void add_namespace(char *path)
{
	struct stat status;
	bool wanted = !stat(path, &status);

	for (size_t i = 0; wanted && i < namespace_count; i++)
		wanted = namespaces[i].inode != status.st_ino;
	if (!wanted) {
		free(path);
		return;
	}
	namespaces = checked(reallocarray(namespaces, namespace_count + 1, sizeof(*namespaces)));
	namespaces[namespace_count++] = (struct namespace){ .inode = status.st_ino, .path = path };
}

static void add_named(const char *name, void *unused)
{
	add_namespace(sentence(NAMED_NAMESPACES "/%s", name));
}

static void add_of_process(const char *name, void *unused)
{
	if (isdigit((unsigned char)*name))
		add_namespace(sentence("/proc/%s/ns/net", name));
}

/* The path may lead to another namespace by now, or to none. */
static bool enter(const struct namespace *namespace)
{
	int fd = open(namespace->path, O_RDONLY | O_CLOEXEC);
	struct stat status;
	bool entered;

	if (fd < 0)
		return false;
	entered = !fstat(fd, &status) && status.st_ino == namespace->inode &&
		  !setns(fd, CLONE_NEWNET);
	close(fd);
	return entered;
}

static void visit_namespaces(void (*fn)(struct namespace *namespace, bool entered))
{
	int home = open(OWN_NAMESPACE, O_RDONLY | O_CLOEXEC);

	if (home < 0)
		die(STATUS_FAILED, OWN_NAMESPACE ": %m");
	for (size_t i = 0; i < namespace_count; i++) {
		bool entered = enter(&namespaces[i]);

		fn(&namespaces[i], entered);
		if (entered && setns(home, CLONE_NEWNET))
			die(STATUS_FAILED, "cannot return to the first namespace: %m");
	}
	close(home);
}

/* In shared mode every namespace lists it. */
static void remember_device(const struct namespace *namespace, const struct link *link)
{
	size_t i = 0;

	while (i < device_count && devices[i].link.index != link->index)
		i++;
	if (i == device_count)
		devices = checked(reallocarray(devices, ++device_count, sizeof(*devices)));
	else if (!link->ifindex)
		return;
	devices[i] = (struct device){ *link, namespace };
}

static void remember_namespace(struct namespace *namespace, bool entered)
{
	struct links all = entered ? read_links() : (struct links){};

	for (size_t i = 0; i < all.count; i++) {
		if (all.list[i].type)
			remember_device(namespace, &all.list[i]);
	}
	free(all.list);
}

void remember_links(void)
{
	add_namespace(sentence(OWN_NAMESPACE));
	visit_names(add_named, NULL, NAMED_NAMESPACES);
	visit_names(add_of_process, NULL, "/proc");
	visit_namespaces(remember_namespace);
}

static bool is_here(const struct link *old)
{
	struct links now = read_links();
	const struct link *same = link_named(&now, old->name);
	bool found = same && same->type == old->type && same->ifindex == old->ifindex;

	free(now.list);
	return found;
}

static void restore_device(const struct device *device, bool entered)
{
	const struct link *old = &device->link;
	char *reason;

	if (entered && is_here(old))
		return;
	if (!old->ifindex) {
		complain("%s, of type %s, is not carried over: %s", old->name, old->type,
			 "its interface is in another network namespace");
		return;
	}
	reason = entered ? add_link(old->name, old->type, old->ifname) :
			   sentence("%s has gone", device->namespace->path);
	/* The in-tree stack makes each device in the first namespace, and cannot move an rxe. */
	if (reason)
		complain("%s, of type %s on %s, is not carried over: %s", old->name, old->type,
			 old->ifname, reason);
	else if (!is_here(old))
		complain("%s now belongs to the host, and its namespace %s cannot see it",
			 old->name, device->namespace->path);
	free(reason);
}

static void restore_namespace(struct namespace *namespace, bool entered)
{
	for (size_t i = 0; i < device_count; i++) {
		if (devices[i].namespace == namespace)
			restore_device(&devices[i], entered);
	}
}

void restore_links(void)
{
	visit_namespaces(restore_namespace);
}
