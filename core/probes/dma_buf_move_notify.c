// SPDX-License-Identifier: GPL-2.0
/* An importer of a dma-buf has the callback move_notify, which is not optional. */

#include <linux/dma-buf.h>

size_t probe = offsetof(struct dma_buf_attach_ops, move_notify);
