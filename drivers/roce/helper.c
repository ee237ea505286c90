// SPDX-License-Identifier: GPL-2.0

#include <linux/moduleparam.h>
#include <linux/sched/stat.h>

#include "helper.h"
#include "roce/base/work.h"

/* Long requests in a row that show a stream. Each miss makes that eight times as many. */
#define STREAK		4
#define MAX_MISSES	3

/* Long requests for which a change of QP is remembered. */
#define MEMORY		128

/* How long it is believed that a CPU is idle, or that none is. */
#define SIGHTING	DIV_ROUND_UP(HZ, 50)

/* What a CPU knows of its long requests, and of its neighbours. A race can only spoil the guess. */
struct roce_poster {
	u64 busy_until;			/* a doorbell before then goes on with the streak */
	const void *last;		/* the helper of the latest one's QP; only compared */
	u16 streak;
	u8 mixed;			/* doorbells until a change of QP is forgotten */
	u8 misses;			/* helpers in a row for which the program has only waited */
	bool was_helped;		/* with the latest request */

	bool found_idle;
	unsigned long looked_at;
	struct work_struct scout;
};

static DEFINE_PER_CPU(struct roce_poster, posters);
static atomic_t engaged_helpers;

static unsigned int max_helpers = 4;
module_param(max_helpers, uint, 0644);
MODULE_PARM_DESC(max_helpers, "Idle CPUs that may send for threads that stream on many QPs");

/*
 * The scheduler wakes a worker on an idle CPU if there is one nearby. So a worker that has to share
 * its CPU shows that there is none, as when the ranks of a job spin on them all. A helper would
 * then only make its QP wait for a time slice.
 */
static bool look_around(struct roce_poster *poster)
{
	bool alone = single_task_running();

	WRITE_ONCE(poster->found_idle, alone);
	WRITE_ONCE(poster->looked_at, jiffies);
	return alone;
}

static void roce_scout_work(struct work_struct *item)
{
	look_around(container_of(item, struct roce_poster, scout));
}

/* Without a recent sighting a scout goes ahead, for which no request has to wait. */
static bool has_idle_neighbour(struct roce_poster *poster)
{
	if (jiffies - READ_ONCE(poster->looked_at) <= SIGHTING)
		return READ_ONCE(poster->found_idle);
	roce_queue_work(&poster->scout);
	return false;
}

static void roce_helper_work(struct work_struct *item)
{
	struct roce_helper *helper = container_of(item, struct roce_helper, item);
	struct roce_poster *poster = READ_ONCE(helper->poster);
	bool may_stay = poster && look_around(poster);

	scoped_guard(rcu)
		helper->send(helper);
	/* A doorbell that slips in here gets one more run, which does not count as engaged. */
	if (!(may_stay && work_pending(item)) && xchg(&helper->poster, NULL))
		atomic_dec(&engaged_helpers);
}

void roce_helper_init(struct roce_helper *helper, void (*send)(struct roce_helper *helper))
{
	INIT_WORK(&helper->item, roce_helper_work);
	helper->send = send;
}

/* Passes a doorbell on if the helper is engaged, without waiting for the lock that it may hold. */
bool roce_helper_ring(struct roce_helper *helper)
{
	if (likely(!READ_ONCE(helper->poster)))
		return false;
	/* However long the program goes on posting so, it is not waiting. */
	this_cpu_write(posters.busy_until, U64_MAX);
	roce_queue_work(&helper->item);
	return true;
}

static bool streams_on_many(struct roce_poster *poster, const struct roce_helper *helper, u64 now)
{
	bool goes_on = now < poster->busy_until;

	if (poster->was_helped)
		poster->misses = goes_on ? 0 : min(poster->misses + 1, MAX_MISSES);
	poster->was_helped = false;
	poster->streak = goes_on ? min(poster->streak + 1, U16_MAX) : 0;
	if (!goes_on)
		poster->mixed = 0;
	else if (poster->last != helper)
		poster->mixed = MEMORY;
	else if (poster->mixed)
		poster->mixed--;
	poster->last = helper;
	return poster->mixed && poster->streak >= STREAK << (3 * poster->misses);
}

/* For the doorbell of a long request, under the QP's lock. True if the helper will send it. */
bool roce_helper_engage(struct roce_helper *helper, u64 now)
{
	int limit = min(READ_ONCE(max_helpers), num_online_cpus() - 1);
	struct roce_poster *poster = this_cpu_ptr(&posters);

	if (roce_helper_ring(helper))
		return true;
	if (!streams_on_many(poster, helper, now) || atomic_read(&engaged_helpers) >= limit ||
	    !has_idle_neighbour(poster))
		return false;
	if (atomic_inc_return(&engaged_helpers) > limit) {
		atomic_dec(&engaged_helpers);
		return false;
	}
	poster->was_helped = true;
	WRITE_ONCE(helper->poster, poster);
	roce_queue_work(&helper->item);
	return true;
}

/* After a doorbell for which that was false. A CPU streams if it spends half of its time so. */
void roce_helper_went_without(u64 start, u64 end)
{
	this_cpu_write(posters.busy_until, end + (end - start));
}

void __init roce_helpers_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		INIT_WORK(&per_cpu(posters, cpu).scout, roce_scout_work);
}

void roce_helpers_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		cancel_work_sync(&per_cpu(posters, cpu).scout);
}
