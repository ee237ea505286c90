/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A veth, like most virtual links, puts a frame into the backlog of the CPU that sends it, and the
 * backlogs are served side by side. So what one CPU sends can overtake what another has sent just
 * before. A lane is the record by which one half of a QP avoids that: while its frames may be in a
 * backlog, it goes on sending from that backlog's CPU. On a NIC the backlog stays idle, and a lane
 * holds nothing back. The owner provides the lock, with bottom halves off.
 */
#ifndef _KEEL_ROCE_BASE_LANE_H
#define _KEEL_ROCE_BASE_LANE_H

#include <linux/netdevice.h>
#include <linux/workqueue.h>

#define ROCE_ANY_CPU (-1)

struct roce_lane {
	void (*send)(struct roce_lane *lane);	/* in a softirq, under RCU, unlocked */
	struct work_struct items[2];
	int spare;				/* the item that has not run last */
	int cpu;
};

void roce_lane_init(struct roce_lane *lane, void (*send)(struct roce_lane *lane));
void roce_lane_hand_over(struct roce_lane *lane);
void roce_lane_flush(struct roce_lane *lane);

/* The bit stays set until the last frame has been received to the end. */
static inline bool roce_backlog_is_busy(int cpu)
{
	return test_bit(NAPI_STATE_SCHED, &per_cpu(softnet_data, cpu).backlog.state);
}

/* Under RCU, which keeps an active CPU from going offline. */
static inline bool roce_lane_is_elsewhere(struct roce_lane *lane)
{
	if (likely(lane->cpu == ROCE_ANY_CPU || lane->cpu == smp_processor_id()))
		return false;
	if (roce_backlog_is_busy(lane->cpu) && cpu_active(lane->cpu))
		return true;
	lane->cpu = ROCE_ANY_CPU;
	return false;
}

/* After sending. */
static inline void roce_lane_note(struct roce_lane *lane)
{
	int cpu = smp_processor_id();

	lane->cpu = roce_backlog_is_busy(cpu) ? cpu : ROCE_ANY_CPU;
}

#endif
