# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# NVMe over Fabrics and NFS against a guest that runs the in-tree rxe or siw, in both roles.

needs_peer
needs_consumers
in_full_only '!(roce.nvme.client)'

# shellcheck source=tests/lib/nvme.sh
. /keel/tests/lib/nvme.sh
# shellcheck source=tests/lib/nfs.sh
. /keel/tests/lib/nfs.sh

# add_cable_device roce|iwarp
add_cable_device() {
	[[ $1 == roce ]] || use_iwarp
	add_device a re eth0
	[[ $1 != roce ]] || wait_for gid_index re '*:ffff:cb00:71*' >/dev/null
}

# as client|target roce|iwarp COMMAND...: the role is this guest's.
as() {
	add_cable_device "$2"
	peer add_cable_device "$2"
	if [[ $1 == client ]]; then
		AT_TARGET=peer ADDR_B=203.0.113.2
	else
		AT_CLIENT=peer ADDR_B=203.0.113.1
	fi
	"${@:3}"
}

over_nvme() {
	nvme_ends --nr-io-queues=2
	check_data 4096 $MIB
	$AT_CLIENT nvme_disconnect
}

over_nfs() {
	local version

	for version in 3 4.2; do
		nfs_ends $version
		check_data 101 8191 $MIB
		$AT_CLIENT nfs_unmount
	done
}

for protocol in roce iwarp; do
	for service in nvme nfs; do
		for role in client target; do
			add_test $protocol.$service.$role as $role $protocol over_$service
		done
	done
done
