// SPDX-License-Identifier: GPL-2.0
/* NetXtreme-E ports, over bnxt_en and for the stock libbnxt_re: Documentation/broadcom.md. */

#include <linux/module.h>
#include <linux/rtnetlink.h>

#include "device.h"
#include "lender.h"

static const struct family {
	u16 first, last;		/* chip numbers */
	const char *objection;
} families[] = {
	{ 0x1750, 0x1752 },
	{ 0x1760, 0x1760, "Thor2 (BCM576xx) is not supported" },
	{ 0, U16_MAX, "only Thor (BCM575xx) is supported" },
};

static const char *objection(u16 chip)
{
	const struct family *family = families;

	while (chip < family->first || chip > family->last)
		family++;
	return family->objection;
}

static int plug(struct bc_function *function)
{
	struct bc_device *dev;

	lockdep_assert_held(&function->lock);
	bc_lender_read_vectors(function);
	dev = bc_device_plug(function);
	if (IS_ERR(dev))
		dev_err(&function->pdev->dev, "no RDMA device: %pe; keelctl why says more\n", dev);
	else
		function->dev = dev;
	return PTR_ERR_OR_ZERO(dev);
}

static void unplug(struct bc_function *function)
{
	struct bc_device *dev = function->dev;

	lockdep_assert_held(&function->lock);
	function->dev = NULL;
	if (dev)
		keel_card_unregister(&dev->base);
}

static void on_failure(struct work_struct *work)
{
	struct bc_function *function = container_of(work, struct bc_function, failure_work);

	guard(mutex)(&function->lock);
	if (function->dev)
		dev_err(&function->pdev->dev, "%s: removing %s until the function is reset\n",
			READ_ONCE(function->failure), function->dev->base.name);
	unplug(function);
}

static void note_reset(struct bc_function *function)
{
	WRITE_ONCE(function->resetting, true);
	WRITE_ONCE(function->dead, true);
}

/* Under this lock the interrupts are away only after a firmware reset with the link down. */
static bool has_lost_vectors(struct bc_function *function)
{
	bool away;

	bc_lender_lock(function);
	away = function->vectors_away;
	bc_lender_unlock(function);
	return away;
}

/* bnxt_en is about to reset the function, which loses every object. */
static int suspend(struct auxiliary_device *adev, pm_message_t state)
{
	struct bc_function *function = auxiliary_get_drvdata(adev);

	/* Before the lock, whose holder may be waiting for the firmware. */
	if (bc_lender_saw_death(function) || pci_channel_offline(function->pdev))
		note_reset(function);

	guard(mutex)(&function->lock);
	if (!function->closed && has_lost_vectors(function))
		note_reset(function);
	function->suspended = true;
	unplug(function);
	return 0;
}

/*
 * bnxt_en also resumes us after a reload that it has called off. That RoCE starts
 * anew shows that its objects are gone, but says nothing of the Ethernet firmware's.
 */
static int resume(struct auxiliary_device *adev)
{
	struct bc_function *function = auxiliary_get_drvdata(adev);
	LIST_HEAD(kept);
	int err;

	cancel_work_sync(&function->failure_work);

	guard(mutex)(&function->lock);
	function->suspended = false;
	if (function->closed || function->dev)
		return 0;
	if (function->resetting)
		list_splice_init(&function->stranded, &function->kept);
	WRITE_ONCE(function->resetting, false);
	WRITE_ONCE(function->dead, false);

	/* It may have taken the interrupts with no word of their return. */
	bc_lender_lock(function);
	bc_notifiers_resume(function);
	bc_lender_unlock(function);

	list_splice_init(&function->kept, &kept);
	err = plug(function);
	if (err)
		list_splice(&kept, &function->kept);
	else
		bc_memory_free_all(&kept);
	return err;
}

/* From here on suspend() and resume() do not take RTNL, so unregistering may hold it for them. */
static void shut_down(struct auxiliary_device *adev)
{
	struct bc_function *function = auxiliary_get_drvdata(adev);

	guard(mutex)(&function->lock);
	function->closed = true;
	unplug(function);
}

static bool can_reach_memory(struct pci_dev *pdev)
{
	u16 command;

	pci_read_config_word(pdev, PCI_COMMAND, &command);
	return pci_device_is_present(pdev) && (command & PCI_COMMAND_MASTER);
}

static void free_function(struct bc_function *function)
{
	list_splice(&function->stranded, &function->kept);
	if (!can_reach_memory(function->pdev))
		bc_memory_free_all(&function->kept);
	else if (!list_empty(&function->kept))
		dev_err(&function->pdev->dev, "the firmware may still use %zu buffers: they are lost\n",
			list_count_nodes(&function->kept));
	list_del(&function->kept);
	mutex_destroy(&function->vector_lock);
	mutex_destroy(&function->lock);
	kfree(function);
}

static void give_back(struct auxiliary_device *adev)
{
	struct bc_function *function = auxiliary_get_drvdata(adev);

	shut_down(adev);
	bc_lender_unregister(function);
	cancel_work_sync(&function->failure_work);
	free_function(function);
}

static int examine(struct bc_function *function, struct auxiliary_device *adev)
{
	const char *reason = bc_lender_identify(function, adev) ?
			     "this bnxt_en is not the one that the module was built for" :
			     objection(function->chip);

	if (!reason)
		return 0;
	dev_notice(adev->dev.parent, "not a Keel device: %s\n", reason);
	return keel_refuse(-ENODEV, "%s is not a Keel device: %s", dev_name(adev->dev.parent),
			   reason);
}

static int borrow(struct auxiliary_device *adev, const struct auxiliary_device_id *id)
{
	struct bc_function *function = kzalloc(sizeof(*function), GFP_KERNEL);
	int err;

	if (!function)
		return -ENOMEM;
	mutex_init(&function->lock);
	mutex_init(&function->vector_lock);
	spin_lock_init(&function->kept_lock);
	INIT_LIST_HEAD(&function->notifiers);
	INIT_LIST_HEAD(&function->kept);
	INIT_LIST_HEAD(&function->stranded);
	INIT_WORK(&function->failure_work, on_failure);
	auxiliary_set_drvdata(adev, function);

	err = examine(function, adev) ?: bc_lender_register(function);
	if (err) {
		kfree(function);
		return err;
	}
	/* A reset can have begun since, or even have ended. */
	scoped_guard(mutex, &function->lock)
		err = function->suspended || function->dev ? 0 : plug(function);
	if (err)
		give_back(adev);
	return err;
}

static const struct auxiliary_device_id ids[] = {
	{ "bnxt_en.rdma" },
	{}
};
MODULE_DEVICE_TABLE(auxiliary, ids);

static struct auxiliary_driver bc_driver = {
	.name		= "rdma",
	.id_table	= ids,
	.probe		= borrow,
	.remove		= give_back,
	.shutdown	= shut_down,
	.suspend	= suspend,
	.resume		= resume,
};
module_auxiliary_driver(bc_driver);

MODULE_DESCRIPTION("Keel provider for Broadcom NetXtreme-E ports");
MODULE_LICENSE("GPL");
