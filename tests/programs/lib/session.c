// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "session.h"

#define PATIENCE_MS	90000	/* of sleep: far more than any time-out of a protocol */
#define HANG_SECONDS	600	/* for a process that is stuck in a call, or spins */
#define MAX_WORKLOADS	16
#define MAX_SESSIONS	1024	/* the survivor of a session stays until the kernel tells it */

struct session {
	struct tally *tally;
	u32 number;
	pid_t pids[2];
	bool killed[2];
	u32 calm;		/* in which it started, if any */
	u64 verified;		/* by its processes; the rest is the supervisor's */
};

struct tally {
	const struct workload *workload;
	struct session *current;
	double started, next_start;
	u64 verified;		/* by sessions that have ended */
	u32 cut;		/* sessions that were interrupted after they had moved data */
};

static struct tally tallies[MAX_WORKLOADS], *tallies_end;
static struct session *sessions;	/* shared */
static u32 calm;			/* its number, or 0 while there are disturbances */
static bool ending;

int own_side;
u32 session_number;
static struct session *own_session;
static int partner;
static u32 slept_ms;			/* since the partner was last heard */

void fault(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fprintf(stderr, "FAULT in session %u%c: ", session_number, 'a' + own_side);
	vfprintf(stderr, format, args);
	fputc('\n', stderr);
	va_end(args);
	abort();
}

void exchange(const void *ours, void *theirs, size_t len)
{
	if (send(partner, ours, len, MSG_NOSIGNAL) != len || recv(partner, theirs, len, 0) != len)
		fail("the partner has gone");
	slept_ms = 0;
	limit_time(HANG_SECONDS);
}

void meet(void)
{
	char byte = 0;

	exchange(&byte, &byte, 1);
}

void idle(const char *what, int fd, bool need_partner)
{
	struct pollfd fds[] = {
		{ end_b.ctx->async_fd, POLLIN }, { need_partner ? partner : -1 }, { fd, POLLIN },
	};
	int timeout_ms = fd >= 0 ? 1000 : slept_ms < 100 ? 10 : 100;
	struct ibv_async_event event;

	if (!poll(fds, ARRAY_SIZE(fds), timeout_ms))
		slept_ms += timeout_ms;
	if (slept_ms > PATIENCE_MS)
		fault("waited %d s for %s", PATIENCE_MS / 1000, what);
	if (fds[1].revents)
		fail("the partner has gone");
	if (!fds[0].revents)
		return;
	expect_ok(ibv_get_async_event(end_b.ctx, &event));
	ibv_ack_async_event(&event);
	if (event.event_type == IBV_EVENT_DEVICE_FATAL)
		fail("the device has gone");
}

void count_verified(size_t bytes)
{
	__atomic_fetch_add(&own_session->verified, bytes, __ATOMIC_RELAXED);
}

static void play(struct session *s, int side, int fd)
{
	const struct workload *workload = s->tally->workload;

	own_session = s;
	own_side = side;
	session_number = s->number;
	partner = fd;
	note("%s %u%c", workload->name, s->number, 'a' + side);
	reseed(s->number);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	limit_time(HANG_SECONDS);

	/* Leave the CPU to what disturbs and repairs. */
	expect(nice(10) > 0);
	end_a = workload->ends[!side];
	end_b = workload->ends[side];
	open_end(&end_b);
	workload->play();
}

static void start_session(struct tally *tally)
{
	struct session *s = sessions;
	int fds[2];

	while (s->tally)
		expect(++s < sessions + MAX_SESSIONS);
	*s = (struct session){ .tally = tally, .number = ++session_number, .calm = calm };
	expect_ok(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, fds));
	for (int side = 0; side < 2; side++) {
		pid_t pid = fork();

		if (!pid) {
			close(fds[!side]);
			play(s, side, fds[side]);
		}
		expect(pid > 0);
		s->pids[side] = pid;
	}
	close(fds[0]);
	close(fds[1]);
	tally->current = s;
	tally->started = now();
}

/* The slower the guest, the more the sessions that get nowhere would hold up the repair. */
static double rest_after(double seconds)
{
	return seconds < 0.5 ? 0.5 : seconds < 5 ? seconds : 5;
}

static void judge(struct session *s, int side, int status)
{
	struct tally *tally = s->tally;

	note("%s %u%c", tally->workload->name, s->number, 'a' + side);
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
		fail("hung for %d s", HANG_SECONDS);
	if (WIFSIGNALED(status) && !(WTERMSIG(status) == SIGKILL && s->killed[side]))
		fail("%s", strsignal(WTERMSIG(status)));
	if (calm && s->calm == calm)
		fail("interrupted, though nothing has been disturbed since it started");

	s->pids[side] = 0;
	if (tally->current == s) {
		tally->current = NULL;
		tally->cut += s->verified && !ending;
		tally->next_start = s->verified ? 0 : now() + rest_after(now() - tally->started);
	}
	if (!s->pids[!side]) {
		tally->verified += s->verified;
		s->tally = NULL;
	}
}

static bool reap_one(int flags)
{
	int status;
	pid_t pid = waitpid(-1, &status, flags);

	for (struct session *s = sessions; pid > 0 && s < sessions + MAX_SESSIONS; s++)
		if (s->pids[0] == pid || s->pids[1] == pid)
			judge(s, s->pids[1] == pid, status);
	return pid > 0;
}

static void supervise(void)
{
	while (reap_one(WNOHANG))
		;
	for (struct tally *tally = tallies; tally < tallies_end; tally++)
		if (!tally->current && now() > tally->next_start)
			start_session(tally);
}

static void await_data(struct tally *tally, u32 number, u64 verified)
{
	struct wait wait = NEW_WAIT;

	while (!tally->current ||
	       tally->current->verified <= (tally->current->number == number ? verified : 0)) {
		note("%s", tally->workload->name);
		if (guest_time_waited(&wait) > HANG_SECONDS + 10)
			hung("data to move", HANG_SECONDS);
		usleep(100000);
		supervise();
	}
}

static void await_all(const char *unused)
{
	struct session before[MAX_WORKLOADS] = {};

	for (struct tally *tally = tallies; tally < tallies_end; tally++)
		if (tally->current)
			before[tally - tallies] = *tally->current;
	for (struct tally *tally = tallies; tally < tallies_end; tally++)
		await_data(tally, before[tally - tallies].number, before[tally - tallies].verified);
}

static void begin_calm(const char *unused)
{
	static u32 calms;

	calm = ++calms;
	await_all(NULL);
}

static void end_calm(const char *unused)
{
	calm = 0;
}

static void kill_where(const char *name, const char *sides)
{
	for (struct session *s = sessions; s < sessions + MAX_SESSIONS; s++) {
		for (int side = 0; side < 2; side++) {
			if (!s->pids[side] || !strchr(sides, 'a' + side) ||
			    (name && strcmp(name, s->tally->workload->name)))
				continue;
			s->killed[side] = true;
			kill(s->pids[side], SIGKILL);
		}
	}
}

static void kill_sides(const char *words)
{
	char sides[3], name[32];

	kill_where(sscanf(words, "%2s %31s", sides, name) == 2 ? name : NULL, sides);
}

/* Each is answered, when it is done, with the number of sessions that have been cut so far. */
static const struct {
	const char *name;
	void (*run)(const char *arguments);
} commands[] = {
	{ "await", await_all },		/* new data from every workload */
	{ "calm", begin_calm },		/* likewise, and no new session may fail until the next */
	{ "disturb", end_calm },
	{ "kill", kill_sides },		/* a|b|ab [WORKLOAD] */
};

static void obey(const char *line)
{
	u32 cut = 0;

	for_each_row(command, commands) {
		if (strncmp(line, command->name, strlen(command->name)))
			continue;
		command->run(line + strlen(command->name));
		for (struct tally *tally = tallies; tally < tallies_end; tally++)
			cut += tally->cut;
		printf("%u\n", cut);
		return;
	}
	fail("there is no command %s", line);
}

/* Ends with a line for each workload: its name, the bytes verified, and the sessions cut. */
void run_workloads(const struct workload *workloads, size_t count)
{
	char line[80];

	expect(count <= MAX_WORKLOADS);
	for (tallies_end = tallies; count--; tallies_end++)
		tallies_end->workload = workloads++;
	sessions = mmap(NULL, MAX_SESSIONS * sizeof(*sessions), PROT_READ | PROT_WRITE,
			MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	expect(sessions != MAP_FAILED);
	setlinebuf(stdout);
	setbuf(stdin, NULL);

	/* No verb is called here: libibverbs would remember devices across a reload of the core. */
	for (;;) {
		supervise();
		if (!poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 100))
			continue;
		if (!fgets(line, sizeof(line), stdin))
			break;
		obey(line);
	}

	ending = true;
	end_calm(NULL);
	kill_where(NULL, "ab");
	while (reap_one(0))
		;
	for (struct tally *tally = tallies; tally < tallies_end; tally++)
		printf("%s %llu %u\n", tally->workload->name, tally->verified, tally->cut);
}
