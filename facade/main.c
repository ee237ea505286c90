// SPDX-License-Identifier: GPL-2.0
/*
 * The in-tree kernel API over Keel's own, so that a distribution's nvme-rdma.ko and the like load
 * unmodified. Documentation/storage.md is for its users, and facade.md for those who change it.
 */

#include <linux/module.h>

#include "client.h"
#include "handler.h"

static int __init facade_init(void)
{
	int err = facade_event_queue_init();

	if (err)
		return err;
	err = facade_handler_queue_init();
	if (err) {
		facade_event_queue_exit();
		return err;
	}
	facade_clients_init();
	return 0;
}
module_init(facade_init);

static void __exit facade_exit(void)
{
	facade_clients_exit();
	facade_handler_queue_exit();
	facade_event_queue_exit();
}
module_exit(facade_exit);

MODULE_DESCRIPTION("Keel's translation of the in-tree RDMA kernel API");
MODULE_LICENSE("GPL");
MODULE_VERSION(KEEL_VERSION);
