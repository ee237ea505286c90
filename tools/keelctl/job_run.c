// SPDX-License-Identifier: GPL-2.0
/* keelctl job run: a launcher. It becomes the command, which inherits the job's descriptor. */

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <libkeel.h>

#include "host_name.h"
#include "job.h"
#include "kernel.h"
#include "output.h"

enum { ID, PEERS, USER, DEVICE, SECRET, OPTIONS };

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

/* Without a *@device, it is the one that the first peer is reached from. */
static struct keel_ah_attr_ex *make_table(struct peers *peers, const char **device)
{
	struct keel_ah_attr_ex *table = checked(calloc(peers->count, sizeof(*table)));
	const struct gid *source = NULL;
	struct gids gids = list_gids();

	resolve_names(peers, &gids, *device);
	refuse_duplicates(peers);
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
static int set_up_job(struct keel_job_attr *attr, struct peers *peers, const char **device)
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

/*
 * Debian's Open MPI has libfabric switched off, and would quietly use TCP in place of the job. The
 * caller's own settings and mpirun's options come before these. A command that is already a rank
 * was started by an mpirun outside the job, and is left as that has set it up.
 */
static void steer_open_mpi(void)
{
	static const char *const settings[][2] = {
		{ "OMPI_MCA_pml", "cm" },
		{ "OMPI_MCA_mtl", "ofi" },
		{ "OMPI_MCA_opal_common_ofi_provider_include", "keel" },

		/* One-sided operations then go as messages, also between the ranks of one host. */
		{ "OMPI_MCA_osc", "^ucx" },
		{ "OMPI_MCA_osc_rdma_mtls", "ofi" },
	};

	if (getenv("OMPI_COMM_WORLD_RANK") || getenv("PMIX_RANK"))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		if (setenv(settings[i][0], settings[i][1], 0))
			die(STATUS_FAILED, "out of memory");
	}
	if (strcmp(getenv("OMPI_MCA_pml"), "cm"))
		complain("warning: OMPI_MCA_pml is not \"cm\", so Open MPI may not use the job");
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
	steer_open_mpi();

	if (user && (initgroups(user->pw_name, user->pw_gid) || setgid(user->pw_gid) ||
		     setuid(user->pw_uid)))
		die(STATUS_FAILED, "cannot become %s: %m", values[USER]);
	execvp(*command, command);
	die(STATUS_FAILED, "cannot run %s: %m", *command);
}
