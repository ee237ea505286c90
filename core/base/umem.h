/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_UMEM_H
#define _KEEL_BASE_UMEM_H

#include <keel/verbs.h>

/* How a program asks for an on-demand region of its whole address space. */
static inline bool keel_range_is_implicit(u64 address, u64 length)
{
	return !address && length == U64_MAX;
}

struct keel_umem *keel_umem_pin(unsigned long address, size_t length, bool writable);
struct keel_umem *keel_umem_follow(unsigned long address, size_t length);
struct keel_umem *keel_umem_import(int fd, u64 offset, u64 length, bool writable);
struct keel_umem *keel_umem_wrap(void *buffer, size_t length);

#endif
