// SPDX-License-Identifier: GPL-2.0
/*
 * Bonds that the card offloads (RoCE LAG).
 *
 * When all ports of a card are the members of one bond, mlx5_core removes their RDMA functions and
 * brings back only the first. Its QPs then use every port. mlx5_core maps each QP's affinity to a
 * port that has a link, so a failover is nothing that a QP or this driver sees.
 */

#include <linux/mlx5/fs.h>

#include "bond.h"
#include "compat.h"

#if KERNEL_HAS_MLX5_LAG_DEMUX
#include <linux/mlx5/lag.h>

static int create_demux(struct cx_device *dev)
{
	return mlx5_lag_demux_init(dev->mdev, &(struct mlx5_flow_table_attr){ .max_fte = 1 });
}

static void destroy_demux(struct cx_device *dev)
{
	mlx5_lag_demux_cleanup(dev->mdev);
}
#else
static int create_demux(struct cx_device *dev)
{
	struct mlx5_flow_namespace *ns = mlx5_get_flow_namespace(dev->mdev,
								 MLX5_FLOW_NAMESPACE_LAG);

	dev->demux = ns ? mlx5_create_lag_demux_flow_table(ns, 0, 0) : ERR_PTR(-EOPNOTSUPP);
	return PTR_ERR_OR_ZERO(dev->demux);
}

static void destroy_demux(struct cx_device *dev)
{
	mlx5_destroy_flow_table(dev->demux);
}
#endif

/* How many ports the QPs are to take in turn, or 0 if they need no affinity. */
u8 cx_lag_ports(const struct cx_device *dev)
{
	struct mlx5_core_dev *mdev = dev->mdev;
	u8 ports = MLX5_CAP_GEN(mdev, num_lag_ports);

	if (dev->base.attr.spans_bond) {
		/* Such a card hashes each packet of a QP with no affinity, as the bond would. */
		if (mlx5_lag_mode_is_hash(mdev) &&
		    MLX5_CAP_PORT_SELECTION(mdev, port_select_flow_table_bypass))
			return 0;
		return mlx5_lag_get_num_ports(mdev);
	}
	/* A virtual function is not told whether its host has a bond, and so prepares for one. */
	if (mlx5_lag_is_lacp_owner(mdev) || ports < 2 || !MLX5_CAP_GEN(mdev, lag_tx_port_affinity))
		return 0;
	return ports;
}

/* Makes the RoCE packets of every port come to this function. cx_bond_stop() always follows. */
int cx_bond_start(struct cx_device *dev)
{
	int err;

	if (!dev->base.attr.spans_bond)
		return 0;
	err = mlx5_cmd_create_vport_lag(dev->mdev);
	if (err)
		return cx_explain(dev->function, err, "join", "its ports");
	dev->vport_lag_on = true;
	err = create_demux(dev);
	dev->demux_on = !err;
	return cx_explain(dev->function, err, "create", "the bond's flow table");
}

void cx_bond_stop(struct cx_device *dev)
{
	if (dev->demux_on)
		destroy_demux(dev);
	if (dev->vport_lag_on)
		cx_retry_command(dev->function, mlx5_cmd_destroy_vport_lag(dev->mdev), "part",
				 "its ports");
}
