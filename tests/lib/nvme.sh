# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# NVMe over Fabrics: the kernel's target, which serves RAM_DISK, and its host.

# shellcheck source=tests/lib/storage.sh
. /keel/tests/lib/storage.sh

NQN=nqn.2026-01.org.example:disk
NVME_TRANSPORT=rdma
NVME_SUBSYSTEM=$CONFIGFS/nvmet/subsystems/$NQN
NVME_PORT=$CONFIGFS/nvmet/ports/1

nvme_listen() {
	ln -s "$NVME_SUBSYSTEM" "$NVME_PORT/subsystems"
}

# This also ends the port's connections.
nvme_stop_listening() {
	rm -f "$NVME_PORT/subsystems/$NQN"
}

# The target's listener went with the device, and it does not make another by itself.
nvme_restore_device() {
	restore_device b
	nvme_stop_listening
	nvme_listen
}

nvme_remove_target() {
	[[ -e $NVME_PORT ]] || return 0
	nvme_stop_listening
	rmdir "$NVME_PORT" "$NVME_SUBSYSTEM"{/namespaces/1,}
}

# nvme_target ADDRESS [INLINE-BYTES]
nvme_target() {
	local family=ipv4

	[[ $1 != *:* ]] || family=ipv6
	load_consumer "nvmet_$NVME_TRANSPORT"
	add_ram_disk
	mount_configfs
	mkdir "$NVME_PORT" "$NVME_SUBSYSTEM"{,/namespaces/1}
	undo nvme_remove_target
	echo 1 >"$NVME_SUBSYSTEM/attr_allow_any_host"
	echo $RAM_DISK >"$NVME_SUBSYSTEM/namespaces/1/device_path"
	echo 1 >"$NVME_SUBSYSTEM/namespaces/1/enable"
	echo $NVME_TRANSPORT >"$NVME_PORT/addr_trtype"
	echo $family >"$NVME_PORT/addr_adrfam"
	echo "$1" >"$NVME_PORT/addr_traddr"
	echo 4420 >"$NVME_PORT/addr_trsvcid"
	[[ -z ${2-} ]] || echo "$2" >"$NVME_PORT/param_inline_data_size"
	nvme_listen
}

# nvme_at discover|connect ADDRESS [OPTION...]
nvme_at() {
	load_consumer "nvme_$NVME_TRANSPORT"
	run nvme "$1" --transport=$NVME_TRANSPORT --traddr="$2" --trsvcid=4420 "${@:3}"
}

nvme_disconnect() {
	local file

	for file in /sys/class/nvme/*/delete_controller; do
		[[ ! -e $file ]] || echo 1 >"$file"
	done
	wait_until_not nvme_disk
}

# Print the host's block device.
nvme_disk() {
	compgen -G '/dev/nvme*n1'
}

# nvme_connect ADDRESS [OPTION...]: print the block device.
nvme_connect() {
	undo nvme_disconnect
	nvme_at connect "$1" --nqn=$NQN --reconnect-delay=1 "${@:2}" >&2
	wait_for nvme_disk
}

# nvme_is STATE: of the host's controller.
nvme_is() {
	file_has /sys/class/nvme/*/state "^$1\$"
}

# nvme_ends [OPTION...]: a target at b, unless there is one, and a host at a.
nvme_ends() {
	[[ -e $NVME_PORT ]] || $AT_TARGET nvme_target "$ADDR_B"
	NEAR=$($AT_CLIENT nvme_connect "$ADDR_B" "$@")
	FAR=$RAM_DISK
}

# nvme_time_out_after MILLISECONDS: the host then gives up a request, and its connection.
nvme_time_out_after() {
	local file

	for file in /sys/block/nvme*/queue/io_timeout; do
		echo "$1" >"$file"
	done
}
