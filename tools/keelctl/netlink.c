// SPDX-License-Identifier: GPL-2.0

#include <string.h>

#include "netlink.h"
#include "output.h"

struct conversation {
	message_fn *fn;
	void *arg;
	struct answer answer;
	bool over;
};

void netlink_check(int result)
{
	if (result < 0)
		die(STATUS_FAILED, "netlink: %s", nl_geterror(result));
}

struct nl_sock *netlink_open(int protocol)
{
	struct nl_sock *sock = checked(nl_socket_alloc());
	int result = nl_connect(sock, protocol);
	const int on = 1;

	if (result == -NLE_PROTO_MISMATCH) {
		nl_socket_free(sock);
		return NULL;
	}
	netlink_check(result);

	/* An error is to come with the kernel's reason, and without a copy of the request. */
	if (setsockopt(nl_socket_get_fd(sock), SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on)) ||
	    setsockopt(nl_socket_get_fd(sock), SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on)))
		die(STATUS_FAILED, "netlink: %m");
	return sock;
}

/* @header is an error or the end of a dump; either starts with an errno, in @size bytes. */
static void read_answer(struct conversation *conversation, struct nlmsghdr *header, int size)
{
	struct answer *answer = &conversation->answer;
	struct nlattr *reason;

	if (!nlmsg_valid_hdr(header, size))
		netlink_check(-NLE_MSG_TOOSHORT);
	answer->err = -*(int *)nlmsg_data(header);
	reason = nlmsg_find_attr(header, size, NLMSGERR_ATTR_MSG);
	if (reason)
		nla_strlcpy(answer->reason, reason, sizeof(answer->reason));
	conversation->over = true;
}

static int on_message(struct nl_msg *message, void *arg)
{
	struct nlmsghdr *header = nlmsg_hdr(message);
	struct conversation *conversation = arg;

	if (header->nlmsg_type == NLMSG_ERROR)
		read_answer(conversation, header, sizeof(struct nlmsgerr));
	else if (header->nlmsg_type == NLMSG_DONE)
		read_answer(conversation, header, sizeof(int));
	else if (header->nlmsg_type >= NLMSG_MIN_TYPE && conversation->fn)
		conversation->fn(header, conversation->arg);
	return NL_SKIP;
}

/* libnl alone would miss the error of a dump. */
struct answer netlink_talk(struct nl_sock *sock, struct nl_msg *request, message_fn *fn, void *arg)
{
	struct conversation conversation = { .fn = fn, .arg = arg };

	netlink_check(nl_socket_modify_cb(sock, NL_CB_MSG_IN, NL_CB_CUSTOM, on_message,
					  &conversation));
	netlink_check(nl_send_auto(sock, request));
	nlmsg_free(request);
	while (!conversation.over)
		netlink_check(nl_recvmsgs_default(sock));
	return conversation.answer;
}

void netlink_insist(struct answer answer)
{
	if (answer.err && *answer.reason)
		die(STATUS_FAILED, "%s", answer.reason);
	if (answer.err)
		die(STATUS_FAILED, "the kernel refused: %s", strerror(answer.err));
}
