/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _FACADE_NUMBERS_H
#define _FACADE_NUMBERS_H

#include <linux/build_bug.h>

/*
 * Keel and the in-tree API both take most of their numbers from the user ABI, so a cast is all
 * the translation that they need. Each file checks some of each set that it casts.
 */
#define assert_same_number(keel, in_tree) static_assert((int)(keel) == (int)(in_tree))

#endif
