#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# For tests/packages: serve /dev/ram0 by NVMe over software RoCE, and connect to it. It knows
# nothing of Keel, and runs in the initramfs too. The target's port loads nvmet-rdma by itself.
set -e

modprobe rdma_rxe
modprobe nvme-rdma
modprobe nvmet
modprobe brd rd_nr=1 rd_size=4096
if [ ! -e /sys/class/net/d0 ]; then
	ip link set lo up
	ip link add d0 up type dummy
	ip address add 192.0.2.1/24 dev d0
fi
[ -e /sys/class/infiniband/r0 ] || rdma link add r0 type rxe netdev d0

[ -e /sys/kernel/config/nvmet ] || mount -t configfs configfs /sys/kernel/config
cd /sys/kernel/config/nvmet
mkdir subsystems/disk subsystems/disk/namespaces/1 ports/1
echo 1 >subsystems/disk/attr_allow_any_host
echo /dev/ram0 >subsystems/disk/namespaces/1/device_path
echo 1 >subsystems/disk/namespaces/1/enable
echo rdma >ports/1/addr_trtype
echo ipv4 >ports/1/addr_adrfam
echo 192.0.2.1 >ports/1/addr_traddr
echo 4420 >ports/1/addr_trsvcid
ln -s "$PWD/subsystems/disk" ports/1/subsystems/disk
echo transport=rdma,traddr=192.0.2.1,trsvcid=4420,nqn=disk >/dev/nvme-fabrics
