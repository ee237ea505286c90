/* SPDX-License-Identifier: GPL-2.0 */
/* What a flow knows of each packet that it has sent, from the oldest that is not done with. */
#ifndef _KEEL_RU_SCOREBOARD_H
#define _KEEL_RU_SCOREBOARD_H

#include <linux/types.h>

#define RU_FIRST_SLOTS 16

struct ru_op;

enum ru_packet_state {
	RU_DONE,
	RU_IN_FLIGHT,			/* these alone take room in the window */
	RU_OVERDUE,			/* in flight at a time-out; it may still be answered */
	RU_REFUSED,			/* it found no receive, and waits to be tried again */
	RU_LOST,			/* to be sent again */
	RU_PACKET_STATES
};

struct ru_slot {
	struct ru_op *op;
	u32 sent_at;			/* in microseconds */
	u8 state;
	bool repeated;
};

/* The slots are a ring, by PSN, that grows with the window. */
struct ru_scoreboard {
	struct ru_slot *slots;
	u32 capacity;
	u32 base;			/* the oldest PSN that is not done with */
	u32 next;
	u32 skipped;			/* PSNs from next on that will not be sent */
	u32 first_lost;			/* none before it is */
	u32 count[RU_PACKET_STATES];		/* that of RU_DONE means nothing */
	struct ru_slot first_slots[RU_FIRST_SLOTS];
};

static inline struct ru_slot *ru_slot_at(const struct ru_scoreboard *board, u32 psn)
{
	return &board->slots[psn & (board->capacity - 1)];
}

static inline u32 ru_scoreboard_span(const struct ru_scoreboard *board)
{
	return board->next - board->base;
}

/* NULL unless @psn has been sent and is not done with. */
static inline struct ru_slot *ru_slot_pending(const struct ru_scoreboard *board, u32 psn)
{
	struct ru_slot *slot = ru_slot_at(board, psn);

	if (psn - board->base >= ru_scoreboard_span(board))
		return NULL;
	return slot->state != RU_DONE ? slot : NULL;
}

static inline bool ru_slot_is_unacked(const struct ru_slot *slot)
{
	return slot->state == RU_IN_FLIGHT || slot->state == RU_OVERDUE;
}

static inline bool ru_scoreboard_has_unacked(const struct ru_scoreboard *board)
{
	return board->count[RU_IN_FLIGHT] || board->count[RU_OVERDUE];
}

void ru_scoreboard_init(struct ru_scoreboard *board);
void ru_scoreboard_free(struct ru_scoreboard *board);
void ru_scoreboard_start(struct ru_scoreboard *board, u32 psn);
void ru_scoreboard_move(struct ru_scoreboard *board, struct ru_slot *slots, u32 capacity);
u32 ru_scoreboard_add(struct ru_scoreboard *board, struct ru_op *op);
void ru_scoreboard_set(struct ru_scoreboard *board, u32 psn, enum ru_packet_state state);
u32 ru_scoreboard_first_lost(struct ru_scoreboard *board);
void ru_scoreboard_advance(struct ru_scoreboard *board);

#endif
