// SPDX-License-Identifier: GPL-2.0
/* A high-resolution timer gets its function when it is set up. */

#include <linux/hrtimer.h>

typeof(hrtimer_setup) *probe;
