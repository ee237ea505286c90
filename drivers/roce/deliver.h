/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ROCE_DELIVER_H
#define _KEEL_ROCE_DELIVER_H

#include "arrival.h"

bool roce_deliver(struct roce_device *dev, bool shared, struct roce_arrival *arrival,
		  struct sk_buff *skb, unsigned int ip_size);

#endif
