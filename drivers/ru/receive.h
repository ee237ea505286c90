/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_RU_RECEIVE_H
#define _KEEL_RU_RECEIVE_H

#include "frame.h"

/* Under RCU, with bottom halves off. */
void ru_receive(struct ru_arrival *arrival, struct sk_buff *skb, unsigned int ip_size);

#endif
