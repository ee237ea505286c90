// SPDX-License-Identifier: GPL-2.0

#include <linux/module.h>

#include "addr/resolution.h"
#include "base/device.h"
#include "base/netdev.h"
#include "base/netns.h"
#include "base/quota.h"
#include "base/refusal.h"
#include "cm/user.h"
#include "cm/portmap.h"
#include "compat.h"
#include "configfs/configfs.h"
#include "nl/nl.h"
#include "odp/odp.h"
#include "sysfs/sysfs.h"
#include "ucm/ucm.h"
#include "umad/umad.h"
#include "uverbs/uverbs.h"
#include "verbs/poll.h"

static const struct {
	int (*init)(void);
	void (*exit)(void);
} steps[] = {
	{ NULL,			keel_refusal_exit },
	{ keel_quotas_init,	keel_quotas_exit },
	/* The class comes first: it is how a loaded in-tree core is noticed. */
	{ keel_sysfs_init,	keel_sysfs_exit },
	{ keel_portmap_init,	keel_portmap_exit },
	{ keel_iwpm_init,	keel_iwpm_exit },
	{ keel_nl_init,		keel_nl_exit },
	{ keel_netns_init,	keel_netns_exit },
	{ keel_devices_init,	keel_devices_exit },
	{ keel_netdev_init,	keel_netdev_exit },
	{ keel_resolver_init,	keel_resolver_exit },
	{ NULL,			keel_odp_exit },
	{ keel_poll_init,	keel_poll_exit },
	{ keel_cm_init,		keel_cm_exit },
	{ keel_uverbs_init,	keel_uverbs_exit },
	{ keel_umad_init,	keel_umad_exit },
	{ keel_configfs_init,	keel_configfs_exit },
	{ keel_genl_init,	keel_genl_exit },
	/* Last: anybody can open the node, and that would not keep a module that fails to load. */
	{ keel_ucm_init,	keel_ucm_exit },
};

static void undo_steps(size_t done)
{
	while (done--)
		steps[done].exit();
}

static int __init keel_init(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		int err = steps[i].init ? steps[i].init() : 0;

		if (err) {
			undo_steps(i);
			return err;
		}
	}
	return 0;
}

static void __exit keel_exit(void)
{
	undo_steps(ARRAY_SIZE(steps));
}

module_init(keel_init);
module_exit(keel_exit);
MODULE_DESCRIPTION("Keel RDMA core");
MODULE_LICENSE("GPL");
MODULE_VERSION(KEEL_VERSION);
