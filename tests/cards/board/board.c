// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: cards CARD[,OTHER] LOG QEMU [ARGUMENT...]
 *
 * The process becomes QEMU, with the arguments that attach the cards added. Its child is the
 * board, which ends when QEMU does. They are joined by socket pairs only.
 *
 * CARD has two ports and takes the guest's requests. OTHER has one port, on the same hub.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/socket.h>
#include <unistd.h>

#include "board.h"
#include "wire.h"

#define MAX_WORDS	4
#define ADDED_ARGUMENTS	32
#define SLOTS		(CARD_PORTS + 1)
#define OTHER_INDEX	3	/* the virtio NIC has the MAC before */

enum { QTEST = SLOTS, SERIAL, NIC, SOCKETS };

static const struct card *const cards[] = { &connectx_card, &broadcom_card };
static const struct card *card, *other;
static struct pci_function *functions[SLOTS + 1];	/* ends with NULL */
static int ours[SOCKETS], theirs[SOCKETS];

bool board_number(const char *word, unsigned int limit, unsigned int *number)
{
	char *end;
	unsigned long value = strtoul(word, &end, 10);

	*number = value;
	return !*end && value < limit;
}

bool board_choice(const char *word, const char *yes, const char *no, bool *value)
{
	if (strcmp(word, yes) && strcmp(word, no))
		return false;
	*value = !strcmp(word, yes);
	return true;
}

static bool count_violations(char **arguments, FILE *answer)
{
	fprintf(answer, "%u", violations);
	return true;
}

static bool clear_log(char **arguments, FILE *answer)
{
	violations = 0;
	if (ftruncate(fileno(card_log), 0))
		err(1, "cannot clear the log");
	return true;
}

static bool set_loss(char **arguments, FILE *answer)
{
	return board_number(arguments[0], UINT_MAX, &wire_loss);
}

bool board_control;

static bool set_stack(char **arguments, FILE *answer)
{
	return board_choice(arguments[0], "intree", "keel", &board_control);
}

static bool set_mirror(char **arguments, FILE *answer)
{
	return board_number(arguments[0], 2, &wire_mirror);
}

static bool inject(char **arguments, FILE *answer)
{
	unsigned int skip, times;

	return board_number(arguments[1], UINT_MAX, &skip) &&
	       board_number(arguments[2], UINT_MAX, &times) &&
	       card->fail(arguments[0], skip, times);
}

static const struct request common_requests[] = {
	{ "violations", "", 0, count_violations },
	{ "clear", "", 0, clear_log },
	{ "fail", "COMMAND SKIP TIMES", 3, inject },
	{ "lose", "ONE-IN", 1, set_loss },
	{ "stack", "keel|intree", 1, set_stack },
	{ "mirror", "1|0", 1, set_mirror },
	{}
};

static const struct request *find_request(const struct request *request, const char *name)
{
	while (request->name && strcmp(request->name, name))
		request++;
	return request->name ? request : NULL;
}

/* The answer is one line, which starts with "error:" if the request was bad. */
static void obey(char *line, FILE *answer)
{
	char *name = strtok(line, " \r") ?: "", *words[MAX_WORDS];
	const struct request *request;
	int count = 0;

	while (count < MAX_WORDS && (words[count] = strtok(NULL, " \r")))
		count++;
	request = find_request(common_requests, name) ?: find_request(card->requests, name);
	if (!request)
		fprintf(answer, "error: the card has no request \"%s\"", name);
	else if (count != request->arguments || !request->run(words, answer))
		fprintf(answer, "error: usage: %s %s", name, request->usage);
	fputc('\n', answer);
	fflush(answer);
}

static void read_serial(FILE *answer)
{
	static char line[128];
	static size_t length;
	char c;

	if (read(ours[SERIAL], &c, 1) != 1)
		exit(0);
	if (c == '\n') {
		line[length] = 0;
		length = 0;
		obey(line, answer);
	} else if (length < sizeof(line) - 1) {
		line[length++] = c;
	}
}

static u64 run_timers(u64 now)
{
	u64 others = other ? other->run_timers(now) : NEVER, next = card->run_timers(now);

	return MIN(next, others);
}

static int serve(void)
{
	FILE *answer = fdopen(ours[SERIAL], "w");
	struct pollfd fds[SOCKETS];

	for (int i = 0; i < SOCKETS; i++) {
		close(theirs[i]);
		fds[i] = (struct pollfd){ .fd = ours[i], .events = POLLIN };
	}
	for (int i = 0; functions[i]; i++)
		pci_init(functions[i], ours[i]);
	pci_qtest = ours[QTEST];
	wire_attach_nic(ours[NIC]);
	signal(SIGPIPE, SIG_IGN);

	for (;;) {
		u64 now = microseconds(), next;
		int timeout;

		/* Frames arm timers and timers send frames, so ask twice. */
		run_timers(now);
		timeout = wire_deliver() ? 0 : -1;
		next = run_timers(now);
		if (timeout && next != NEVER)
			timeout = MIN(howmany(MAX(next, now) - now, 1000), 1000);
		if (poll(fds, SOCKETS, timeout) < 0 && errno != EINTR)
			err(1, "poll");

		/* First, for serving a function may take the replies and leave this to block. */
		if (fds[QTEST].revents)
			pci_collect_replies();
		for (int i = 0; functions[i]; i++)
			if (fds[i].revents && !pci_serve(functions[i]))
				return 0;
		if (fds[SERIAL].revents)
			read_serial(answer);
		if (fds[NIC].revents)
			wire_read_nic();
	}
}

static __printf(3, 4) char **add_option(char **end, char *option, const char *format, ...)
{
	va_list arguments;

	*end++ = option;
	va_start(arguments, format);
	if (vasprintf(end++, format, arguments) < 0)
		err(1, "%s", option);
	va_end(arguments);
	return end;
}

static void become_qemu(int argc, char **argv)
{
	char **all = zalloc((argc + ADDED_ARGUMENTS) * sizeof(*all));
	char **end = mempcpy(all, argv, argc * sizeof(*all));

	for (int i = 0; i < SOCKETS; i++)
		close(ours[i]);
	for (int i = 0; functions[i]; i++)
		end = add_option(end, "-device", "x-pci-proxy-dev,id=card%d,addr=%x,fd=%d",
				 i, 0x10 + i, theirs[i]);
	end = add_option(end, "-chardev", "socket,id=msi,fd=%d", theirs[QTEST]);
	end = add_option(end, "-object", "qtest,id=qtest,chardev=msi,log=none");
	end = add_option(end, "-chardev", "socket,id=requests,fd=%d", theirs[SERIAL]);
	end = add_option(end, "-serial", "chardev:requests");
	end = add_option(end, "-netdev", "dgram,id=hub,local.type=fd,local.str=%d", theirs[NIC]);
	add_option(end, "-device", "virtio-net-pci,netdev=hub,addr=18,romfile=,mac=" WIRE_NIC_MAC);
	execvp(all[0], all);
	err(1, "%s", all[0]);
}

static const struct card *card_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(cards); i++)
		if (!strcmp(cards[i]->name, name))
			return cards[i];
	errx(2, "there is no card %s", name);
}

static void plug_cards(char *names)
{
	card = card_named(strsep(&names, ","));
	for (unsigned int port = 0; port < CARD_PORTS; port++)
		functions[port] = card->plug(port, port);
	if (!names)
		return;
	other = card_named(names);
	if (other == card)
		errx(2, "the two cards must differ");
	functions[CARD_PORTS] = other->plug(0, OTHER_INDEX);
}

int main(int argc, char **argv)
{
	pid_t child;

	if (argc < 4)
		errx(2, "usage: %s CARD[,OTHER] LOG QEMU [ARGUMENT...]", argv[0]);
	plug_cards(argv[1]);
	card_log = fopen(argv[2], "ae");
	if (!card_log)
		err(1, "%s", argv[2]);
	setlinebuf(card_log);

	for (int i = 0; i < SOCKETS; i++) {
		int pair[2];

		if (socketpair(AF_UNIX, i == NIC ? SOCK_DGRAM : SOCK_STREAM, 0, pair))
			err(1, "socketpair");
		ours[i] = pair[0];
		theirs[i] = pair[1];
	}
	child = fork();
	if (child < 0)
		err(1, "fork");
	if (child)
		become_qemu(argc - 3, argv + 3);
	return serve();
}
