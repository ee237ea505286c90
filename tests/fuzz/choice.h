/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An action makes all its choices from the bytes of its step. With zeros it does
 * what a correct program or peer would, so a mutation changes one thing about that.
 */
#ifndef FUZZ_CHOICE_H
#define FUZZ_CHOICE_H

#include "lib/check.h"

#define CHOICES		64
#define RARE		240	/* from here on, a byte asks for something odd */

/* Runs an action, and returns how many of the bytes it has looked at. */
size_t act(void (*action)(void), const u8 choices[CHOICES]);

/* Runs an action with zeros, to make what another one needs. */
void plainly(void (*action)(void));

u32 pick(u32 bound);
bool sometimes(void);
bool rarely(void);

#define pick_row(table)	({ __auto_type all__ = &(table); &(*all__)[pick(ARRAY_SIZE(*all__))]; })
#define one_of(...)	({ const u64 values__[] = { __VA_ARGS__ }; *pick_row(values__); })

/* Mostly @usual; else a number near it, or at an edge. */
u64 number(u64 usual);

/* Mostly @usual; else less, or more up to @limit. */
size_t size_up_to(size_t usual, size_t limit);

/* Sometimes treat a word or two like that, in the host's byte order or in the network's. */
void spoil(void *bytes, size_t length);
void spoil_wire(void *bytes, size_t length);

#endif
