# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# One round of tools/bench/run, in the guest. Prints "result TAB name TAB unit TAB figure",
# and for the figures of jobs the same with "ru" in place of "result".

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

# RU on the same link, under the names of the RC figures that it is to stand beside.
job_figures() {
	local -A rows=(
		[writes]=$'64 KiB writes, veth\tMiB/s' [reads]=$'64 KiB reads, veth\tMiB/s'
		[sends]=$'64 KiB sends, veth\tMiB/s' [messages]=$'64 B writes, veth\tmsg/s'
		[latency]=$'64 B send latency, veth\tus'
		[time100000]=$'100,000 addresses, time\tms' [memory100000]=$'100,000 addresses, memory\tKiB'
		[time1000000]=$'1,000,000 addresses, time\tms'
		[memory1000000]=$'1,000,000 addresses, memory\tKiB'
	)
	local out word name figure

	out=$(job_bench '*' "/$DEV_A/$ADDR_A" "/$DEV_B/$ADDR_B") || fail "job_bench: $out"
	while read -r word name figure; do
		[[ $word != figure ]] || printf 'ru\t%s\t%s\n' "${rows[$name]}" "$figure"
	done <<<"$out"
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
[[ $STACK != keel ]] || job_figures

expect_gt 'packets on the link' "$(</sys/class/net/vb/statistics/rx_packets)" 1000
