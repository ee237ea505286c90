# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2153,SC2154
#
# The kernel's NVMe-oF and NFS, each with a target and a client of its own on this host.
# They serve files that this makes, and touch no disk and no export of the host's.

NVMET=/sys/kernel/config/nvmet
NFSD=/proc/fs/nfsd

# moves_data NEAR FAR: what is written at either end must be read at the other.
moves_data() {
	local size

	for size in 4K 1M; do
		head -c 1M /dev/urandom >"$work/data"
		dd if="$work/data" of="$1" bs=$size oflag=direct conv=notrunc,nocreat
		cmp -n 1M "$work/data" "$2"
		dd if=/dev/urandom of="$2" bs=1M count=1 iflag=fullblock conv=notrunc
		dd if="$1" bs=$size count=1M iflag=direct,count_bytes | cmp -n 1M - "$2"
	done
}

# Print the block device of the namespace with that UUID, which no disk of the host can have.
nvme_disk() {
	local file

	while read -r file; do
		file=${file%/uuid}
		[[ -b /dev/${file##*/} ]] && echo "/dev/${file##*/}" && return
	done < <(grep -slx "$1" /sys/block/nvme*/uuid)
	return 1
}

nvme_disconnect() {
	local file

	while read -r file; do
		echo 1 >"${file%/*}/delete_controller"
	done < <(grep -slx "$1" /sys/class/nvme/*/subsysnqn)
}

nvme_over_fabrics() {
	local uuid nqn subsystem port=$NVMET/ports/$PORT family=ipv4

	load_consumers nvme_rdma nvmet_rdma
	[[ -d $NVMET ]] || mount_until_done configfs configfs "${NVMET%/*}"
	uuid=$(</proc/sys/kernel/random/uuid)
	nqn=nqn.2014-08.org.nvmexpress:uuid:$uuid subsystem=$NVMET/subsystems/$nqn
	[[ $address != *:* ]] || family=ipv6
	truncate -s 1M "$work/disk"

	mkdir "$subsystem"{,/namespaces/1}
	finally rmdir "$subsystem"{/namespaces/1,}
	echo 1 >"$subsystem/attr_allow_any_host"
	echo "$work/disk" >"$subsystem/namespaces/1/device_path"
	echo "$uuid" >"$subsystem/namespaces/1/device_uuid"
	echo 1 >"$subsystem/namespaces/1/buffered_io"
	echo 1 >"$subsystem/namespaces/1/enable"

	mkdir "$port"
	finally rmdir "$port"
	echo rdma >"$port/addr_trtype"
	echo $family >"$port/addr_adrfam"
	echo "$address" >"$port/addr_traddr"
	echo "$PORT" >"$port/addr_trsvcid"
	ln -s "$subsystem" "$port/subsystems"
	finally rm "$port/subsystems/$nqn"

	finally nvme_disconnect "$nqn"
	printf 'transport=rdma,traddr=%s,trsvcid=%s,host_traddr=%s,nqn=%s,ctrl_loss_tmo=10' \
		"$address" "$PORT" "$peer_address" "$nqn" >/dev/nvme-fabrics
	wait_for nvme_disk "$uuid"
	moves_data "$(nvme_disk "$uuid")" "$work/disk"
}

# set_until_done FILE VALUE
set_until_done() {
	finally write_to "$1" "$(<"$1")"
	write_to "$@"
}

write_to() {
	echo "$2" >"$1"
}

# mount_until_done TYPE SOURCE DIRECTORY [OPTION...]
mount_until_done() {
	mount -t "$@"
	finally umount "$3"
}

# The client cannot choose its source address, so this stays inside the card.
nfs() {
	local shortcut=/sys/module/nfs/parameters/localio_enabled host=$address

	need exportfs rpc.mountd mount.nfs
	load_consumers rpcrdma nfsd nfsv4
	[[ -e $NFSD/threads ]] || mount_until_done nfsd nfsd $NFSD
	if (($(<$NFSD/threads))) || [[ $(pidof rpc.mountd rpc.statd nfsdcld) ]]; then
		skip "the host's own nfsd, rpc.mountd, rpc.statd or nfsdcld is running"
	fi
	[[ $address != *:* ]] || host=[$address]
	mkdir "$work"/{exported,mounted}
	mount_until_done tmpfs tmpfs "$work/exported"
	: >"$work/exported/file"

	# The host's own table of exports is hidden meanwhile. Version 4 needs no rpcbind.
	mount_until_done tmpfs tmpfs /var/lib/nfs
	mkdir /var/lib/nfs/v4recovery
	touch /var/lib/nfs/{etab,rmtab}
	set_until_done $NFSD/versions -3
	set_until_done $NFSD/nfsv4gracetime 10
	[[ ! -e $shortcut ]] || set_until_done $shortcut N
	exportfs -i -o rw,fsid=0,insecure,no_root_squash,no_subtree_check "$host:$work/exported"
	finally exportfs -f
	rpc.mountd --foreground --no-nfs-version 3 &
	finally stop $!
	finally write_to $NFSD/threads 0
	echo "rdma $PORT" >$NFSD/portlist
	echo 1 >$NFSD/threads

	mount_until_done nfs "$host:/" "$work/mounted" -o "rdma,port=$PORT,vers=4.2,sec=sys,soft,retry=0"
	moves_data "$work"/{mounted,exported}/file
}
