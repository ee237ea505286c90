// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: socket_copy smc|rds FROM TO
 *
 * Copy standard input to standard output through two sockets of that family, which are bound to
 * those IPv4 addresses of this host.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <linux/rds.h>
#include <linux/smc.h>
#include <linux/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define PORT		4000
#define CHUNK		32768

/* SMC sets a connection up over TCP, in messages of a few hundred bytes. */
#define HANDSHAKE_MAX	4096

static struct sockaddr_in from, to;
static char buffer[CHUNK];

static int must(int result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static int note_family(const struct nlmsghdr *message, void *family)
{
	const struct nlattr *attr;

	mnl_attr_for_each(attr, message, GENL_HDRLEN)
		if (mnl_attr_get_type(attr) == CTRL_ATTR_FAMILY_ID)
			*(int *)family = mnl_attr_get_u16(attr);
	return MNL_CB_OK;
}

/* Send a generic netlink command with one string, and pass its first reply to the callback. */
static int ask(int family, int command, int attr, const char *text, mnl_cb_t callback, void *data)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));
	int fd = must(socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC), "netlink");
	int length;

	message->nlmsg_type = family;
	message->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK;
	header->cmd = command;
	mnl_attr_put_strz(message, attr, text);
	must(send(fd, message, message->nlmsg_len, 0), "netlink");
	length = must(recv(fd, buffer, sizeof(buffer), 0), "netlink");
	close(fd);
	return mnl_cb_run(buffer, length, 0, 0, callback, data);
}

/* Only version 2 of SMC-R runs on RoCEv2, and only between hosts that share an enterprise id. */
static void add_enterprise_id(void)
{
	char id[33];
	int family = 0;

	snprintf(id, sizeof(id), "%-32s", "KEEL");
	must(ask(GENL_ID_CTRL, CTRL_CMD_GETFAMILY, CTRL_ATTR_FAMILY_NAME, SMC_GENL_FAMILY_NAME,
		 note_family, &family), SMC_GENL_FAMILY_NAME);
	if (ask(family, SMC_NETLINK_ADD_UEID, SMC_NLA_EID_TABLE_ENTRY, id, NULL, NULL) < 0 &&
	    errno != EEXIST)
		err(1, "adding an enterprise id");
}

static int bound_socket(int family, int type, const struct sockaddr_in *address)
{
	int fd = must(socket(family, type, 0), "socket");
	int on = 1, transport = RDS_TRANS_IB;

	if (family == AF_RDS)
		must(setsockopt(fd, SOL_RDS, SO_RDS_TRANSPORT, &transport, sizeof(transport)),
		     "choosing RDMA");
	must(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)), "SO_REUSEADDR");
	must(bind(fd, (const struct sockaddr *)address, sizeof(*address)), "bind");
	return fd;
}

/* RDS has no end of the stream, so an empty message stands for that. */
static void send_input(int fd)
{
	int length;

	do {
		length = must(read(STDIN_FILENO, buffer, sizeof(buffer)), "read");
		if (must(send(fd, buffer, length, 0), "send") != length)
			errx(1, "a message was cut short");
	} while (length);
}

static void print_received(int fd)
{
	int length;

	while ((length = must(recv(fd, buffer, sizeof(buffer), 0), "recv")))
		if (must(write(STDOUT_FILENO, buffer, length), "write") != length)
			errx(1, "a write was cut short");
}

/* An SMC socket passes this question to its TCP socket, which has had all if SMC fell back. */
static void refuse_fallback(int fd)
{
	struct tcp_info info = {};
	socklen_t size = sizeof(info);

	must(getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size), "TCP_INFO");
	if (info.tcpi_bytes_received > HANDSHAKE_MAX)
		errx(1, "SMC fell back to TCP, which carried %llu bytes", info.tcpi_bytes_received);
}

int main(int argc, char **argv)
{
	int family, type, sender, receiver, status, room = 4 << 20;
	bool smc;

	if (argc != 4 || (strcmp(argv[1], "smc") && strcmp(argv[1], "rds")) ||
	    !inet_aton(argv[2], &from.sin_addr) || !inet_aton(argv[3], &to.sin_addr))
		errx(2, "usage: socket_copy smc|rds FROM TO");
	from.sin_family = AF_INET;
	to.sin_family = AF_INET;
	to.sin_port = htons(PORT);
	smc = !strcmp(argv[1], "smc");
	family = smc ? AF_SMC : AF_RDS;
	type = smc ? SOCK_STREAM : SOCK_SEQPACKET;

	receiver = bound_socket(family, type, &to);
	sender = bound_socket(family, type, &from);
	if (smc) {
		add_enterprise_id();
		must(listen(receiver, 1), "listen");
	} else {
		/* Between two sockets of one host, RDS can leave a congested sender asleep. */
		must(setsockopt(receiver, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)), "room");
	}
	must(connect(sender, (struct sockaddr *)&to, sizeof(to)), "connect");

	if (!must(fork(), "fork")) {
		if (smc)
			receiver = must(accept(receiver, NULL, NULL), "accept");
		print_received(receiver);
		if (smc)
			refuse_fallback(receiver);
		return 0;
	}
	send_input(sender);
	if (smc)
		must(shutdown(sender, SHUT_WR), "shutdown");

	/* RDS drops what a socket has not delivered when it is closed. */
	must(wait(&status), "wait");
	return !!status;
}
