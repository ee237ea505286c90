// SPDX-License-Identifier: GPL-2.0
/* Sockets take their addresses as a struct sockaddr_unsized. */

#include <linux/socket.h>

struct sockaddr_unsized probe;
