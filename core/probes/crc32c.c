// SPDX-License-Identifier: GPL-2.0
/* The CRC library has crc32c(), and itself uses the CPU's instructions. */

#include <linux/crc32.h>

typeof(crc32c) *probe;
