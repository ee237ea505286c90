// SPDX-License-Identifier: GPL-2.0
/* Software RoCEv2, for the stock librxe. Documentation/architecture.md has a map. */

#include <linux/module.h>

#include "icrc.h"
#include "qp.h"
#include "receive.h"
#include "ru/flow.h"

struct workqueue_struct *roce_workqueue;

static int __init roce_init(void)
{
	int err;

	roce_workqueue = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, 0);
	if (!roce_workqueue)
		return -ENOMEM;
	err = roce_congestion_init();
	if (err)
		goto no_congestion;
	err = ru_flow_table_init();
	if (err)
		goto no_flows;
	err = roce_receive_init();
	if (err)
		goto no_receiving;
	roce_wire_init();
	roce_icrc_init();
	keel_link_type_register(&roce_link_type);
	return 0;

no_receiving:
	ru_flow_table_exit();
no_flows:
	roce_congestion_exit();
no_congestion:
	destroy_workqueue(roce_workqueue);
	return err;
}

static void __exit roce_exit(void)
{
	keel_link_type_unregister(&roce_link_type);
	roce_receive_exit();
	ru_flow_table_exit();
	roce_congestion_exit();
	roce_icrc_exit();
	destroy_workqueue(roce_workqueue);
}

module_init(roce_init);
module_exit(roce_exit);
MODULE_ALIAS_KEEL_LINK("rxe");
MODULE_DESCRIPTION("Keel software RoCEv2");
MODULE_LICENSE("GPL");
