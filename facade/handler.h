/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _FACADE_HANDLER_H
#define _FACADE_HANDLER_H

int facade_handler_queue_init(void);
void facade_handler_queue_exit(void);

#endif
