# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The guest's half of tests/packages. The kernel's command line says which boot_N to run.

set -Eeuo pipefail
trap 'echo "$BASH_COMMAND failed, in lines $LINENO ${BASH_LINENO[*]}"; tail -40 /tmp/out; journalctl -b -p err --no-pager' ERR

# shellcheck disable=SC2034
KERNEL=stock
# shellcheck source=tests/lib/check.sh
. /root/check.sh
# shellcheck disable=SC2034
PATIENCE=120
: >/tmp/out
mkdir -p "$INCIDENTS"
mkfifo /run/keel/never

# Modules that use the in-tree core.
CLIENTS=(nvme_rdma nvmet_rdma rpcrdma ib_iser ib_ipoib)
MODULES=(keel_{broadcom,connectx,core,facade,iwarp,roce,soft})
NVMET=/sys/kernel/config/nvmet

loaded() {
	[[ -e /sys/module/$1/initstate ]]
}

# only_core LOADED OTHER: the other core is refused, even without the rules of modprobe.d.
# modprobe's status says nothing: it takes ib_core's EEXIST for "loaded already".
only_core() {
	modprobe --ignore-install "$2" 2>/tmp/out || true
	loaded "$1"
	not loaded "$2"
}

clients_load() {
	local name

	for name in "${CLIENTS[@]}"; do
		modprobe "$name"
		loaded "$name"
	done
}

# Exactly those stop that "keelctl enable" has named, and modprobe says why.
clients_load_unless_named() {
	local name

	for name in "${CLIENTS[@]}"; do
		if file_has /root/named "stops module name $name "; then
			not modprobe "$name" 2>/tmp/out
			file_has /tmp/out 'Keel is enabled'
			not loaded "$name"
			echo "     $name stops, as named"
		else
			modprobe "$name"
			loaded "$name"
			echo "     $name loads"
		fi
	done
}

has_listener() {
	[[ $(rdma resource show cm_id) == *LISTEN*'comm rping'* ]]
}

# rdma-core loads more modules for each new device.
no_jobs() {
	[[ -z $(systemctl list-jobs --no-legend) ]]
}

calm() {
	udevadm settle
	wait_for no_jobs
}

# pings CORE: a new software device, as a user would make it, must work on that core.
pings() {
	local nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups)

	[[ -e /sys/class/net/d0 ]] || {
		ip link add d0 up type dummy
		ip address add 192.0.2.1/24 dev d0
	}
	[[ -e /sys/class/infiniband/r0 ]] || rdma link add r0 type rxe netdev d0
	[[ $1 != ib_core ]] || modprobe rdma_ucm
	calm
	loaded "$1"
	"${nobody[@]}" rping -s -a 192.0.2.1 -C 3 -V &
	wait_for has_listener
	expect_match "$("${nobody[@]}" rping -c -a 192.0.2.1 -C 3 -V -v)" 'rdma-ping-2'
	reap $!
	echo "PASS rping on $1"
}

# stands_on MODULE ib_core|keel_facade
stands_on() {
	[[ -e /sys/module/$2/holders/$1 ]] || fail "$1 is not loaded on $2"
}

is_idle() {
	(($(<"/sys/module/$1/refcnt") == 0))
}

# moves_data NEAR FAR: what is written at either end must be read at the other.
moves_data() {
	head -c 256K /dev/urandom >/tmp/data
	dd if=/tmp/data of="$1" bs=128K oflag=direct conv=notrunc status=none
	dd if="$2" bs=256K count=1 iflag=direct status=none | cmp - /tmp/data
	head -c 256K /dev/urandom >/tmp/data
	dd if=/tmp/data of="$2" bs=256K oflag=direct conv=notrunc status=none
	dd if="$1" bs=128K count=2 iflag=direct status=none | cmp - /tmp/data
}

# check_nvme BASE: once connect-nvme has run.
check_nvme() {
	wait_for test -e /dev/nvme0n1
	stands_on nvme_rdma "$1"
	stands_on nvmet_rdma "$1"
	moves_data /dev/nvme0n1 /dev/ram0
	udevadm settle
}

disconnect_nvme() {
	echo 1 >/sys/class/nvme/nvme0/delete_controller
	rm $NVMET/ports/1/subsystems/disk
	rmdir $NVMET/{ports/1,subsystems/disk{/namespaces/1,}}
	wait_until_not test -e /sys/class/nvme/nvme0
	wait_for is_idle nvme_rdma
}

# check_nfs BASE: the server's port loads rpcrdma by itself.
check_nfs() {
	local nfsd=/proc/fs/nfsd

	modprobe -a nfsd nfsv4
	mountpoint -q $nfsd || mount -t nfsd nfsd $nfsd
	mkdir -p /srv/exported /var/lib/nfs/v4recovery
	: >/srv/exported/file
	exportfs -i -o rw,fsid=0,insecure,no_root_squash,no_subtree_check 192.0.2.1:/srv/exported
	rpc.mountd --foreground --no-udp --port 20048 &
	wait_listening $! 20048
	echo 'rdma 20049' >$nfsd/portlist
	echo 1 >$nfsd/threads
	echo Y >$nfsd/v4_end_grace
	mount -t nfs -o rdma,port=20049,vers=4.2,sec=sys,retry=0 192.0.2.1:/ /mnt
	stands_on rpcrdma "$1"
	moves_data /mnt/file /srv/exported/file
	umount /mnt
	echo 0 >$nfsd/threads
	slay $!
	wait_for is_idle rpcrdma
}

# storage_works BASE: each consumer must come by itself, when it is first needed.
storage_works() {
	calm
	modprobe -ra nvme_rdma nvmet_rdma rpcrdma smc
	connect-nvme
	check_nvme "$1"
	disconnect_nvme
	check_nfs "$1"
	perl -e 'socket(S, 43, 1, 0) or die "AF_SMC: $!"'
	stands_on smc "$1"
	wait_for is_idle smc
	echo "PASS NVMe, NFS and an SMC socket on $1"
}

# rebuilds_initramfs yes|no: under emulation that takes long, so most switches go without.
rebuilds_initramfs() {
	echo "update_initramfs=$1" >/etc/initramfs-tools/update-initramfs.conf
}

image_has_keel() {
	lsinitramfs /boot/initrd.img-* >/tmp/image
	grep -qE 'keel_|etc/modprobe.d/keel' /tmp/image
}

# doctor_passes CHECK...
doctor_passes() {
	local name

	keelctl -j doctor >/tmp/out
	for name; do
		file_has /tmp/out "\"check\":\"$name\",\"result\":\"ok\""
	done
}

no_failed_units() {
	expect_eq 'the failed units' "$(systemctl --failed --no-legend)" ''
}

# is_on DEVICE INTERFACE [PREFIX...]
is_on() {
	[[ $("${@:3}" rdma link show "$1/1" 2>&1) =~ \ netdev\ $2( |$) ]]
}

# The links that were made by hand, on the host and in a container.
links_are_there() {
	is_on r0 d0 && is_on inner d1 ip netns exec pod
}

# The card's first port, as udev has named and described it.
describe_card() {
	udevadm settle
	# What udev keeps of a device depends on its last event, which may have been the rename.
	udevadm trigger --settle --action=add --subsystem-match=infiniband
	udevadm info --query=property /sys/bus/pci/devices/0000:00:10.0/infiniband/* |
		grep -E '^(DEVPATH|NAME|ID_[A-Z_]*|SYSTEMD_WANTS)=' | sort
}

card_is_as_before() {
	wait_for test -e /sys/class/infiniband/rocep0s16
	expect_eq 'the card' "$(describe_card)" "$(</root/card)"
	echo "PASS the card is rocep0s16 on $1"
}

boot_1() {
	local name version

	expect_eq 'the modules' "$(cd /lib/modules/*/updates/dkms && echo *)" \
		"${MODULES[*]/%/.ko.xz}"
	expect_match "$(modinfo -F signer keel_core)" 'DKMS module signing key'
	version=$(dpkg-query -Wf '${Version}' keel-dkms)
	for name in "${MODULES[@]}"; do
		expect_eq "the version of $name" "$(modinfo -F version "$name")" "$version"
	done
	expect_eq 'the version' "$(keelctl version)" "keelctl $version"
	not loaded keel_core
	expect_eq 'the devices' "$(cd /sys/class/infiniband && echo *)" 'rocep0s16 rocep0s17'
	describe_card >/root/card
	modprobe -bn auxiliary:mlx5_core.rdma -v >/tmp/out
	not file_has /tmp/out keel_
	clients_load
	only_core ib_core keel_core
	pings ib_core
	storage_works ib_core
	not keelctl doctor >/tmp/out
	file_has /tmp/out 'Keel is not enabled.*ok +depmod does not take'
	not image_has_keel
	echo "PASS installing has changed nothing"

	rebuilds_initramfs no
	keelctl enable dry-run >/tmp/out
	file_has /tmp/out 'stops port name rocep0s16/1 .*stops module name ib_ipoib state loaded'
	not file_has /tmp/out 'name (r0/1|nvme|rpcrdma|smc|ib_core|rdma_)'
	keelctl enable connectx dry-run >/tmp/out
	not file_has /tmp/out rocep0s16
	loaded ib_core

	connect-nvme
	ibv_asyncwatch -d r0 >/tmp/events &
	wait_for file_has /tmp/events 'async event'
	not keelctl enable >/tmp/out
	file_has /tmp/out 'name ib_uverbs state in_use'
	file_has /tmp/out 'stops connection name nvme0 state in_use.*name nvmet_rdma state in_use'
	[[ ! -e /etc/modprobe.d/keel.conf && -e /sys/class/infiniband/r0 ]]
	slay $!
	check_nvme ib_core
	disconnect_nvme
	echo "PASS enable names what will stop, and refuses while it is in use"

	ip netns add pod
	ip -n pod link add d1 up type dummy
	ip netns exec pod rdma link add inner type rxe netdev d1
	calm
	echo 'install keel_core exit 1' >/etc/modprobe.d/broken.conf
	not keelctl enable >/dev/null
	rm /etc/modprobe.d/broken.conf
	stands_on nvme_rdma ib_core
	links_are_there
	pings ib_core
	echo "PASS a failed switch is undone"

	keelctl enable connectx >/root/named
	loaded keel_connectx
	stands_on nvme_rdma keel_facade
	links_are_there
	card_is_as_before keel_core
	clients_load_unless_named
	only_core keel_core ib_core
	pings keel_core
	storage_works keel_facade
	echo "PASS enable stops only what it has named, and carries the links over"

	keelctl disable
	links_are_there
	card_is_as_before ib_core
	stands_on nvme_rdma ib_core
	pings ib_core
	echo "PASS disable carries them back"

	rebuilds_initramfs yes
	keelctl enable connectx >/dev/null

	# The kernel calls the virtio NIC eth0 or the like, and udev renames it.
	printf '%s\r\n' '# Software devices' 'wired rxe enp0s24' 'late siw late0' \
		'other rxe late1' >/etc/keel-devices.conf
}

all_ports_are_up() {
	[[ $(rdma link) != *DOWN* ]]
}

boot_2() {
	local name

	not systemctl -q is-active keel.service
	check_nvme keel_facade
	disconnect_nvme
	echo "PASS storage that the initramfs has connected works"
	image_has_keel
	expect_eq "the image's cards" "$(grep -oE 'keel_(connectx|broadcom)' /tmp/image)" keel_connectx

	is_on wired enp0s24
	echo "PASS a declared device is there after a reboot"
	card_is_as_before keel_core
	ip link add early0 type dummy
	calm
	not test -e /sys/class/infiniband/late
	ip link set early0 name late0
	wait_for is_on late late0
	ip link delete late0
	wait_until_not test -e /sys/class/infiniband/late
	ip link add late0 type dummy
	wait_for is_on late late0
	echo "PASS a declared device comes with its interface, also by a rename"

	for name in /sys/class/net/*; do
		ip link set "${name##*/}" up
	done
	wait_for all_ports_are_up
	pings keel_core
	no_failed_units
	doctor_passes core depmod facade config modprobe initramfs
	loaded keel_connectx
	expect_eq "Broadcom's driver" "$(modprobe -bn auxiliary:bnxt_en.rdma -v)" ''
	clients_load_unless_named
	echo 192.0.2.1 >/tmp/peers
	expect_match "$(keelctl job run --id 1 --peers /tmp/peers -- all_to_all 0)" 'hello 0'
	expect_match "$(keelctl job run --id 2 --peers /tmp/peers -- fi_info -p keel)" 'fabric: job-2'
	echo "PASS Keel is there after a reboot"

	# Debian's kernel has no siw.
	rebuilds_initramfs no
	keelctl disable 2>/tmp/out
	file_has /tmp/out 'late, of type siw on late0, is not carried over: the kernel has no siw'
	is_on wired enp0s24
	ip link add late1 type dummy
	wait_for is_on other late1
	pings ib_core
	storage_works ib_core
	keelctl enable >/dev/null
	is_on late late0
	echo "PASS declared devices come on either stack"

	rm /etc/keel-devices.conf
	calm
	rebuilds_initramfs yes
	dpkg --purge keel-dkms keelctl libfabric-keel libkeel-dev libkeel1 >/dev/null
	not loaded keel_core
	clients_load
	pings ib_core
	echo "PASS disabling, and removing the packages, each bring the in-tree stack back"
}

boot_3() {
	pings ib_core
	clients_load
	storage_works ib_core
	no_failed_units
	expect_eq 'what is left' "$(find /etc /lib/{mod*,udev,systemd} /usr/{src,share/initramfs-tools} \
		/var/lib/dkms -name '*keel*')" ''
	not image_has_keel
	echo "PASS nothing is left"
}

# It was enabled by the first release, with "connectx" and a line of its own, and then upgraded.
boot_4() {
	# The initramfs has loaded mlx5_ib.
	systemctl -q is-active keel.service
	loaded keel_connectx
	expect_eq "Broadcom's driver" "$(modprobe -bn auxiliary:bnxt_en.rdma -v)" ''
	expect_eq 'the shared mode' "$(</sys/module/keel_core/parameters/netns_mode)" N
	storage_works keel_facade
	no_failed_units
	keelctl -j doctor >/tmp/out || true
	file_has /tmp/out '"config","result":"ok".*"modprobe","result":"ok".*"initramfs","result":"ok"'
	echo "PASS the upgrade has kept the card and the added line, and lets the consumers load"
}

[[ $(</proc/cmdline) =~ step=([0-9]) ]]
boot=${BASH_REMATCH[1]}
"boot_$boot"
echo "boot $boot has passed"
