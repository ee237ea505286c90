// SPDX-License-Identifier: GPL-2.0
/* A namespace's count of references is private, and has an accessor. */

#include <net/net_namespace.h>

typeof(__ns_ref_read) *probe;
