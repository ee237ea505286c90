// SPDX-License-Identifier: GPL-2.0
/* keelctl job run: a launcher. It becomes the command, which inherits the job's descriptor. */

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <grp.h>
#include <net/if.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <libkeel.h>

#include "job.h"
#include "kernel.h"
#include "output.h"
#include "peers.h"

enum { ID, PEERS, USER, DEVICE, SECRET, OPTIONS };

/* The GIDs of this namespace. */
struct gids {
	struct gid {
		char *device;
		struct address address;
		unsigned int index;
	} *list;
	size_t count;
};

/* Returns the command. */
static char **parse_options(char **args, const char **values)
{
	static const struct option options[] = {
		{ "id", required_argument, NULL, ID },
		{ "peers", required_argument, NULL, PEERS },
		{ "user", required_argument, NULL, USER },
		{ "device", required_argument, NULL, DEVICE },
		{ "secret", required_argument, NULL, SECRET },
		{}
	};
	char **argv = args - 1;		/* from the word "run" */
	int argc = 0, at = 1, option;

	while (argv[argc])
		argc++;
	while ((option = getopt_long(argc, argv, "+:", options, NULL)) >= 0) {
		if (option == ':')
			die(STATUS_USAGE, "\"%s\" needs a value", argv[at]);
		if (option == '?')
			die(STATUS_USAGE, "unknown option \"%s\"; try \"keelctl job help\"",
			    argv[at]);
		if (values[option])
			die(STATUS_USAGE, "\"--%s\" is given twice", options[option].name);
		values[option] = optarg;
		at = optind;
	}
	if (!values[ID] || !values[PEERS] || !argv[optind])
		die(STATUS_USAGE, "\"run\" needs --id, --peers and a command");
	return argv + optind;
}

static const struct passwd *find_user(const char *name)
{
	const struct passwd *user = getpwnam(name);

	if (!user && isdigit((unsigned char)*name))
		user = getpwuid(parse_positive(name, "user"));
	if (!user)
		die(STATUS_USAGE, "there is no user \"%s\"", name);
	return user;
}

static void read_secret(const char *path, struct keel_job_attr *attr)
{
	FILE *file = fopen(path, "re");

	if (!file)
		die(STATUS_USAGE, "%s: %m", path);
	if (fread(attr->secret, sizeof(attr->secret), 1, file) != 1 || fgetc(file) != EOF)
		die(STATUS_USAGE, "%s: a secret is exactly %zu bytes", path, sizeof(attr->secret));
	fclose(file);
	attr->comp_mask |= KEEL_JOB_MASK_SECRET;
}

/* Only this namespace's setting can be seen, but the ranks' hosts are likely to be alike. */
static void warn_of_open_ports(void)
{
	FILE *file = fopen("/proc/sys/net/ipv4/ip_unprivileged_port_start", "re");
	unsigned int first;

	if (!file)
		return;
	if (fscanf(file, "%u", &first) == 1 && first < IPPORT_RESERVED)
		fprintf(stderr, "keelctl: warning: anyone here can bind UDP port %u, and so %s\n",
			first ?: 1, "inject into a job that has no --secret");
	fclose(file);
}

static void remember_gid(struct nlattr **attrs, void *arg)
{
	struct gids *gids = arg;
	struct gid *gid;

	if (!attrs[KEEL_ATTR_DEVICE] || !attrs[KEEL_ATTR_GID_INDEX] || !attrs[KEEL_ATTR_SOURCE] ||
	    !attrs[KEEL_ATTR_IFNAME])
		die(STATUS_FAILED, "the kernel's reply is incomplete");
	gids->list = checked(reallocarray(gids->list, gids->count + 1, sizeof(*gid)));
	gid = &gids->list[gids->count++];
	gid->device = checked(nla_strdup(attrs[KEEL_ATTR_DEVICE]));
	gid->index = nla_get_u32(attrs[KEEL_ATTR_GID_INDEX]);
	memcpy(&gid->address.bytes, nla_data(attrs[KEEL_ATTR_SOURCE]), sizeof(struct in6_addr));
	gid->address.scope = IN6_IS_ADDR_LINKLOCAL(&gid->address.bytes) ?
			     if_nametoindex(nla_get_string(attrs[KEEL_ATTR_IFNAME])) : 0;
}

/* The source that the routes choose, or zeros. Connecting a UDP socket sends nothing. */
static struct in6_addr preferred_source(const struct address *peer)
{
	struct sockaddr_in6 name = {
		.sin6_family = AF_INET6, .sin6_addr = peer->bytes, .sin6_scope_id = peer->scope,
		.sin6_port = htons(1),
	};
	int fd = socket(AF_INET6, SOCK_DGRAM, 0), off = 0;
	socklen_t size = sizeof(name);

	if (fd < 0 || setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off)))
		die(STATUS_FAILED, "cannot ask for a route: %m");
	if (connect(fd, (void *)&name, size) || getsockname(fd, (void *)&name, &size))
		name.sin6_addr = in6addr_any;
	close(fd);
	return name.sin6_addr;
}

/* The preferred source if @device, or with NULL any, has it; else its first of the right kind. */
static const struct gid *choose_source(const struct gids *gids, const char *device,
				       const struct address *peer)
{
	struct in6_addr preferred = preferred_source(peer);
	const struct gid *fallback = NULL;

	for (const struct gid *gid = gids->list; gid < gids->list + gids->count; gid++) {
		const struct in6_addr *own = &gid->address.bytes;

		if ((device && strcmp(gid->device, device)) || gid->address.scope != peer->scope)
			continue;
		if (IN6_ARE_ADDR_EQUAL(own, &preferred))
			return gid;
		if (device && !fallback &&
		    IN6_IS_ADDR_V4MAPPED(own) == IN6_IS_ADDR_V4MAPPED(&peer->bytes))
			fallback = gid;
	}
	return fallback;
}

/* Without a *@device, it is the one that the first peer is reached from. */
static struct keel_ah_attr_ex *make_table(const struct peers *peers, const char **device)
{
	struct keel_ah_attr_ex *table = checked(calloc(peers->count, sizeof(*table)));
	const struct gid *source = NULL;
	struct gids gids = {};

	ask_kernel(new_request(KEEL_CMD_GID_GET, NLM_F_DUMP), remember_gid, &gids);
	for (unsigned int i = 0; i < peers->count; i++) {
		const struct peer *peer = &peers->list[i];

		if (!i || memcmp(&peer->address, &peer[-1].address, sizeof(peer->address)))
			source = choose_source(&gids, *device, &peer->address);
		if (!source)
			die(STATUS_FAILED, "%s:%u: %s has %s address to reach this peer from",
			    peers->path, peer->line, *device ?: "no RDMA device",
			    *device ? "no" : "the");
		*device = source->device;
		table[i] = (struct keel_ah_attr_ex){
			.ah_attr.grh.sgid_index	= source->index,
			.ah_attr.is_global	= 1,
			.ah_attr.port_num	= 1,
			.remote_qpn		= peer->qpn,
		};
		memcpy(&table[i].ah_attr.grh.dgid, &peer->address.bytes, sizeof(struct in6_addr));
	}
	return table;
}

static struct ibv_context *open_device(const char *name)
{
	struct ibv_device **device = ibv_get_device_list(NULL);
	struct ibv_context *context;

	while (device && *device && strcmp(ibv_get_device_name(*device), name))
		device++;
	if (!device || !*device)
		die(STATUS_FAILED, "libibverbs finds no device \"%s\"", name);
	context = ibv_open_device(*device);
	if (!context)
		die(STATUS_FAILED, "cannot open %s: %m", name);
	return context;
}

static void remember_own_refusal(struct nlattr **attrs, void *reason)
{
	if (attrs[KEEL_ATTR_PID] && attrs[KEEL_ATTR_REASON] &&
	    (pid_t)nla_get_u32(attrs[KEEL_ATTR_PID]) == getpid())
		*(char **)reason = checked(nla_strdup(attrs[KEEL_ATTR_REASON]));
}

/* The kernel's sentence about the call that has just failed with @err. */
static const char *reason_for(int err)
{
	char *reason = NULL;

	if (err != EOPNOTSUPP)
		ask_kernel(new_request(KEEL_CMD_REFUSAL_GET, NLM_F_DUMP), remember_own_refusal,
			   &reason);
	return reason ?: err == EOPNOTSUPP ? "the device has no jobs" : strerror(err);
}

/* Returns a descriptor, which is all that then holds the job. */
static int set_up_job(struct keel_job_attr *attr, const struct peers *peers, const char **device)
{
	struct ibv_context *context = *device ? open_device(*device) : NULL;
	struct keel_ah_attr_ex *table = make_table(peers, device);
	unsigned int inserted;
	struct keel_job *job;
	int err, fd;

	context = context ?: open_device(*device);
	attr->max_addr_entries = peers->count;
	attr->sgid_index = table->ah_attr.grh.sgid_index;
	job = keel_alloc_job(context, attr, NULL);
	if (!job)
		die(STATUS_FAILED, "%s", reason_for(errno));
	err = keel_insert_addrs(job, table, 0, peers->count, &inserted);
	if (err)
		die(STATUS_FAILED, "%s:%u: %s", peers->path, peers->list[inserted].line,
		    reason_for(err));
	err = keel_export_job_heritable(job, &fd);
	if (err)
		die(STATUS_FAILED, "%s", reason_for(err));
	ibv_close_device(context);
	return fd;
}

static void set_number(const char *name, unsigned int value)
{
	char text[sizeof("4294967295")];

	snprintf(text, sizeof(text), "%u", value);
	if (setenv(name, text, 1))
		die(STATUS_FAILED, "out of memory");
}

enum status job_run(char **args)
{
	const char *values[OPTIONS] = {};
	char **command = parse_options(args, values);
	struct keel_job_attr attr = { .id = parse_job_id(values[ID]) };
	struct peers peers = read_peers(values[PEERS]);
	const struct passwd *user = values[USER] ? find_user(values[USER]) : NULL;
	int fd;

	if (values[SECRET])
		read_secret(values[SECRET], &attr);
	else
		warn_of_open_ports();
	fd = set_up_job(&attr, &peers, &values[DEVICE]);
	set_number("KEEL_JOB_FD", fd);
	set_number("KEEL_JOB_ID", attr.id);
	if (setenv("KEEL_JOB_DEVICE", values[DEVICE], 1) || fcntl(fd, F_SETFD, 0))
		die(STATUS_FAILED, "cannot hand the job on: %m");

	if (user && (initgroups(user->pw_name, user->pw_gid) || setgid(user->pw_gid) ||
		     setuid(user->pw_uid)))
		die(STATUS_FAILED, "cannot become %s: %m", values[USER]);
	execvp(*command, command);
	die(STATUS_FAILED, "cannot run %s: %m", *command);
}
