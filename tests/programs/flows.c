// SPDX-License-Identifier: GPL-2.0
/*
 * Many flows at once from one or several hosts to another, with every byte checked, and
 * what each kind of them achieved. It sleeps whenever it waits, as the virtual clock needs.
 * tests/lib/links.sh has the networks to run it on.
 */
#include <getopt.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>

#include "lib/flow.h"

#define MAX_HOSTS	9
#define HANG		60	/* seconds in which nothing that is waited for moves */

static const char usage[] =
	"usage: flows --to END --from END [--from END]... [OPTION...] KIND[:COUNT[:dead]]...\n"
	"An END is [NETNS]/DEVICE/ADDRESS, of IPv4 or IPv6. The senders take turns at the flows.\n"
	"A KIND is write, read, send, uc, ud, ru_write, ru_read, ru_send or tcp.\n"
	"The responders of dead flows vanish after the warm-up, and their requesters must notice.\n"
	"  --warm-up MS (1000)  --time MS (3000)    --size BYTES (65536)  --depth N (2)\n"
	"  --rd-atomic N (16)   --timeout N (14)    --retry N (7)         --tclass N (0)\n"
	"  --kbit N (1000)      the pace of each UC or UD flow\n"
	"  --hold               print 'running' after the warm-up, and start --time at SIGUSR1;\n"
	"                       every flow must then deliver a message that was posted after it\n"
	"It prints a line for each KIND. The least and the most are a flow's percent of the mean,\n"
	"and a pause is the time between two whole messages of one flow.\n";

/* The flows of one word of the command line. */
struct group {
	struct flow *first, *end;
	bool dead;
};

enum source { FROM_HOST, FROM_TCP, FROM_SIGNAL };

static struct flow_options options = {
	.size = 64 * KIB, .depth = 2, .max_rd_atomic = 16, .timeout = 14, .retry_cnt = 7,
	.kbit = 1000,
};

static u32 warm_up_ms = 1000, time_ms = 3000;
static bool hold, released;

static struct host hosts[MAX_HOSTS];	/* the receiver is first */
static struct flow flows[MAX_FLOWS];
static struct group groups[16];
static u32 host_count = 1, flow_count, group_count;
static bool any_paced;
static int epoll_fd;

static u64 progress[MAX_FLOWS];		/* in the measured time */
static u32 posted_at_release[MAX_FLOWS];

static __noreturn void bad_usage(void)
{
	fputs(usage, stderr);
	exit(2);
}

static u32 parse_number(const char *text)
{
	char *end;
	u32 value = strtoul(text, &end, 0);

	if (!*text || *end)
		bad_usage();
	return value;
}

static void parse_group(char *word)
{
	const struct flow_kind *kind = find_flow_kind(strsep(&word, ":"));
	u32 count = word ? parse_number(strsep(&word, ":")) : 1;
	struct flow *first = &flows[flow_count];

	if (!count || count > MAX_FLOWS - flow_count || group_count == ARRAY_SIZE(groups))
		bad_usage();
	if (word && (strcmp(word, "dead") ||
		     (kind->transport != OVER_RC && kind->transport != OVER_RU)))
		bad_usage();
	groups[group_count++] = (struct group){ first, first + count, word };
	for (; count--; flow_count++)
		flows[flow_count] = (struct flow){ kind, &options, flow_count };
	any_paced |= is_paced(first);
}

static void parse_arguments(int argc, char **argv)
{
	static const struct option names[] = {
		{ "warm-up", 1 }, { "time", 1 }, { "size", 1 }, { "depth", 1 }, { "rd-atomic", 1 },
		{ "timeout", 1 }, { "retry", 1 }, { "tclass", 1 }, { "kbit", 1 },
		{ "to", 1, NULL, 't' }, { "from", 1, NULL, 'f' }, { "hold", 0, NULL, 'h' }, {}
	};
	u32 *const numbers[] = {
		&warm_up_ms, &time_ms, &options.size, &options.depth, &options.max_rd_atomic,
		&options.timeout, &options.retry_cnt, &options.traffic_class, &options.kbit,
	};
	int letter, index;

	while ((letter = getopt_long(argc, argv, "", names, &index)) != -1) {
		if (!letter)
			*numbers[index] = parse_number(optarg);
		else if (letter == 't')
			parse_end(&hosts[0].end, optarg);
		else if (letter == 'f' && host_count < MAX_HOSTS)
			parse_end(&hosts[host_count++].end, optarg);
		else if (letter == 'h')
			hold = true;
		else
			bad_usage();
	}
	while (optind < argc)
		parse_group(argv[optind++]);
	if (!hosts[0].end.name || host_count < 2 || !flow_count || !options.depth || !options.kbit)
		bad_usage();
	if (!options.size || options.size % 8)
		fail("the size must be a multiple of 8");
}

static void watch(int fd, u32 events, enum source source, u32 index)
{
	struct epoll_event event = { .events = events, .data.u64 = (u64)source << 32 | index };

	expect_ok(epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event));
}

static void open_all(void)
{
	sigset_t release;

	epoll_fd = epoll_create1(0);
	sigemptyset(&release);
	sigaddset(&release, SIGUSR1);
	expect_ok(sigprocmask(SIG_BLOCK, &release, NULL));
	watch(signalfd(-1, &release, 0), EPOLLIN | EPOLLONESHOT, FROM_SIGNAL, 0);

	for (u32 i = 0; i < host_count; i++) {
		open_host(&hosts[i], &options, flow_count);
		watch(hosts[i].channel->fd, EPOLLIN, FROM_HOST, i);
	}
	for (u32 i = 0; i < flow_count; i++) {
		open_flow(&flows[i], &hosts[1 + i % (host_count - 1)], &hosts[0]);
		if (flows[i].kind->transport == OVER_TCP) {
			watch(flows[i].from.socket, EPOLLOUT | EPOLLET, FROM_TCP, i);
			watch(flows[i].to.socket, EPOLLIN | EPOLLET, FROM_TCP, i);
		}
	}
}

/* Sleep until something happens, but not beyond @deadline, and deal with it. */
static void serve(double deadline)
{
	struct epoll_event events[64];
	double left;
	int count;

	for (struct flow *flow = flows; any_paced && flow < flows + flow_count; flow++) {
		if (!is_paced(flow) || flow->stopped)
			continue;
		if (flow->due <= now())
			serve_paced(flow);
		if (flow->due < deadline)
			deadline = flow->due;
	}
	left = deadline - now();
	count = epoll_wait(epoll_fd, events, ARRAY_SIZE(events), left > 0 ? left * 1e3 + 1 : 0);
	expect(count >= 0 || errno == EINTR);
	for (int i = 0; i < count; i++) {
		enum source source = events[i].data.u64 >> 32;
		u32 index = events[i].data.u64;

		if (source == FROM_HOST)
			serve_host(&hosts[index]);
		else if (source == FROM_TCP)
			serve_tcp(&flows[index]);
		else
			released = true;
	}
}

static void serve_for(u32 ms)
{
	for (double end = now() + ms / 1e3; now() < end;)
		serve(end);
}

/* It is a hang if none of the flows that are still waited for makes any progress. */
static void serve_until_all(bool (*done)(const struct flow *), const char *what)
{
	struct wait wait = NEW_WAIT;
	double deadline = 0;
	u64 before = ~0ULL;

	for (struct flow *flow = flows; flow < flows + flow_count;) {
		u64 moved = 0;

		if (done(flow)) {
			flow++;
			continue;
		}
		if (now() >= deadline) {
			for (struct flow *other = flow; other < flows + flow_count; other++)
				moved += done(other) ? 0 : flow_progress(other);
			if (moved != before)
				wait = NEW_WAIT;
			else if (guest_time_waited(&wait) >= HANG)
				fail("%s flow %u did not %s in %d s: %u posted, %u delivered",
				     flow->kind->name, flow->index, what, HANG, flow->posted,
				     flow->delivered);
			before = moved;
			deadline = now() + HANG / 2;
		}
		serve(deadline);
	}
}

static bool resumed(const struct flow *flow)
{
	return flow->orphaned || flow->newest > posted_at_release[flow->index];
}

static void await_release(void)
{
	puts("running");
	while (!released)
		serve(now() + HANG);
	for (u32 i = 0; i < flow_count; i++)
		posted_at_release[i] = flows[i].posted;
}

/* Returns the seconds that it measured. */
static double measure(void)
{
	double start;

	for (struct group *group = groups; group < groups + group_count; group++)
		for (struct flow *flow = group->first; group->dead && flow < group->end; flow++)
			orphan_flow(flow);
	start = now();
	for (u32 i = 0; i < flow_count; i++) {
		progress[i] = flow_progress(&flows[i]);
		flows[i].last_delivery = start;
		flows[i].longest_pause = 0;
	}
	if (hold)
		await_release();
	serve_for(time_ms);
	if (hold)
		serve_until_all(resumed, "resume");
	for (u32 i = 0; i < flow_count; i++) {
		progress[i] = flow_progress(&flows[i]) - progress[i];
		note_pause(&flows[i]);
		flows[i].stopped = !flows[i].orphaned;
	}
	return now() - start;
}

struct range {
	double least, most;
};

static void widen(struct range *range, double value, bool first)
{
	if (first || value < range->least)
		range->least = value;
	if (first || value > range->most)
		range->most = value;
}

static void report(const struct group *group, double seconds)
{
	struct range bytes = {}, pause = {}, death = {};
	long count = group->end - group->first;
	double total = 0, percent;

	for (const struct flow *flow = group->first; flow < group->end; flow++) {
		total += progress[flow->index];
		widen(&bytes, progress[flow->index], flow == group->first);
		widen(&pause, flow->longest_pause, flow == group->first);
		widen(&death, flow->died - flow->orphaned, flow == group->first);
	}
	if (group->dead) {
		printf("dead_%s flows %ld first_ms %.0f last_ms %.0f\n", group->first->kind->name,
		       count, death.least * 1e3, death.most * 1e3);
		return;
	}
	percent = total ? 100 * count / total : 0;
	printf("%s flows %ld kbit %.0f least %.0f most %.0f pause_ms %.0f\n",
	       group->first->kind->name, count, total * 8 / 1e3 / seconds, bytes.least * percent,
	       bytes.most * percent, pause.most * 1e3);
}

int main(int argc, char **argv)
{
	double seconds;

	setlinebuf(stdout);
	parse_arguments(argc, argv);
	open_all();
	for (u32 i = 0; i < flow_count; i++)
		start_flow(&flows[i]);
	serve_for(warm_up_ms);
	seconds = measure();
	serve_until_all(flow_drained, "finish");
	for (u32 i = 0; i < group_count; i++)
		report(&groups[i], seconds);
	return 0;
}
