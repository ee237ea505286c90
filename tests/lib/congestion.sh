# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What congestion control must achieve, for the suite and for the full matrix in tests/soak.
# In every case flows checks each byte, and fails if a QP does. Rates are in kbit/s.

LINK_RATE=20000

# Queues of that rate. The last is first in, first out like the others, and never drops:
# it marks each packet that has waited for 2 ms.
declare -A QUEUES=(
	[32k]='tbf rate 20mbit burst 8k limit 32k'
	[256k]='tbf rate 20mbit burst 8k limit 256k'
	[marking]='tbf rate 20mbit burst 8k limit 32m + fq_codel flows 1 limit 30000 target 10s'
)
QUEUES[marking]+=' interval 100s ce_threshold 2ms'

# The usual traffic class of RoCE: DSCP 26, and ECT(0).
ECT_CLASS=106

use_tcp_ecn() {
	a sysctl -qw net.ipv4.tcp_ecn=1
	b sysctl -qw net.ipv4.tcp_ecn=1
}

# measure_tcp QDISC ARGUMENT...: set TCP_RATE to what the control gets, and leave the queue empty.
measure_tcp() {
	TCP_RATE=0
	shape "$1"
	[[ $CLOCK == virtual ]] || return 0
	run_flows "${@:2}"
	TCP_RATE=$(figure tcp kbit)

	# A control that does badly would make any result look good.
	expect_within "TCP's goodput" "$TCP_RATE" $((LINK_RATE / 2))
	shape "$1"
}

# expect_near_tcp KIND PERCENT
expect_near_tcp() {
	timed expect_within "the goodput, beside TCP's $TCP_RATE," "$(figure "$1" kbit)" \
		$((TCP_RATE * $2 / 100))
}

expect_none_starved() {
	timed expect_within "the least flow's percent of the mean" "$(figure "$1" least)" 25
}

# incast FAMILY QUEUE SENDERS KIND COUNT [OPTION...]
incast() {
	topo_bridged "$3"
	use_family "$1"
	measure_tcp "${QUEUES[$2]}" "tcp:$5"

	# In this time an equal share is more than a message for each flow.
	run_flows --time $(($5 > 64 ? 8000 : 3000)) "${@:6}" "$4:$5"
	expect_near_tcp "$4" 80
	expect_none_starved "$4"
}

# long_link FAMILY ROUND-TRIP-MS KIND [OPTION...]: one QP on a lossless link of 50 Mbit/s.
long_link() {
	local times=(--warm-up $((1000 + 20 * $2)) --time 3000)

	topo_bridged
	use_family "$1"
	measure_tcp "netem delay $((500 * $2))us rate 50mbit limit 100000" "${times[@]}" tcp
	run_flows "${times[@]}" --size $((1 << 20)) --depth 3 "${@:4}" "$3"
	expect_eq 'what the link dropped' "$(queue_figure pb drops)" 0
	expect_near_tcp "$3" 75
}

# lone_reads FAMILY ROUND-TRIP-MS: with max_rd_atomic 1 the link is idle for a round trip after
# each read, whatever the requester does. So the reads must last several round trips.
lone_reads() {
	long_link "$1" "$2" read --rd-atomic 1 --depth 2 --size $(($2 > 20 ? 8 << 20 : 1 << 20))
}

# reordering FAMILY KIND: RC must go back at each packet that is early, so it has only to survive.
reordering() {
	topo_bridged
	use_family "$1"
	shape netem delay 1ms rate 20mbit reorder 5%
	run_flows --depth 4 "$2"
	if [[ $2 == ru_* ]]; then
		timed expect_within 'the goodput' "$(figure "$2" kbit)" $((LINK_RATE * 75 / 100))
	else
		expect_gt 'the packets out of order' \
			$(($(counter rb out_of_seq_request) + $(counter rb retransmitted_pkts))) 0
	fi
}

# Set MEAN_BACKLOG and PEAK_BACKLOG to the bytes that wait to go to end b, over three seconds.
watch_backlog() {
	local bytes sum=0 i

	PEAK_BACKLOG=0
	for ((i = 0; i < 30; i++)); do
		bytes=$(queue_figure pb backlog)
		sum=$((sum + bytes))
		((bytes <= PEAK_BACKLOG)) || PEAK_BACKLOG=$bytes
		nap 0.1
	done
	MEAN_BACKLOG=$((sum / i))
	echo "the backlog had a mean of $MEAN_BACKLOG bytes and a peak of $PEAK_BACKLOG"
}

# marking FAMILY KIND COUNT: at least a megabyte is posted, and little of it may be in the queue.
marking() {
	local device

	topo_bridged
	use_family "$1"
	use_tcp_ecn
	measure_tcp "${QUEUES[marking]}" "tcp:$3"
	start_flows --time 0 --tclass $ECT_CLASS --depth $(($3 > 8 ? 2 : 16)) "$2:$3"
	watch_backlog
	finish_flows
	expect_eq 'what the queue dropped' "$(queue_figure pb drops)" 0

	# These are 10 and 25 ms of the link.
	timed expect_within 'the mean backlog' $MEAN_BACKLOG 0 25000
	timed expect_within 'the peak backlog' "$PEAK_BACKLOG" 0 62500
	timed expect_gt 'the marks' "$(counter rb np_ecn_marked_roce_packets)" 0
	for device in ra rb; do
		timed expect_eq "what $device sent twice" "$(counter $device retransmitted_pkts)" 0
		timed expect_eq "what $device got twice" "$(counter $device duplicate_request)" 0
	done
	expect_near_tcp "$2" 80
	expect_none_starved "$2"
}

# beside_tcp FAMILY QUEUE KIND: one QP and one TCP flow, each able to fill the queue.
beside_tcp() {
	local class=0 kind

	topo_bridged
	use_family "$1"
	if [[ $2 == marking ]]; then
		class=$ECT_CLASS
		use_tcp_ecn
	fi
	shape "${QUEUES[$2]}"
	run_flows --warm-up 2000 --time 8000 --depth 16 --tclass $class "$3" tcp
	for kind in "$3" tcp; do
		timed expect_within "the goodput of $kind" "$(figure "$kind" kbit)" $((LINK_RATE / 4))
	done
}

# expect_deaths KIND MS: each QP gave up after about that long.
expect_deaths() {
	local name

	for name in first_ms last_ms; do
		timed expect_within "$name" "$(figure "dead_$1" $name)" $(($2 / 2)) $(($2 * 3 / 2))
	done
}

# dead_peer FAMILY KIND COUNT TIMEOUT RETRIES: each try lasts four times 4.096 us << TIMEOUT.
dead_peer() {
	local limits=(--timeout "$4" --retry "$5")

	topo_bridged
	use_family "$1"
	shape "${QUEUES[256k]}"

	# With the real clock such QPs could die before their time, of a busy host.
	[[ $CLOCK == virtual ]] || limits+=(--warm-up 0)
	run_flows "${limits[@]}" --time 0 "$2:$3:dead"
	expect_deaths "$2" $(((4 * 4096 << $4) * ($5 + 1) / 1000000))
}

# among_the_dead FAMILY KIND COUNT: while COUNT QPs retry in vain, one to the same host gets no
# less than it did while they lived.
among_the_dead() {
	topo_bridged
	use_family "$1"
	shape "${QUEUES[256k]}"
	run_flows --size 4096 --depth 16 --time 2000 "$2:$3:dead" "$2"
	timed expect_within 'the goodput' "$(figure "$2" kbit)" $((LINK_RATE * 80 / 100 / ($3 + 1)))
	timed expect_within 'the longest pause' "$(figure "$2" pause_ms)" 0 1000
	expect_deaths "$2" 2147
}
