# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The distribution's NFS client against its server, over rpcrdma.

needs_consumers
in_full_only '!(roce.v4.wire)'

# shellcheck source=tests/lib/nfs.sh
. /keel/tests/lib/nfs.sh

# Each of these takes the version of NFS.

# The smallest go in the call or the reply. The others are chunks, with and without padding.
small_and_large() {
	nfs_ends "$1"
	check_data 101 8191 $MIB
	expect_owned rpcrdma pd cq mr cm_id
	nfs_unmount
}

queued() {
	nfs_ends "$1"
	check_queued_data --iodepth=32
	nfs_unmount
}

# A reply that is too long for a send is written to a chunk of its own.
long_readdir() {
	local name

	nfs_server
	for name in "$EXPORTED"/a-name-that-takes-up-some-room-in-the-reply-{1..1000}; do
		: >"$name"
	done
	nfs_ends "$1"
	expect_eq 'the checksum of the names' "$(cd $MOUNTED && echo ./* | cksum)" \
		"$(cd $EXPORTED && echo ./* | cksum)"
	nfs_unmount
}

server_restart() {
	nfs_ends "$1"
	start_load
	nfs_stop_server
	nfs_start_server
	expect_load_recovers
	nfs_unmount
}

# removal a|b VERSION: the mount outlives the device, and its requests wait for another.
removal() {
	nfs_ends "$2"
	start_load
	remove_device "$1"
	restore_device "$1"
	expect_load_recovers
	nfs_unmount
}

unloading() {
	nfs_ends "$1"
	check_data 8191
	nfs_unmount
	nfs_stop_server
	reload_stack
	load_consumer rpcrdma
	nfs_start_server
	nfs_ends "$1"
	check_data 8191
	nfs_unmount
}

for protocol in roce iwarp; do
	for version in 3 4.2; do
		prefix=$protocol.v${version%.*}
		add_test "$prefix.wire" on $protocol wire small_and_large $version
		add_test "$prefix.single" on $protocol single small_and_large $version
		for name in queued long_readdir server_restart; do
			add_test "$prefix.$name" on $protocol wire $name $version
		done
		add_test "$prefix.client_removal" on $protocol wire removal a $version
		add_test "$prefix.server_removal" on $protocol wire removal b $version
	done
	add_test $protocol.unloading on $protocol wire unloading 4.2
done
