# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The perftest programs, on one device and across a link.

in_brief both_ways_on_many_qps
in_full_only single.write single.send pair.read pair.atomic

bandwidth_and_latency() {
	local size=(-s 16384)

	[[ $2 != atomic ]] || size=()
	"topo_$1"
	perftest "$2_bw" -n 20 "${size[@]}"
	perftest "$2_lat" -n 20
}

for topology in single pair; do
	for verb in write read send atomic; do
		add_test $topology.$verb bandwidth_and_latency $topology $verb
	done
done

test_both_ways_on_many_qps() {
	topo_pair
	[[ $STACK == intree ]] || use_ipv6
	perftest write_bw -n 20 -s 4096 -b -q 4
}
