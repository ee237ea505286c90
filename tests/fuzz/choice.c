// SPDX-License-Identifier: GPL-2.0
#include "choice.h"
#include "lib/bytes.h"

static struct tape {
	const u8 *bytes;
	size_t used;
} tape;

size_t act(void (*action)(void), const u8 choices[CHOICES])
{
	const struct tape outer = tape;
	size_t used;

	tape = (struct tape){ choices };
	action();
	used = tape.used;
	tape = outer;
	return used;
}

void plainly(void (*action)(void))
{
	static const u8 zeros[CHOICES];

	act(action, zeros);
}

static u8 draw(void)
{
	return tape.used < CHOICES ? tape.bytes[tape.used++] : 0;
}

u32 pick(u32 bound)
{
	return draw() % bound;
}

bool sometimes(void)
{
	return draw() >= 192;
}

bool rarely(void)
{
	return draw() >= RARE;
}

static u64 odd(u64 usual, u8 way, u8 amount, int bits)
{
	const u64 bit = BIT(amount % bits), values[] = {
		usual + 1 + amount % 8, usual - 1 - amount % 8, usual + 16 * (__s8)amount,
		usual ^ bit, amount % 16, bit, 2 * bit - 1, -1ULL - amount,
	};

	return values[way % ARRAY_SIZE(values)];
}

u64 number(u64 usual)
{
	u8 way = draw();

	/* The second byte is taken in any case, so that the later choices keep their places. */
	u64 other = odd(usual, way, draw(), way & 8 ? 64 : 32);

	return way >= RARE ? other : usual;
}

size_t size_up_to(size_t usual, size_t limit)
{
	return number(usual) % (limit + 1);
}

static void spoil_word(u8 *bytes, size_t length, bool big_endian)
{
	u8 how = draw(), amount = draw();
	size_t size = BIT(how / 8 % 4), at = draw();
	u64 value = 0;

	at |= draw() << 8;
	while (size > length)
		size /= 2;
	bytes += at % (length / size) * size;
	if (big_endian) {
		put_be(bytes, odd(get_be(bytes, size), how, amount, 8 * size), size);
		return;
	}
	memcpy(&value, bytes, size);
	value = odd(value, how, amount, 8 * size);
	memcpy(bytes, &value, size);
}

static void spoil_words(u8 *bytes, size_t length, bool big_endian)
{
	for (int i = 0; i < 3 && length && sometimes(); i++)
		spoil_word(bytes, length, big_endian);
}

void spoil(void *bytes, size_t length)
{
	spoil_words(bytes, length, false);
}

void spoil_wire(void *bytes, size_t length)
{
	spoil_words(bytes, length, true);
}
