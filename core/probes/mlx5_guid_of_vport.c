// SPDX-License-Identifier: GPL-2.0
/* mlx5_core can be asked for the GUID of any vport. */

#include <linux/mlx5/vport.h>

typeof(mlx5_query_nic_vport_node_guid(NULL, 0, false, NULL)) probe;
