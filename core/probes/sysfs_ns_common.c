// SPDX-License-Identifier: GPL-2.0
/* A class names the namespace of a device by its struct ns_common. */

#include <linux/device/class.h>

struct ns_common;

const struct ns_common *probe(const struct device *device);
struct class class = { .namespace = probe };
