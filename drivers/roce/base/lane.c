// SPDX-License-Identifier: GPL-2.0
/*
 * A work item that is queued while it runs stays on its CPU, whichever one is asked for. By the
 * time that it runs the lane may have moved on, so there are two items, and each hands over with
 * the other.
 */

#include "lane.h"

static void run(struct roce_lane *lane, int index)
{
	WRITE_ONCE(lane->spare, !index);
	guard(rcu)();
	lane->send(lane);
}

static void roce_lane_first_work(struct work_struct *item)
{
	run(container_of(item, struct roce_lane, items[0]), 0);
}

static void roce_lane_second_work(struct work_struct *item)
{
	run(container_of(item, struct roce_lane, items[1]), 1);
}

void roce_lane_init(struct roce_lane *lane, void (*send)(struct roce_lane *lane))
{
	INIT_WORK(&lane->items[0], roce_lane_first_work);
	INIT_WORK(&lane->items[1], roce_lane_second_work);
	lane->send = send;
	lane->cpu = ROCE_ANY_CPU;
}

/* Instead of sending, if it is elsewhere. */
void roce_lane_hand_over(struct roce_lane *lane)
{
	queue_work_on(lane->cpu, system_bh_wq, &lane->items[READ_ONCE(lane->spare)]);
}

/* Waits for what has been handed over. Once the owner hands over no more, nothing is left. */
void roce_lane_flush(struct roce_lane *lane)
{
	flush_work(&lane->items[0]);
	flush_work(&lane->items[1]);
}
