// SPDX-License-Identifier: GPL-2.0
/* Software RoCEv2 for the stock librxe, and jobs. Documentation/providers.md has a map. */

#include <linux/module.h>

#include "device.h"
#include "hook.h"
#include "icrc.h"
#include "ru/flow.h"
#include "wire.h"

static int __init roce_init(void)
{
	int err = roce_work_init();

	if (err)
		return err;
	err = roce_congestion_init();
	if (err)
		goto no_congestion;
	err = ru_flow_table_init();
	if (err)
		goto no_flows;
	err = roce_hooks_init();
	if (err)
		goto no_hooks;
	roce_wire_init();
	roce_icrc_init();
	ru_trailer_init();
	keel_link_type_register(&roce_link_type);
	return 0;

no_hooks:
	ru_flow_table_exit();
no_flows:
	roce_congestion_exit();
no_congestion:
	roce_work_exit();
	return err;
}

static void __exit roce_exit(void)
{
	keel_link_type_unregister(&roce_link_type);
	roce_hooks_exit();
	ru_flow_table_exit();
	roce_congestion_exit();
	ru_trailer_exit();
	roce_icrc_exit();
	roce_work_exit();
}

module_init(roce_init);
module_exit(roce_exit);
MODULE_ALIAS_KEEL_LINK("rxe");
MODULE_DESCRIPTION("Keel software RoCEv2");
MODULE_LICENSE("GPL");
MODULE_VERSION(KEEL_VERSION);
