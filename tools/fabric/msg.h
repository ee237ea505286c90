/* SPDX-License-Identifier: MIT */
#ifndef FABRIC_MSG_H
#define FABRIC_MSG_H

#include <rdma/fi_tagged.h>

extern struct fi_ops_msg msg_ops;
extern struct fi_ops_tagged tagged_ops;

#endif
