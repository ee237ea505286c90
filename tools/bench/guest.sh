# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# One round of tools/bench/run, in the guest. Each function named group_* that matches the
# glob in $1 prints lines of "figure GROUP.NAME VALUE".

set -eo pipefail
shopt -s inherit_errexit

# shellcheck disable=SC2034
PATIENCE=600
BULK=(-s 65536 -t 16 -D 2 -f 0)

figure() {
	[[ $2 =~ ^[0-9.]+$ ]] || fail "$group.$1 is '$2'"
	echo "figure $group.$1 $2"
}

# figures_of COMMAND...: one that prints lines of "figure NAME VALUE" itself.
figures_of() {
	"$@" | sed "s/^figure /&$group./"
}

# measure NAME COLUMN SCALE COMMAND...: the command runs perftest.
measure() {
	local value

	# perftest reports 0 or inf when it fails to calibrate its clock.
	for _ in 1 2 3; do
		"${@:4}"
		value=$(awk -v n="$2" -v scale="$3" \
			'header && $n ~ /^[0-9.]+$/ && $n > 0 { print $n * scale } { header = /#bytes/ }' /tmp/a.out)
		[[ -z $value ]] || break
	done
	figure "$1" "$value"
}

bandwidths() {
	local verb

	for verb in write read send; do
		measure $verb 4 1 perftest ${verb}_bw "${BULK[@]}"
	done
}

# Hundredths of a second that the CPUs have spent in the kernel.
kernel_ticks() {
	local system irq softirq

	read -r _ _ _ system _ _ irq softirq _ </proc/stat
	echo $((system + irq + softirq))
}

link_bytes() {
	echo $(($(</sys/class/net/va/statistics/rx_bytes) + $(</sys/class/net/vb/statistics/rx_bytes)))
}

# perftest spins while it waits, so its own time says nothing.
cpu_per_byte() {
	local ticks bytes

	start_flood -s 65536 -t 16
	ticks=$(kernel_ticks) bytes=$(link_bytes)
	nap 3
	ticks=$(($(kernel_ticks) - ticks)) bytes=$(($(link_bytes) - bytes))
	figure cpu "$(awk "BEGIN { print $ticks * 1e7 / $bytes }")"
	slay "$CLIENT" "$SERVER"
}

# connections COUNT...: cmtime's step "connect", which holds the server's whole share.
connections() {
	local count

	for count; do
		cmtime_burst "$count"
		figure "connect$count" "$(awk '$1 == "connect" { print $NF }' /tmp/a.out)"
		slay "$SERVER"
	done
}

group_local() {
	topo_single
	bandwidths
}

# rxe works only in the initial namespace, so both stacks get both ends there.
group_veth() {
	topo_pair flat
	bandwidths
	measure many_qps 4 1 perftest write_bw "${BULK[@]}" -q 16
	measure messages 5 1000000 perftest write_bw -s 64 -D 2 -f 0
	measure signalled 5 1000000 perftest write_bw -s 64 -D 2 -f 0 -Q 1
	measure latency 5 1 perftest send_lat -s 64 -n 1000
	cpu_per_byte
}

group_jobs() {
	[[ $STACK == keel ]] || return 0
	topo_pair flat
	figures_of job_bench '*' "/$DEV_A/$ADDR_A" "/$DEV_B/$ADDR_B"
}

group_jumbo() {
	net_pair flat
	ip_at a 'link set va mtu 9000' 'link set vb mtu 9000'
	link_up va vb
	add_device a ra va
	add_device b rb vb
	measure write 4 1 perftest write_bw "${BULK[@]}" -m 4096
}

# siw too stays in the initial namespace, where TCP takes any local address through lo.
group_iwarp() {
	# shellcheck disable=SC2034
	local LINK_TYPE

	use_iwarp
	topo_single
	ip link set lo mtu 1500
	measure write 4 1 cm_perftest write_bw "${BULK[@]}"
	measure latency 5 1 cm_perftest send_lat -s 64 -n 1000
	[[ $STACK != keel ]] || connections 1000 10000
	ip link set lo mtu 65536
	measure large_mtu 4 1 cm_perftest write_bw "${BULK[@]}"
}

# tcp_to NAME END
tcp_to() {
	figure "$1" "$(host_bench streaming "a/ra/$ADDR_A" "$2" | sed -n 's/^figure tcp //p')"
}

group_tcp() {
	[[ $STACK == keel ]] || return 0
	topo_pair
	ip_at a 'link set lo mtu 1500'
	tcp_to loopback "a/ra/$ADDR_A"
	tcp_to veth "b/rb/$ADDR_B"
	ip_at a 'link set va gso_max_segs 1'
	tcp_to plain "b/rb/$ADDR_B"
}

group_memory() {
	topo_single
	figures_of host_bench '@(copying|registering)' "/$DEV_A/$ADDR_A"
}

group_cm() {
	topo_single
	connections 500
	[[ $STACK != keel ]] || connections 1000 10000
}

group_idle() {
	local tracing=/sys/kernel/tracing

	topo_pair flat
	hold_connection
	# Until IPv6 has finished with the new link, the GID table has news to follow.
	nap 5
	echo timer_expire_entry hrtimer_expire_entry workqueue_execute_start >$tracing/set_event
	nap 3
	: >$tracing/set_event
	grep -q expire_entry $tracing/trace
	figure wakeups "$(grep -cE '\[(keel_|rdma_|ib_)' $tracing/trace || true)"
	slay "$CLIENT" "$SERVER"
}

group_qps() {
	topo_single
	figures_of host_bench 'qps*' "/$DEV_A/$ADDR_A"
}

for group in local veth jobs jumbo iwarp tcp memory cm idle qps; do
	# shellcheck disable=SC2053
	[[ $group == $1 ]] || continue
	"group_$group" 2>&1
	reset_network
done
