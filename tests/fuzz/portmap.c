// SPDX-License-Identifier: GPL-2.0
/* The messages of the port mapper's daemon, while ids at end b listen and connect. */
#include "lib/cm.h"
#include "lib/iwpm.h"
#include "util.h"

#define OWN		"192.0.2.2"
#define FAR		"192.0.2.1"
#define MAX_IDS		24
#define ADDRESS(at)	((struct sockaddr *)&(at))

/* The latest request of the kernel's that wants an answer. */
static struct {
	int op;
	u32 sequence;
	struct sockaddr_storage local, peer;
} question;

static struct rdma_event_channel *channel;
static struct rdma_cm_id *ids[MAX_IDS];
static size_t id_count;
static struct side side;
static int daemon_fd;
static u16 port;

static void note_question(const struct nlmsghdr *nlh)
{
	const struct nlattr *attr;

	question.op = RDMA_NL_GET_OP(nlh->nlmsg_type);
	question.sequence = nlh->nlmsg_seq;
	mnl_attr_for_each(attr, nlh, 0)
		if (mnl_attr_get_payload_len(attr) == sizeof(question.local))
			memcpy(mnl_attr_get_type(attr) == IWPM_NLA_QUERY_LOCAL_ADDR ?
			       &question.local : &question.peer, mnl_attr_get_payload(attr),
			       sizeof(question.local));
}

static void hear(void)
{
	u32 buffer[KIB];
	const struct nlmsghdr *nlh = (void *)buffer;
	int len;

	settle();
	while ((len = recv(daemon_fd, buffer, sizeof(buffer), MSG_DONTWAIT)) > 0) {
		expect(mnl_nlmsg_ok(nlh, len));
		if (nlh->nlmsg_type == NLMSG_ERROR)
			judge(-*(int *)mnl_nlmsg_get_payload(nlh));
		else if (RDMA_NL_GET_OP(nlh->nlmsg_type) == OP(ADD_MAPPING) ||
			 RDMA_NL_GET_OP(nlh->nlmsg_type) == OP(QUERY_MAPPING))
			note_question(nlh);
	}
}

/* Its client is spared, as nldev would obey root. Most of an address is padding. */
static void tell(struct nlmsghdr *nlh)
{
	size_t size = nlh->nlmsg_len, victim = pick(6);
	struct nlattr *attr;

	mnl_attr_for_each(attr, nlh, 0) {
		if (victim--)
			continue;
		spoil(attr, attr->nla_len < 16 ? attr->nla_len : 16);
		break;
	}
	if (rarely())
		nlh->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_IWCM, pick(12));
	expect_eq(send(daemon_fd, nlh, size, 0), size);
	hear();
}

static void hello(void)
{
	struct nlmsghdr *nlh = iwpm_message(OP(HELLO));

	mnl_attr_put_u16(nlh, IWPM_NLA_HELLO_ABI_VERSION, number(4));
	tell(nlh);
}

static void introduce(void)
{
	struct nlmsghdr *nlh = iwpm_message(OP(MAPINFO));

	mnl_attr_put_strz(nlh, IWPM_NLA_MAPINFO_ULIB_NAME, IWPM_LIBRARY);
	mnl_attr_put_u16(nlh, IWPM_NLA_MAPINFO_ULIB_VER, number(4 - pick(2)));
	tell(nlh);
}

static void receipt(void)
{
	struct nlmsghdr *nlh = iwpm_message(one_of(OP(REG_PID), OP(MAPINFO_NUM)));

	for (int type = 1; type <= IWPM_NLA_RREG_PID_ERR; type++)
		mnl_attr_put_u32(nlh, type, number(0));
	tell(nlh);
}

static void restart(void)
{
	expect_ok(close(daemon_fd));
	daemon_fd = nl_socket();
}

static void answer(void)
{
	struct sockaddr_storage mapped = some_address(OWN, port + pick(2));
	struct sockaddr *local = ADDRESS(question.local), *peer = ADDRESS(question.peer);
	struct nlmsghdr *nlh;

	if (question.op == OP(QUERY_MAPPING))
		nlh = addressed(question.op, number(question.sequence),
				ADDRESSES(local, peer, local, ADDRESS(mapped)));
	else
		nlh = addressed(OP(ADD_MAPPING), number(question.sequence),
				ADDRESSES(local, ADDRESS(mapped)));

	/* The error is the last attribute. */
	if (sometimes())
		((u16 *)mnl_nlmsg_get_payload_tail(nlh))[-2] = 10 + pick(8);
	tell(nlh);
}

static void refuse(void)
{
	struct nlmsghdr *nlh = iwpm_message(OP(HANDLE_ERR));

	mnl_attr_put_u32(nlh, IWPM_NLA_ERR_SEQ, number(question.sequence));
	mnl_attr_put_u16(nlh, IWPM_NLA_ERR_CODE, number(10 + pick(8)));
	tell(nlh);
}

/* Mostly of the latest caller, to the listener. */
static void announce(void)
{
	struct sockaddr_storage local = some_address(OWN, port), peer = some_address(FAR, 1111);
	struct sockaddr_storage wire = some_address(FAR, 1 + pick(200));

	if (question.op == OP(QUERY_MAPPING) && !sometimes())
		wire = question.local;
	tell(addressed(OP(REMOTE_INFO), 0,
		       ADDRESSES(ADDRESS(local), ADDRESS(peer), ADDRESS(local), ADDRESS(wire))));
}

static struct rdma_cm_id *add_id(void)
{
	expect(id_count < MAX_IDS);
	expect_ok(rdma_create_id(channel, &ids[id_count], &end_b, RDMA_PS_TCP));
	return ids[id_count++];
}

static void listen_id(void)
{
	struct sockaddr_storage local = some_address(OWN, port + pick(2));
	struct rdma_cm_id *id = add_id();

	if (!rdma_bind_addr(id, ADDRESS(local)))
		rdma_listen(id, 4);
	hear();
}

static void take_events(void)
{
	struct event event;

	settle();
	while (id_count && poll_cm_event(*ids, &event))
		if (event.cm.event == EVENT(CONNECT_REQUEST))
			expect_ok(rdma_destroy_id(event.cm.id));
}

static void connect_id(void)
{
	struct sockaddr_storage peer = some_address(OWN, port);
	struct rdma_cm_id *id = add_id();

	expect_ok(set_state(&side, IBV_QPS_RESET));
	if (rdma_resolve_addr(id, NULL, ADDRESS(peer), RESOLVE_MS))
		return;
	take_events();
	if (!id->verbs || rdma_resolve_route(id, RESOLVE_MS))
		return;
	take_events();
	rdma_connect(id, &(struct rdma_conn_param){ .qp_num = side.qp->qp_num });
	hear();
}

static void destroy_id(void)
{
	struct rdma_cm_id **id = &ids[pick(id_count ?: 1)];

	if (!id_count)
		return;
	expect_ok(rdma_destroy_id(*id));
	*id = ids[--id_count];
}

static void set_up(void)
{
	channel = new_channel(&end_b);
	create_side(&side, &end_b, &side, (struct setup){ .size = PAGE });
}

static void begin(void)
{
	/* TCP keeps a port for a while. */
	port = 2000 + (port + 2) % 20011;
	memset(&question, 0, sizeof(question));
	daemon_fd = nl_socket();
}

static void end(void)
{
	while (id_count)
		destroy_id();
	expect_ok(close(daemon_fd));
}

const struct target portmap_target = {
	"portmap", 30,
	ACTIONS(ACTION(hello), ACTION(introduce), ACTION(receipt), ACTION(restart), ACTION(answer),
		ACTION(refuse), ACTION(announce), ACTION(listen_id), ACTION(connect_id),
		ACTION(take_events), ACTION(destroy_id)),
	SEEDS("hello introduce receipt listen_id answer connect_id announce answer take_events",
	      "listen_id hello introduce announce connect_id refuse restart introduce destroy_id"),
	set_up, begin, end,
};
