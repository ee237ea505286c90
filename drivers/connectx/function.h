/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_FUNCTION_H
#define _CX_FUNCTION_H

#include <linux/mlx5/driver.h>
#include <keel/card.h>

#include "card/keeper.h"

/*
 * One function of a card, for as long as mlx5_core lends it to us. It has a
 * Keel device while it also has a netdev and living firmware.
 */
struct cx_function {
	struct mlx5_core_dev *mdev;
	struct notifier_block netdev_notifier;
	struct notifier_block health_notifier;
	struct work_struct death_work;

	struct mutex lock;		/* the next three; nests outside the core's locks */
	struct cx_device *dev;
	int plug_error;			/* why there is no device, although there is a netdev */
	bool closed;			/* by death or removal: it gets no device again */

	struct card_keeper keeper;
};

/* The firmware's numbers have 24 bits, and this one is never given out. */
#define CX_NUMBER_MASK		0xffffff
#define CX_NO_NUMBER		CX_NUMBER_MASK

#define cx_cap(function, name)	MLX5_CAP_GEN((function)->mdev, name)

static inline const char *cx_name(const struct cx_function *function)
{
	return dev_name(function->mdev->device);
}

/* From here on mlx5_core answers commands itself, and says that every destroy has worked. */
static inline bool cx_is_dead(const struct cx_function *function)
{
	return READ_ONCE(function->mdev->state) == MLX5_DEVICE_STATE_INTERNAL_ERROR ||
	       pci_channel_offline(function->mdev->pdev);
}

/* Passes on the result of a command that was to @verb @noun, giving a failure its reason. */
static inline int cx_explain(const struct cx_function *function, int err, const char *verb,
			     const char *noun)
{
	if (!err)
		return 0;
	if (cx_is_dead(function))
		return keel_refuse(-EIO, "the firmware of %s is dead", cx_name(function));
	return keel_refuse(err, "the firmware of %s would not %s %s; the kernel log has its answer",
			   cx_name(function), verb, noun);
}

/* For a command that is safe to repeat, where the caller cannot fail. */
#define cx_insist(function, command, verb, noun)				\
	({									\
		int __err = -EAGAIN;						\
										\
		for (int __try = 0; __try < 3 && __err && __err != -ETIMEDOUT; __try++) \
			__err = (command);					\
		cx_explain(function, __err, verb, noun);			\
	})

#endif
