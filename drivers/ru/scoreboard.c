// SPDX-License-Identifier: GPL-2.0

#include <kunit/visibility.h>
#include <linux/slab.h>

#include "scoreboard.h"

/* @board is zeroed. */
void ru_scoreboard_init(struct ru_scoreboard *board)
{
	board->slots = board->first_slots;
	board->capacity = RU_FIRST_SLOTS;
}
EXPORT_SYMBOL_IF_KUNIT(ru_scoreboard_init);

void ru_scoreboard_free(struct ru_scoreboard *board)
{
	if (board->slots != board->first_slots)
		kfree(board->slots);
}
EXPORT_SYMBOL_IF_KUNIT(ru_scoreboard_free);

/* With no packet pending. */
void ru_scoreboard_start(struct ru_scoreboard *board, u32 psn)
{
	board->base = psn;
	board->next = psn;
	board->first_lost = psn;
	board->skipped = 0;
}
EXPORT_SYMBOL_IF_KUNIT(ru_scoreboard_start);

/* Into a larger ring from kmalloc(), whose @capacity is a power of two. */
void ru_scoreboard_move(struct ru_scoreboard *board, struct ru_slot *slots, u32 capacity)
{
	for (u32 psn = board->base; psn != board->next; psn++)
		slots[psn & (capacity - 1)] = *ru_slot_at(board, psn);
	ru_scoreboard_free(board);
	board->slots = slots;
	board->capacity = capacity;
}
EXPORT_SYMBOL_IF_KUNIT(ru_scoreboard_move);

/* There must be room, and nothing skipped. The packet is in flight, at the PSN returned. */
u32 ru_scoreboard_add(struct ru_scoreboard *board, struct ru_op *op)
{
	*ru_slot_at(board, board->next) = (struct ru_slot){ .op = op, .state = RU_IN_FLIGHT };
	board->count[RU_IN_FLIGHT]++;
	return board->next++;
}
EXPORT_SYMBOL_IF_KUNIT(ru_scoreboard_add);

void ru_scoreboard_set(struct ru_scoreboard *board, u32 psn, enum ru_packet_state state)
{
	struct ru_slot *slot = ru_slot_at(board, psn);

	if (state == RU_LOST && (!board->count[RU_LOST] || (s32)(psn - board->first_lost) < 0))
		board->first_lost = psn;
	board->count[slot->state]--;
	board->count[state]++;
	slot->state = state;
}
EXPORT_SYMBOL_IF_KUNIT(ru_scoreboard_set);

/* There must be one. */
u32 ru_scoreboard_first_lost(struct ru_scoreboard *board)
{
	if ((s32)(board->first_lost - board->base) < 0)
		board->first_lost = board->base;
	while (ru_slot_at(board, board->first_lost)->state != RU_LOST)
		board->first_lost++;
	return board->first_lost;
}
EXPORT_SYMBOL_IF_KUNIT(ru_scoreboard_first_lost);

/* Moves the base past what is done with. */
void ru_scoreboard_advance(struct ru_scoreboard *board)
{
	while (board->base != board->next && ru_slot_at(board, board->base)->state == RU_DONE)
		board->base++;
	if (board->base == board->next)
		ru_scoreboard_start(board, board->next + board->skipped);
}
EXPORT_SYMBOL_IF_KUNIT(ru_scoreboard_advance);
