// SPDX-License-Identifier: GPL-2.0
/* nldev, and Keel's generic netlink family. */
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>

#include "lib/cm.h"
#include "lib/genl.h"
#include "lib/rank.h"
#include "lib/raw.h"
#include "util.h"

#define SPARE_JOB	2
#define NOBODY		65534
#define MAX_TYPE	128

static int nldev, unprivileged, generic;
static u32 own_index, far_index;

/* The latest value that each attribute of four bytes had in a reply, to name things by. */
static u32 nldev_said[MAX_TYPE], generic_said[MAX_TYPE];

static struct keel_job *spare_job;
static timer_t interrupter;

static void learn(const struct nlattr *attr, u32 *said)
{
	if (mnl_attr_get_type(attr) < MAX_TYPE && mnl_attr_get_payload_len(attr) == sizeof(u32))
		said[mnl_attr_get_type(attr)] = mnl_attr_get_u32(attr);
}

static void learn_entry(const struct nlattr *entry, void *said)
{
	const struct nlattr *attr;

	mnl_attr_for_each_nested(attr, entry)
		learn(attr, said);
}

/* A page at a time, so that the dumps come in several parts. */
static void hear(int fd, void (*fn)(const struct nlmsghdr *nlh))
{
	u32 buffer[PAGE / sizeof(u32)];
	int len;

	while ((len = recv(fd, buffer, sizeof(buffer), MSG_DONTWAIT)) > 0) {
		for (const struct nlmsghdr *nlh = (void *)buffer; len > 0;
		     nlh = mnl_nlmsg_next(nlh, &len)) {
			expect(mnl_nlmsg_ok(nlh, len));
			if (nlh->nlmsg_type == NLMSG_ERROR || nlh->nlmsg_type == NLMSG_DONE)
				judge(-*(int *)mnl_nlmsg_get_payload(nlh));
			else if (fn)
				fn(nlh);
		}
	}
}

static void learn_generic(const struct nlmsghdr *nlh)
{
	const struct nlattr *attr;

	mnl_attr_for_each(attr, nlh, GENL_HDRLEN)
		learn(attr, generic_said);
}

static void put_number(struct nlmsghdr *nlh, int type, u32 usual)
{
	u32 value = number(usual);

	if (!rarely())
		mnl_attr_put_u32(nlh, type, value);
}

static void put_text(struct nlmsghdr *nlh, int type, const char *usual)
{
	char text[200];
	size_t size = size_up_to(strlen(usual) + 1, sizeof(text));

	memset(text, 'x', sizeof(text));
	memcpy(text, usual, strlen(usual));
	text[size ? size - 1 : 0] = '\0';
	mnl_attr_put(nlh, type, size, text);
}

/* Adds an attribute that the command may not expect, and spoils the bytes from @spared on. */
static void finish(struct nlmsghdr *nlh, size_t spared)
{
	const u32 words[4] = { pick(3) };

	if (sometimes())
		mnl_attr_put(nlh, pick(MAX_TYPE) | (rarely() ? NLA_F_NESTED : 0),
			     one_of(4, 1, 0, 8, 16), words);
	spoil((u8 *)nlh + spared, nlh->nlmsg_len - spared);
}

static void say(int fd, const struct nlmsghdr *nlh, size_t size)
{
	expect_eq(send(fd, nlh, size, 0), size);
}

/* Without privilege, since its header may be spoilt into any command. */
static void query(void)
{
	static const struct {
		int command, attr;
	} rows[] = {
		{ NL(GET) }, { NL(PORT_GET) }, { NL(SYS_GET) }, { NL(RES_GET) },
		{ NL(GET_CHARDEV) }, { NL(STAT_GET_STATUS) },
		{ NL(STAT_GET), ATTR(STAT_RES) }, { NL(STAT_GET), ATTR(STAT_MODE) },
		{ NL(RES_QP_GET), ATTR(RES_LQPN) }, { NL(RES_CM_ID_GET), ATTR(RES_CM_IDN) },
		{ NL(RES_CQ_GET), ATTR(RES_CQN) }, { NL(RES_MR_GET), ATTR(RES_MRN) },
		{ NL(RES_PD_GET), ATTR(RES_PDN) }, { NL(RES_CTX_GET), ATTR(RES_CTXN) },
		{ NL(RES_SRQ_GET), ATTR(RES_SRQN) }, { NL(SET) },
	};
	const typeof(rows[0]) *row = pick_row(rows);
	struct nlmsghdr *nlh = nl_request(row->command, sometimes() ? NLM_F_DUMP : 0, NULL);
	size_t size;

	put_number(nlh, ATTR(DEV_INDEX), own_index);
	put_number(nlh, ATTR(PORT_INDEX), 1);
	if (row->attr)
		put_number(nlh, row->attr, nldev_said[row->attr]);
	if (row->attr == ATTR(STAT_MODE))
		put_number(nlh, ATTR(STAT_RES), ATTR(RES_QP));
	if (row->command == NL(GET_CHARDEV))
		put_text(nlh, ATTR(CHARDEV_TYPE), pick(2) ? "rdma_cm" : "uverbs");
	finish(nlh, NLMSG_HDRLEN);
	size = nlh->nlmsg_len;
	if (sometimes())
		spoil(nlh, NLMSG_HDRLEN);

	say(unprivileged, nlh, size);
	if (!rarely())
		hear(unprivileged, NULL);
}

static bool names_an_end(const struct nlmsghdr *nlh)
{
	const struct nlattr *attr;

	mnl_attr_for_each(attr, nlh, 0)
		if (mnl_attr_get_type(attr) == ATTR(DEV_INDEX) &&
		    (mnl_attr_get_u32(attr) == own_index || mnl_attr_get_u32(attr) == far_index))
			return true;
	return false;
}

static u32 spare_index;

/* A device's index is the first attribute of its message. */
static void note_spare(const struct nlmsghdr *nlh)
{
	if (!names_an_end(nlh))
		spare_index = mnl_attr_get_u32(mnl_nlmsg_get_payload(nlh));
}

/* Whether there is a device besides those of the ends. */
static bool find_spare(void)
{
	struct nlmsghdr *nlh = nl_request(NL(GET), NLM_F_DUMP, NULL);

	spare_index = -1;
	say(nldev, nlh, nlh->nlmsg_len);
	hear(nldev, note_spare);
	return spare_index != -1;
}

static void administer(struct nlmsghdr *nlh)
{
	finish(nlh, NLMSG_HDRLEN);
	if (!names_an_end(nlh))
		say(nldev, nlh, nlh->nlmsg_len);
	hear(nldev, NULL);
}

static void put_name(struct nlmsghdr *nlh)
{
	const char *const names[] = { "f0", "f1", "f%d", "%s%n", "a/b", "..", end_b.name };

	put_text(nlh, ATTR(DEV_NAME), *pick_row(names));
}

static void add_link(void)
{
	struct nlmsghdr *nlh = nl_request(NL(NEWLINK), 0, NULL);
	bool is_taken = sometimes();

	put_name(nlh);
	put_text(nlh, ATTR(LINK_TYPE), is_taken ? "rxe" : "siw");
	put_text(nlh, ATTR(NDEV_NAME), is_taken ? "vb" : "lo");
	administer(nlh);
}

static struct nlmsghdr *request_for_spare(int command)
{
	struct nlmsghdr *nlh;

	if (!find_spare()) {
		plainly(add_link);
		find_spare();
	}
	nlh = nl_request(command, 0, NULL);
	put_number(nlh, ATTR(DEV_INDEX), spare_index);
	return nlh;
}

/* Of no device, unless it is spoilt: replacing one takes as long as a hundred inputs. */
static void delete_link(void)
{
	struct nlmsghdr *nlh = nl_request(NL(DELLINK), 0, NULL);

	mnl_attr_put_u32(nlh, ATTR(DEV_INDEX), own_index + 0x100000);
	administer(nlh);
}

static void set_device(void)
{
	struct nlmsghdr *nlh = request_for_spare(NL(SET));

	if (pick(2))
		put_name(nlh);
	else if (pick(2))
		put_number(nlh, RDMA_NLDEV_NET_NS_FD, nldev);
	else
		mnl_attr_put_u8(nlh, ATTR(DEV_DIM), pick(2));
	administer(nlh);
}

static void set_counters(void)
{
	struct nlmsghdr *nlh = request_for_spare(NL(STAT_SET));

	put_number(nlh, ATTR(PORT_INDEX), 1);
	put_number(nlh, ATTR(STAT_MODE), pick(3));
	put_number(nlh, one_of(ATTR(STAT_AUTO_MODE_MASK), ATTR(STAT_HWCOUNTERS)), pick(2));
	administer(nlh);
}

/* The mode of namespaces cannot change, as the ends have some. */
static void set_system(void)
{
	enum { PRIVILEGED_QKEY_MODE = 96 };
	struct nlmsghdr *nlh = nl_request(NL(SYS_SET), 0, NULL);

	mnl_attr_put_u8(nlh, one_of(PRIVILEGED_QKEY_MODE, RDMA_NLDEV_SYS_ATTR_NETNS_MODE), pick(3));
	administer(nlh);
}

/* Its type is spared: another would be for some other family. */
static void ask_family(struct nlmsghdr *nlh)
{
	finish(nlh, NLMSG_HDRLEN);
	say(generic, nlh, nlh->nlmsg_len);
	if (!rarely())
		hear(generic, learn_generic);
}

static void dump(void)
{
	ask_family(genl_request(one_of(KEEL_CMD_JOB_GET, KEEL_CMD_GID_GET, KEEL_CMD_REFUSAL_GET,
				       KEEL_CMD_PORTMAP_GET), NLM_F_DUMP));
}

static void put_gid(struct nlmsghdr *nlh, int type, const char *usual)
{
	struct sockaddr_storage storage = some_address(usual, 0);
	union ibv_gid gid = parse_gid("0.0.0.0");

	if (storage.ss_family == AF_INET)
		memcpy(gid.raw + 12, &((struct sockaddr_in *)&storage)->sin_addr, 4);
	else
		memcpy(gid.raw, &((struct sockaddr_in6 *)&storage)->sin6_addr, sizeof(gid));
	mnl_attr_put(nlh, type, sizeof(gid), &gid);
}

static void resolve_address(void)
{
	struct nlmsghdr *nlh = genl_request(KEEL_CMD_RESOLVE, 0);
	const struct timespec soon = { 0, 20000000 };

	put_gid(nlh, KEEL_ATTR_DESTINATION, "192.0.2.1");
	if (pick(2))
		put_gid(nlh, KEEL_ATTR_SOURCE, "192.0.2.2");
	if (pick(2))
		put_number(nlh, one_of(KEEL_ATTR_SCOPE_INDEX, KEEL_ATTR_VRF_INDEX), end_b.ifindex);

	/* It would wait four seconds for a host that does not exist. */
	expect_ok(timer_settime(interrupter, 0, &(struct itimerspec){ soon, soon }, NULL));
	ask_family(nlh);
	expect_ok(timer_settime(interrupter, 0, &(struct itimerspec){}, NULL));
}

static void dump_job(void)
{
	u8 command = one_of(KEEL_CMD_JOB_ADDRESS_GET, KEEL_CMD_JOB_KEY_GET);
	struct nlmsghdr *nlh = genl_request(command, NLM_F_DUMP);

	put_text(nlh, KEEL_ATTR_DEVICE, end_b.name);
	put_number(nlh, KEEL_ATTR_JOB_SERIAL, generic_said[KEEL_ATTR_JOB_SERIAL]);
	ask_family(nlh);
}

static void revoke_job(void)
{
	struct nlmsghdr *nlh = genl_request(KEEL_CMD_JOB_REVOKE, 0);

	spare_job = spare_job ?: new_job(&end_b, SPARE_JOB, NULL);
	put_text(nlh, KEEL_ATTR_DEVICE, end_b.name);
	put_number(nlh, KEEL_ATTR_JOB_ID, SPARE_JOB);
	ask_family(nlh);
}

/* Something of each kind to list, and more QPs than fit in a page. */
static void make_resources(void)
{
	struct rank *rank = new_rank(&end_b, new_job(&end_b, 0x777, NULL), 1);
	struct raw_qp qp;

	aim(rank, 0, &end_a, 1);
	create_srq(&end_b, 1);
	connected_link();
	for (int i = 0; i < 40; i++)
		expect_ok(raw_create_qp(end_b.pd, rank->send_cq, &qp));
	enter_netns(&end_b);
	for (int command = NL(RES_QP_GET); command <= NL(RES_SRQ_GET); command++)
		if (command <= NL(RES_PD_GET) || command >= NL(RES_CTX_GET))
			nl_talk(nl_request(command, NLM_F_DUMP, &end_b), learn_entry, nldev_said);
}

/* The device files would refuse a thread whose credentials had changed, so this has its own. */
static void *open_unprivileged(void *unused)
{
	expect_ok(syscall(SYS_setresuid, NOBODY, NOBODY, NOBODY));
	unprivileged = nl_socket();
	return NULL;
}

static void on_signal(int signal)
{
}

static void set_up(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1 };
	pthread_t thread;

	make_resources();
	signal(SIGUSR1, on_signal);
	expect_ok(timer_create(CLOCK_MONOTONIC, &event, &interrupter));
	own_index = ibv_get_device_index(end_b.ctx->device);
	far_index = ibv_get_device_index(end_a.ctx->device);
	nldev = nl_socket();
	expect_ok(pthread_create(&thread, NULL, open_unprivileged, NULL));
	expect_ok(pthread_join(thread, NULL));
	generic = socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC);
}

static void end(void)
{
	hear(unprivileged, NULL);
	hear(generic, NULL);
	expect_ok(spare_job ? keel_dealloc_job(spare_job) : 0);
	spare_job = NULL;
}

static void tear_down(void)
{
	for (int i = 0; find_spare(); i++) {
		expect(i < 4);
		administer(request_for_spare(NL(DELLINK)));
	}
	set_system();
}

const struct target netlink_target = {
	"netlink", 50,
	ACTIONS(ACTION(query), ACTION(query), ACTION(query), ACTION(query), ACTION(add_link),
		ACTION(delete_link), ACTION(set_device), ACTION(set_counters), ACTION(set_system),
		ACTION(dump), ACTION(resolve_address), ACTION(resolve_address), ACTION(dump_job),
		ACTION(revoke_job)),
	SEEDS("query query:01 query:03 query:04 query:06 query:08 query:08c0 query:09c0",
	      "dump dump:01 dump_job dump_job:01 revoke_job resolve_address",
	      "set_device:00000001 set_counters delete_link add_link"),
	set_up, NULL, end, tear_down,
};
