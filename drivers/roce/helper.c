// SPDX-License-Identifier: GPL-2.0

#include <linux/sched/stat.h>

#include "helper.h"
#include "roce/base/work.h"

/* Long requests in a row that show a stream, and those for which a change of QP is remembered. */
#define STREAK		4
#define MEMORY		128

/* How long it is believed that a CPU is idle, or that none is. */
#define SIGHTING	DIV_ROUND_UP(HZ, 50)

/* What a CPU has seen of long requests. A race can only spoil the guess. */
struct pace {
	u64 busy_until;			/* a doorbell before then goes on with the streak */
	const void *last;		/* the helper of the latest one's QP; only compared */
	u8 streak;
	u8 mixed;			/* doorbells until a change of QP is forgotten */
};

static DEFINE_PER_CPU(struct pace, paces);
static atomic_t engaged_helpers;
static unsigned long looked_at = INITIAL_JIFFIES;
static bool found_idle;

/*
 * The scheduler wakes a worker on an idle CPU if there is one. So a worker that has to share its
 * CPU shows that there is none, as when the ranks of a job spin on them all. A helper would then
 * only make its QP wait for a time slice.
 */
static void look_around(void)
{
	WRITE_ONCE(found_idle, single_task_running());
	WRITE_ONCE(looked_at, jiffies);
}

static void roce_scout_work(struct work_struct *item)
{
	look_around();
}

static DECLARE_WORK(scout, roce_scout_work);

/* Without a recent sighting a scout goes ahead, for which no request has to wait. */
static bool has_idle_cpu(void)
{
	if (jiffies - READ_ONCE(looked_at) <= SIGHTING)
		return READ_ONCE(found_idle);
	roce_queue_work(&scout);
	return false;
}

static void roce_helper_work(struct work_struct *item)
{
	struct roce_helper *helper = container_of(item, struct roce_helper, item);

	look_around();
	scoped_guard(rcu)
		helper->send(helper);
	/* A doorbell that slips in here gets one more run, which does not count as engaged. */
	if ((!work_pending(item) || !READ_ONCE(found_idle)) && xchg(&helper->engaged, false))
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
	if (likely(!READ_ONCE(helper->engaged)))
		return false;
	roce_queue_work(&helper->item);
	return true;
}

static bool streams_on_many(const struct roce_helper *helper, u64 now)
{
	struct pace *pace = this_cpu_ptr(&paces);

	pace->streak = now < pace->busy_until ? min(pace->streak + 1, STREAK) : 0;
	if (!pace->streak)
		pace->mixed = 0;
	else if (pace->last != helper)
		pace->mixed = MEMORY;
	else if (pace->mixed)
		pace->mixed--;
	pace->last = helper;
	return pace->streak == STREAK && pace->mixed;
}

/* For the doorbell of a long request, under the QP's lock. True if the helper will send it. */
bool roce_helper_engage(struct roce_helper *helper, u64 now)
{
	if (roce_helper_ring(helper))
		return true;
	if (!streams_on_many(helper, now) || num_online_cpus() == 1 || !has_idle_cpu() ||
	    !atomic_add_unless(&engaged_helpers, 1, num_online_cpus() - 1))
		return false;
	WRITE_ONCE(helper->engaged, true);
	roce_queue_work(&helper->item);
	return true;
}

/* After a doorbell for which that was false. A CPU streams if it spends half of its time so. */
void roce_helper_went_without(u64 start, u64 end)
{
	this_cpu_write(paces.busy_until, end + (end - start));
}

void roce_helpers_exit(void)
{
	cancel_work_sync(&scout);
}
