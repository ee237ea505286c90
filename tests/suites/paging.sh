# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# On-demand paging on software RoCE, and FLUSH.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

in_brief wire.paging one_device.paging_races one_device.paging_stalls
in_full_only one_device.paging_advice 'unpinned.*'

TEST_TIMEOUT=$((2 * TEST_TIMEOUT * ${ROUNDS:-1}))

# One RAM disk is for a file mapping, and the other for swap.
add_disks() {
	modprobe brd rd_nr=2 rd_size=16384
	defer rmmod brd
	export DISK=/dev/ram0
	mkswap /dev/ram1
	swapon /dev/ram1
	undo swapoff /dev/ram1
}

# paging_on on_one_device|between_ends PROGRAM [CASE-GLOB]
paging_on() {
	keel_only "rxe has less, or nothing, of this"
	[[ -e /dev/fuse ]] || modprobe fuse
	add_disks
	topo_pair
	"$@"
}

for program in paging paging_advice paging_stalls paging_races; do
	add_test one_device.$program paging_on on_one_device $program
	add_test wire.$program paging_on between_ends $program
done
add_test flush paging_on on_both_paths flush '!(persistence)'

with_loss() {
	a tc qdisc add dev va root netem loss 2% delay 1ms reorder 10%
	b tc qdisc add dev vb root netem loss 2%
	between_ends paging_races '@(dropping*|swapping)'
}

add_test loss paging_on with_loss

perftest_on_demand() {
	perftest write_bw -n 20 --odp -b -q 2
	perftest read_bw -n 20 --odp
	perftest send_bw -n 20 --odp --use-srq
	perftest send_lat -n 20 --odp -c UD
}

add_test perftest paging_on perftest_on_demand

# The cases that other suites run on pinned memory.
unpinned() {
	LD_PRELOAD=/run/keel/bin/as_on_demand.so on_both_paths "$@"
}

add_test unpinned.reliable paging_on unpinned reliable
add_test unpinned.unreliable paging_on unpinned unreliable '!(*_vlan)'
add_test unpinned.queues paging_on unpinned queues
# Those two expect a registration to fail on memory that cannot be pinned.
add_test unpinned.protection paging_on unpinned protection '!(rereg_translation|read_only_mapping)'
