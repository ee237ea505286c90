// SPDX-License-Identifier: GPL-2.0
/* Software iWARP, for the stock libsiw. Documentation/iwarp.md has a map. */

#include <linux/module.h>

#include "listener.h"

struct workqueue_struct *iwarp_workqueue, *iwarp_io_workqueue;

static bool port_map;
module_param(port_map, bool, 0644);
MODULE_PARM_DESC(port_map, "Listen and connect on the TCP ports that iwpmd assigns (default 0)");

static bool iwarp_maps_ports(void)
{
	return READ_ONCE(port_map);
}

const struct keel_stream_ops iwarp_stream_ops = {
	.maps_ports	= iwarp_maps_ports,
	.listen		= iwarp_listen,
	.unlisten	= iwarp_unlisten,
	.connect	= iwarp_connect,
	.accept		= iwarp_accept,
	.close		= iwarp_close,
};

static int __init iwarp_init(void)
{
	int err = iwarp_linger_init();

	if (err)
		return err;
	iwarp_workqueue = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, 0);
	if (!iwarp_workqueue)
		goto exit_linger;
	iwarp_io_workqueue = alloc_workqueue(KBUILD_MODNAME "_io", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!iwarp_io_workqueue)
		goto destroy_workqueue;
	iwarp_wire_init();
	keel_link_type_register(&iwarp_link_type);
	return 0;

destroy_workqueue:
	destroy_workqueue(iwarp_workqueue);
exit_linger:
	iwarp_linger_exit();
	return -ENOMEM;
}

static void __exit iwarp_exit(void)
{
	keel_link_type_unregister(&iwarp_link_type);
	iwarp_streams_wait();
	destroy_workqueue(iwarp_io_workqueue);
	destroy_workqueue(iwarp_workqueue);
	iwarp_linger_exit();
	iwarp_wire_exit();
}

module_init(iwarp_init);
module_exit(iwarp_exit);
MODULE_ALIAS_KEEL_LINK("siw");
MODULE_DESCRIPTION("Keel software iWARP");
MODULE_LICENSE("GPL");
MODULE_VERSION(KEEL_VERSION);
