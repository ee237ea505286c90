# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The guest's half of tests/packages. Each boot runs the next function named boot_N.

set -Eeuo pipefail
trap 'echo "$BASH_COMMAND failed, in lines $LINENO ${BASH_LINENO[*]}"; tail -40 /tmp/out; journalctl -b -p err --no-pager' ERR

# shellcheck disable=SC2034
KERNEL=stock
# shellcheck source=tests/lib/check.sh
. /root/check.sh
# shellcheck disable=SC2034
PATIENCE=120
: >/tmp/out
mkdir /run/keel
mkfifo /run/keel/never

# Modules that use the in-tree core, in some kernel's configuration.
CLIENTS=(nvme_rdma nvmet_rdma rpcrdma ksmbd cifs)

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
	[[ $(rdma resource show cm_id) == *LISTEN* ]]
}

# rdma-core loads more modules for each new device.
no_jobs() {
	[[ -z $(systemctl list-jobs --no-legend) ]]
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
	udevadm settle
	wait_for no_jobs
	loaded "$1"
	"${nobody[@]}" rping -s -a 192.0.2.1 -C 3 -V &
	wait_for has_listener
	expect_match "$("${nobody[@]}" rping -c -a 192.0.2.1 -C 3 -V -v)" 'rdma-ping-2'
	reap $!
	echo "PASS rping on $1"
}

no_failed_units() {
	expect_eq 'the failed units' "$(systemctl --failed --no-legend)" ''
}

boot_1() {
	local name

	expect_eq 'the modules' "$(cd /lib/modules/*/updates/dkms && echo *)" \
		"$(echo keel_{broadcom,connectx,core,iwarp,roce}.ko.xz)"
	expect_match "$(modinfo -F signer keel_core)" 'DKMS module signing key'
	not loaded keel_core
	modprobe -bn auxiliary:mlx5_core.rdma -v >/tmp/out
	not file_has /tmp/out keel_
	clients_load
	only_core ib_core keel_core
	pings ib_core
	not keelctl doctor >/tmp/out
	file_has /tmp/out 'Keel is not enabled'
	echo "PASS installing has changed nothing"

	keelctl enable dry-run >/tmp/out
	for name in nvme_rdma nvmet_rdma rpcrdma smc; do
		file_has /tmp/out "stops module name $name state (installed|loaded)"
	done
	file_has /tmp/out 'stops port name r0/1 '
	loaded ib_core

	ibv_asyncwatch -d r0 >/tmp/events &
	wait_for file_has /tmp/events 'async event'
	not keelctl enable >/tmp/out
	file_has /tmp/out 'name ib_uverbs state in_use'
	[[ ! -e /etc/modprobe.d/keel.conf && -e /sys/class/infiniband/r0 ]]
	slay $!
	echo "PASS enable names what will stop, and refuses while it is in use"

	echo 'install keel_core exit 1' >/etc/modprobe.d/broken.conf
	not keelctl enable >/dev/null
	rm /etc/modprobe.d/broken.conf
	loaded nvme_rdma
	pings ib_core
	echo "PASS a failed switch is undone"

	keelctl enable connectx >/root/named
	loaded keel_connectx
	clients_load_unless_named
	only_core keel_core ib_core
	pings keel_core
	echo "PASS enable stops only what it has named"
}

boot_2() {
	loaded keel_core
	pings keel_core
	no_failed_units
	keelctl doctor
	expect_match "$(modprobe -bn auxiliary:mlx5_core.rdma -v)" 'keel_connectx'
	expect_eq "Broadcom's driver" "$(modprobe -bn auxiliary:bnxt_en.rdma -v)" ''
	clients_load_unless_named
	echo 192.0.2.1 >/tmp/peers
	expect_match "$(keelctl job run --id 1 --peers /tmp/peers -- all_to_all 0)" 'hello 0'
	echo "PASS Keel is there after a reboot"

	keelctl disable
	pings ib_core
	keelctl enable >/dev/null
	dpkg --purge keel-dkms keelctl libkeel-dev libkeel1 >/dev/null
	not loaded keel_core
	clients_load
	pings ib_core
	echo "PASS disabling, and removing the packages, each bring the in-tree stack back"
}

boot_3() {
	pings ib_core
	clients_load
	no_failed_units
	expect_eq 'what is left' "$(find /etc /lib/mod* /usr/src /var/lib/dkms -name '*keel*')" ''
	echo "PASS nothing is left"
}

echo >>/root/boots
boot=$(wc -l </root/boots)
"boot_$boot"
echo "boot $boot has passed"
