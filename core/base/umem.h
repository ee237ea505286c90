/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_UMEM_H
#define _KEEL_BASE_UMEM_H

#include <keel/verbs.h>

struct keel_umem *keel_umem_pin(unsigned long address, size_t length, bool writable);
struct keel_umem *keel_umem_import(int fd, u64 offset, u64 length, bool writable);
struct keel_umem *keel_umem_wrap(void *buffer, size_t length);

#endif
