// SPDX-License-Identifier: GPL-2.0
/* What the providers that move data with the CPU share. */

#include <linux/module.h>

MODULE_DESCRIPTION("Keel library for software providers");
MODULE_LICENSE("GPL");
MODULE_VERSION(KEEL_VERSION);
