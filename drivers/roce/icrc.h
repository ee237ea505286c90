/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ROCE_ICRC_H
#define _KEEL_ROCE_ICRC_H

#include "roce/base/segment.h"

__le32 roce_segment_icrc(const struct roce_segment *segment);
__le32 roce_frame_icrc(struct sk_buff *skb, unsigned int ip_size);
void roce_icrc_init(void);
void roce_icrc_exit(void);

#endif
