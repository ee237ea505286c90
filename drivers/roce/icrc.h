/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ROCE_ICRC_H
#define _KEEL_ROCE_ICRC_H

#include <linux/skbuff.h>

__le32 roce_icrc(struct sk_buff *skb, unsigned int ip_size, unsigned int size);
void roce_icrc_init(void);
void roce_icrc_exit(void);

#endif
