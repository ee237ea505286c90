/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KEEL_XARRAY_H
#define KEEL_XARRAY_H

#include <linux/xarray.h>

/*
 * Ends an xarray whose entries have all been erased. That alone is not enough: an
 * insertion that ran out of memory leaves empty nodes, which also fool xa_empty().
 */
static inline void keel_xa_finish(struct xarray *xa)
{
	unsigned long index = 0;

	WARN_ON(xa_find(xa, &index, ULONG_MAX, XA_PRESENT));
	xa_destroy(xa);
}

#endif
