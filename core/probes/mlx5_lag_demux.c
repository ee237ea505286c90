// SPDX-License-Identifier: GPL-2.0
/* mlx5_core keeps the flow table of an offloaded bond itself. */

#include <linux/mlx5/driver.h>
#include <linux/mlx5/lag.h>

void (*probe)(struct mlx5_core_dev *dev) = mlx5_lag_demux_cleanup;
