// SPDX-License-Identifier: GPL-2.0
/* Software iWARP, for the stock libsiw. Documentation/iwarp.md has a map. */

#include <linux/module.h>

#include "listener.h"

struct workqueue_struct *iwarp_workqueue;

static bool port_map;
module_param(port_map, bool, 0644);
MODULE_PARM_DESC(port_map, "Listen and connect on the TCP ports that iwpmd assigns (default 0)");

static bool maps_ports(void)
{
	return READ_ONCE(port_map);
}

const struct keel_stream_ops iwarp_stream_ops = {
	.maps_ports	= maps_ports,
	.listen		= iwarp_listen,
	.unlisten	= iwarp_unlisten,
	.connect	= iwarp_connect,
	.accept		= iwarp_accept,
	.close		= iwarp_close,
};

static int __init iwarp_init(void)
{
	iwarp_workqueue = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, 0);
	if (!iwarp_workqueue)
		return -ENOMEM;
	iwarp_wire_init();
	keel_link_type_register(&iwarp_link_type);
	return 0;
}

static void __exit iwarp_exit(void)
{
	keel_link_type_unregister(&iwarp_link_type);
	iwarp_streams_wait();
	destroy_workqueue(iwarp_workqueue);
	iwarp_wire_exit();
}

module_init(iwarp_init);
module_exit(iwarp_exit);
MODULE_ALIAS_KEEL_LINK("siw");
MODULE_DESCRIPTION("Keel software iWARP");
MODULE_LICENSE("GPL");
