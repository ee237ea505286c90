# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The distribution's other consumers of RDMA: iSER, SRP, SMC-R, RDS and 9P.

needs_consumers
in_full_only '*.single' 9p.iwarp '*.removal' loading iser.wire

# shellcheck source=tests/lib/storage.sh
. /keel/tests/lib/storage.sh

LIO=$CONFIGFS/target
BACKSTORE=$LIO/core/iblock_0/disk
IQN=iqn.2026-01.org.example:disk

# A consumer finds the devices that are there, and hears of those that come and go.
test_loading() {
	topo_single
	load_every_consumer
	add_device a r1 lo
	run rdma link delete r0
	unload_consumers
	no_user_resources
}

# make_item DIRECTORY...: in configfs, until the end of the test.
make_item() {
	local dir

	for dir; do
		mkdir "$dir"
		undo rmdir "$dir"
	done
}

# link_item TARGET LINK
link_item() {
	ln -s "$1" "$2"
	undo rm "$2"
}

# add_lun PORTAL-GROUP: have the kernel's SCSI target serve RAM_DISK there.
add_lun() {
	add_ram_disk
	modprobe -a target_core_iblock sd_mod
	make_item "${BACKSTORE%/*}" "$BACKSTORE"
	echo "udev_path=$RAM_DISK" >"$BACKSTORE/control"
	echo 1 >"$BACKSTORE/enable"
	make_item "$1/lun/lun_0"
	link_item "$BACKSTORE" "$1/lun/lun_0/disk"
}

find_scsi_disk() {
	NEAR=$(wait_for compgen -G '/dev/sd?') FAR=$RAM_DISK
	wait_for eval ": 2>/dev/null <$NEAR"
}

iser_logout() {
	! compgen -G '/sys/class/iscsi_session/*' >/dev/null || iscsiadm -m session --logout
}

iser_ends() {
	local group=$LIO/iscsi/$IQN/tpgt_1 node=(-m node -T "$IQN" -p "$ADDR_B" -I iser) dir

	load_consumer ib_isert
	load_consumer ib_iser
	mount_configfs
	make_item "$LIO/iscsi" "${group%/*}" "$group"
	add_lun "$group"
	make_item "$group/np/$ADDR_B:3260"
	echo 1 >"$group/np/$ADDR_B:3260/iser"
	echo 0 >"$group/attrib/authentication"
	echo 0 >"$group/attrib/demo_mode_write_protect"
	echo 1 >"$group/attrib/generate_node_acls"
	echo 1 >"$group/enable"

	for dir in /etc/iscsi /var/lib/iscsi; do
		[[ ! -d $dir ]] || scratch $dir
	done
	mkdir -p /run/lock
	echo "InitiatorName=${IQN%:*}:client" >/etc/iscsi/initiatorname.iscsi
	: >/etc/iscsi/iscsid.conf
	iscsid --foreground &
	wait_for file_has /proc/net/unix ISCSIADM
	undo iser_logout
	run iscsiadm "${node[@]}" -o new
	run iscsiadm "${node[@]}" --login
	find_scsi_disk
}

iser() {
	iser_ends
	check_data 4096 $MIB
	expect_owned ib_iser pd cm_id
	expect_owned ib_isert pd cm_id
}

srp_logout() {
	local file

	for file in /sys/class/srp_remote_ports/*/delete; do
		[[ ! -e $file ]] || echo 1 >"$file"
	done
	wait_until_not compgen -G '/sys/class/scsi_host/*'
}

# The target's port is named by the second half of its first GID. With rdma_cm, the target knows
# an initiator by an address of the connection.
srp_ends() {
	local gid group guid address

	load_consumer ib_srpt
	load_consumer ib_srp
	mount_configfs
	gid=$(<"/sys/class/infiniband/$DEV_B/ports/1/gids/0")
	group=$LIO/srpt/${gid:20}/tpgt_1
	make_item "$LIO/srpt" "${group%/*}" "$group"
	echo 5555 >"$LIO/srpt/discovery_auth/rdma_cm_port"
	add_lun "$group"
	for address in "$ADDR_A" "${ADDR_B#"$ADDR_A"}"; do
		[[ $address ]] || continue
		make_item "$group/acls/$address"{,/lun_0}
		link_item "$group/lun/lun_0" "$group/acls/$address/lun_0/disk"
	done
	echo 1 >"$group/enable"

	guid=$(</sys/module/ib_srpt/parameters/srpt_service_guid)
	undo srp_logout
	echo "id_ext=${guid#0x},ioc_guid=${guid#0x},src=$ADDR_A,dest=$ADDR_B:5555" \
		>"/sys/class/infiniband_srp/srp-$DEV_A-1/add_target"
	find_scsi_disk
}

srp() {
	srp_ends
	check_data 4096 $MIB
	expect_owned ib_srp pd mr cm_id
	expect_owned ib_srpt pd
}

srp_removal() {
	srp_ends
	start_load
	remove_device a
	expect_load_fails
}

# The session waits for a device, and logs in again.
iser_removal() {
	iser_ends
	start_load
	remove_device a
	restore_device a
	expect_load_recovers
}

# SMC adds a second link, with the devices the other way round, and may use either.
packets_received() {
	echo $(($(counter ra rcvd_pkts) + $(counter rb rcvd_pkts)))
}

# through_sockets smc|rds MODULE: 1 MiB each way. Both families can also use TCP, so the devices
# must have counted the packets: none holds more than 1 KiB on this link.
through_sockets() {
	local before

	[[ $1 != smc ]] || has_smc || skip "this kernel has no SMC"
	load_consumer "$2"
	for _ in there back; do
		head -c $MIB /dev/urandom >/tmp/data
		before=$(packets_received)
		run socket_copy "$1" "$ADDR_A" "$ADDR_B" </tmp/data >/tmp/read
		cmp /tmp/data /tmp/read
		expect_gt 'the RoCE packets' $(($(packets_received) - before)) 1023
		swap_ends
	done
	expect_owned "$2" pd cq
}

# sockets_removal smc|rds MODULE: the connections outlive their sockets, so the devices go from
# under them. Their successors must be used.
sockets_removal() {
	through_sockets "$@"
	remove_device a
	remove_device b
	restore_device a
	restore_device b
	through_sockets "$@"
}

# Linux 7.3's rds_rdma corrupts a list if it is unloaded while its connections are on a device.
with_rds() {
	"$1" rds rds_rdma
	remove_device a
	remove_device b
}

# Debian has no server for 9P over RDMA. The one of tests/tools agrees on a version, and refuses
# the name that the client asks for, with an errno that nothing else here gives.
plan9() {
	local mount=(mount -t 9p -o 'trans=rdma,port=5640,aname=wanted' "$ADDR_B" /mnt)

	load_consumer 9pnet_rdma
	not run "${mount[@]}"
	cm_server 9p_refuser "$ADDR_B" 5640
	not run "${mount[@]}" 2>/tmp/a.out
	expect_match "$(</tmp/a.out)" 'Disk quota exceeded'
	reap "$SERVER"
	expect_match "$(</tmp/b.out)" $'version 9P2000.L\nattach wanted$'
}

add_test iser.wire on roce wire iser
add_test iser.single on roce single iser
add_test iser.removal on roce wire iser_removal
add_test srp.wire on roce wire srp
add_test srp.single on roce single srp
add_test srp.removal on roce wire srp_removal
add_test smc.wire on roce wire through_sockets smc smc
add_test smc.removal on roce wire sockets_removal smc smc
add_test rds.wire on roce wire with_rds through_sockets
add_test rds.removal on roce wire with_rds sockets_removal
add_test 9p.wire on roce wire plan9
add_test 9p.iwarp on iwarp wire plan9
