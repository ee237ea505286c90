// SPDX-License-Identifier: GPL-2.0
/* This module's copy of what the software providers share: kbuild links an object only once. */

#include "soft/crc.c"
#include "soft/cursor.c"
#include "soft/device.c"
#include "soft/key.c"
