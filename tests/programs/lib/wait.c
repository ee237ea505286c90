// SPDX-License-Identifier: GPL-2.0
/* Telling a hang from a busy host. time_left in tests/lib/check.sh explains the two clocks. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>

#include "check.h"

#define INCIDENTS	"/run/keel/incidents"

enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, COLUMNS };

/* A signal handler calls this, so it takes no lock and allocates nothing. */
static void read_clocks(double clocks[2])
{
	int fd = open("/proc/stat", O_RDONLY), cpus = 0;
	char text[4 * KIB] = "", *at = text;
	double busy = 0, rest = 0;

	if (read(fd, text, sizeof(text) - 1) <= 0)
		abort();
	close(fd);
	for (; (at = strstr(at, "\ncpu")); cpus++) {
		at = strchr(at, ' ');
		for (int column = 0; column < COLUMNS; column++)
			*(column == IDLE || column == IOWAIT ? &rest : &busy) +=
				strtoull(at, &at, 10) / 100.0;
	}
	clocks[0] = busy + rest - (cpus - 1) * now();
	clocks[1] = busy / cpus;
}

/* The first second is not counted, so most waits end before a clock is read. */
double guest_time_waited(struct wait *wait)
{
	double clocks[2];

	if (now() - wait->since < 1)
		return 0;
	if (!wait->measuring)
		read_clocks(wait->clocks);
	wait->measuring = true;
	read_clocks(clocks);
	clocks[0] -= wait->clocks[0];
	clocks[1] -= wait->clocks[1];
	return clocks[0] > clocks[1] ? clocks[0] : clocks[1];
}

static void note_incident(const char *text)
{
	int fd = open(INCIDENTS "/program", O_WRONLY | O_CREAT | O_APPEND, 0666);

	if (write(fd, text, strlen(text)) >= 0)
		close(fd);
}

void hung(const char *what, int seconds)
{
	char text[256];

	snprintf(text, sizeof(text), "%s waited %d s for %.160s\n", program_invocation_short_name,
		 seconds, what);
	note_incident(text);
	fail("waited %d s for %s", seconds, what);
}

/* Spin at first, then leave the CPU to whatever is being waited for. */
void keep_waiting(const char *what, struct wait *wait)
{
	double waited = now() - wait->since;
	int saved_errno = errno;

	if ((!wait->measuring || waited > PATIENCE) && guest_time_waited(wait) > PATIENCE)
		hung(what, PATIENCE);
	errno = saved_errno;
	if (waited > 0.002)
		usleep(500);
	else
		sched_yield();
}

static struct wait limited;
static unsigned int half_of_limit;

/* The first half of the limit is on the wall clock, so that setting it costs next to nothing. */
static void check_limit(int number)
{
	int saved_errno = errno;
	double left = half_of_limit - guest_time_waited(&limited);

	if (left > 0) {
		alarm(left + 1);
	} else {
		note_incident("a program has outlasted its limit_time()\n");
		signal(SIGALRM, SIG_DFL);
		raise(SIGALRM);
	}
	errno = saved_errno;
}

void limit_time(unsigned int seconds)
{
	limited = NEW_WAIT;
	half_of_limit = seconds / 2;
	signal(SIGALRM, check_limit);
	alarm(half_of_limit);
}
