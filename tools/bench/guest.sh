# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# One round of tools/bench/run, in the guest. Prints "result TAB name TAB unit TAB figure".

set -e

# measure NAME UNIT COLUMN SCALE PERFTEST-ARGUMENT...
measure() {
	local figure

	# perftest reports 0 or inf when it fails to calibrate its clock.
	for _ in 1 2 3; do
		perftest "${@:5}" >/tmp/log 2>&1 || { cat /tmp/log; return 1; }
		figure=$(awk -v n="$3" -v scale="$4" \
			'header && $n ~ /^[0-9.]+$/ && $n > 0 { print $n * scale } { header = /#bytes/ }' /tmp/a.out)
		[[ -z $figure ]] || break
	done
	[[ $figure ]] || fail "no figure for $1: $(</tmp/a.out)"
	printf 'result\t%s\t%s\t%s\n' "$1" "$2" "$figure"
}

bandwidth() {
	local verb

	for verb in write read send; do
		measure "64 KiB ${verb}s, $1" MiB/s 4 1 ${verb}_bw -s 65536 -t 16 -D 2 -f 0
	done
}

# The cost of an entry must not grow with their number.
dump() {
	local out

	out=$(hold_qps r0 "$1" time_dump r0)
	[[ $out =~ dumped,\ ([0-9.]+)\ us ]] || fail "no figure for the dump: $out"
	printf 'result\t%s\t%s\t%s\n' "dump of $1 QPs, per QP" us "${BASH_REMATCH[1]}"
}

topo_single 2>/dev/null
bandwidth 'one device'
dump 1000
dump 10000
reset_network

# rxe works only in the initial namespace, so both stacks get both ends there.
topo_pair flat 2>/dev/null
bandwidth veth
measure '64 B writes, veth' msg/s 5 1000000 write_bw -s 64 -D 2 -f 0
measure '64 B send latency, veth' us 5 1 send_lat -s 64 -n 1000

expect_gt 'packets on the link' "$(</sys/class/net/vb/statistics/rx_packets)" 1000
