// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "nldev.h"
#include "sweep.h"

#define NEVER		1000000000	/* a place that no call reaches */
#define COUNTS_SIZE	2048

/* Writing to these allocates nothing. */
static int nth_fd, shortage_fd;

static struct {
	int step, target;	/* attempts of a pass: the present one, and the one to fail */
	u32 place, places;	/* of the failure in that; how many the latest count found */
	u32 samples;
	bool alone, shortage, armed, retrying, struck;
	u32 left;		/* of the place, when the failures ended */
	u32 all_places, tried, failed;
	char before[COUNTS_SIZE];
} sweep;

static void describe_devices(FILE *to)
{
	struct stat descriptors;

	expect_ok(stat("/proc/self/fd", &descriptors));
	fprintf(to, "resources %llu and %llu; descriptors %ld; ", resource_count(&end_a, NULL),
		resource_count(&end_b, NULL), descriptors.st_size);
	fprintf(to, "KiB pinned %llu; ", number_after(read_file("/proc/self/status"), "VmPin:"));
	fprintf(to, "references %s", read_file("/sys/module/keel_core/refcnt"));
	fputs(read_file("/sys/fs/cgroup/test/rdma.current"), to);
}

void (*describe_counts)(FILE *to) = describe_devices;

static char *take_counts(char *text)
{
	FILE *to = must(fmemopen(text, COUNTS_SIZE, "w"));

	describe_counts(to);
	fclose(to);
	return text;
}

static void put_number(int fd, u32 number)
{
	char text[16];

	expect(pwrite(fd, text, sprintf(text, "%u", number), 0) > 0);
}

/* A page fault that cannot be served would be repeated for ever. */
static void forestall_page_faults(void)
{
	mallopt(M_TRIM_THRESHOLD, 64 * MIB);
	mallopt(M_TOP_PAD, MIB);
	free(must(malloc(100 * KIB)));
	expect_ok(mlockall(MCL_CURRENT));
}

static void start_sweep(void)
{
	nth_fd = open("/proc/thread-self/fail-nth", O_RDWR);
	shortage_fd = open("/proc/thread-self/make-it-fail", O_WRONLY);
	expect(nth_fd >= 0 && shortage_fd >= 0);
	forestall_page_faults();
	sweep = (typeof(sweep)){
		.target = -1, .samples = atoi(getenv("SAMPLES") ?: "0"), .alone = getenv("ALONE")
	};
}

/* Half of a sample is the first places. The rest thins out, and gets dense again at the end. */
static u32 next_place(void)
{
	u32 stride, left = sweep.places - sweep.place;

	if (!sweep.samples || sweep.places <= sweep.samples || sweep.place < sweep.samples / 2 ||
	    sweep.place >= sweep.places)
		return sweep.place + 1;
	stride = 4 * sweep.places / sweep.samples;
	return sweep.place + 1 + below(left < 2 * stride ? left / 2 + 1 : stride);
}

/* The first pass fails nothing, and the first for each attempt only counts its places. */
bool sweeping(void)
{
	int steps = sweep.step;

	sweep.step = 0;
	if (!nth_fd) {
		start_sweep();
		return true;
	}
	if (sweep.place == NEVER) {
		sweep.places = NEVER - sweep.left;
		sweep.place = 1;
		sweep.all_places += sweep.places;
	} else if (sweep.target >= 0 && sweep.struck) {
		sweep.shortage = !sweep.shortage && !sweep.alone;
		sweep.place = sweep.shortage ? sweep.place : next_place();
	} else {
		sweep.target++;
		sweep.place = NEVER;
		sweep.shortage = false;
	}
	sweep.struck = false;
	if (sweep.target < steps)
		return true;

	note("at the end");
	printf("%d calls with %u places met %u failures, and were refused %u times\n", steps,
	       sweep.all_places, sweep.tried, sweep.failed);
	expect(sweep.failed);
	close(nth_fd);
	close(shortage_fd);
	nth_fd = 0;
	return false;
}

void begin_attempt(const char *call)
{
	if (sweep.retrying || sweep.step++ != sweep.target)
		return;
	note("%.100s, with %s at place %u", call, sweep.shortage ? "a shortage" : "a failure",
	     sweep.place);
	take_counts(sweep.before);
	sweep.armed = true;
	errno = 0;

	/* The second write is a copy, and so takes a place itself. */
	put_number(nth_fd, sweep.place + 1);
	put_number(shortage_fd, sweep.shortage);
}

void relent(void)
{
	int err = errno;
	char text[16] = "";

	if (!sweep.armed)
		return;
	sweep.armed = false;

	/* This reads the count before its own copy can use it up, and fail. */
	sweep.left = pread(nth_fd, text, sizeof(text) - 1, 0) > 0 ? atoi(text) : 1;
	while (pwrite(nth_fd, "0", 1, 0) < 0)
		;
	end_shortage();
	sweep.struck = !sweep.left;
	sweep.tried += sweep.struck;
	errno = err;
}

void start_shortage(void)
{
	put_number(shortage_fd, 1);
}

void end_shortage(void)
{
	put_number(shortage_fd, 0);
}

bool struck(void)
{
	return sweep.struck;
}

static bool says_shortage(int err)
{
	/* The kernel's sockets and descriptors have their own ways to say it. */
	return err == ENOMEM || err == EFAULT || err == ENOBUFS || err == ENFILE;
}

bool end_attempt(bool succeeded)
{
	char after[COUNTS_SIZE];
	struct wait wait;

	relent();
	if (succeeded) {
		sweep.retrying = false;
		return true;
	}
	if (sweep.retrying || sweep.step - 1 != sweep.target || !sweep.struck)
		fail("%s: %m", sweep.retrying ? "it fails again" : "a call fails by itself");
	if (!says_shortage(errno))
		fail("the error is '%m'");
	sweep.failed++;

	for (wait = NEW_WAIT; strcmp(take_counts(after), sweep.before); usleep(10000))
		if (guest_time_waited(&wait) > 20)
			fail("the counts were\n%s\nand are\n%s", sweep.before, after);
	return false;
}

void begin_retry(void)
{
	sweep.retrying = true;
}
