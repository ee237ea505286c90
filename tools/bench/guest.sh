# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# One round of tools/bench/run, in the guest. Each function named group_* that matches the
# glob in $1 prints lines of "figure GROUP.NAME VALUE".

set -eo pipefail
shopt -s inherit_errexit

# shellcheck source=tests/lib/nvme.sh
. /keel/tests/lib/nvme.sh
# shellcheck source=tests/lib/mpi.sh
. /keel/tests/lib/mpi.sh
# shellcheck source=tests/lib/verbs-peer.sh
. /keel/tests/lib/verbs-peer.sh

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
	# shellcheck disable=SC2153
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
	ethtool -K va tx off >/dev/null
	ethtool -K vb tx off >/dev/null
	measure plain 4 1 perftest write_bw "${BULK[@]}"
}

# to_twin PROGRAM ARGUMENT...
to_twin() {
	client=run server=peer exchange 4 -x "ib_$1" -F "${@:2}" >/dev/null
}

# In two guests of their own.
group_twin() {
	# shellcheck disable=SC2034
	SUITE_FILE=/keel/tests/lib/verbs-peer.sh
	add_device a re eth0
	peer add_device a re eth0
	expect_eq 'the queues' "$(echo /sys/class/net/eth0/queues/tx-* | wc -w)" 2
	measure write 4 1 to_twin write_bw "${BULK[@]}"
	measure read 4 1 to_twin read_bw "${BULK[@]}"
	measure many_qps 4 1 to_twin write_bw "${BULK[@]}" -q 16
}

# Under the virtual clock. In one namespace TCP would take lo, and not the veth.
group_cost() {
	topo_pair
	figures_of cost_bench "$([[ $STACK == keel ]] && echo '*' || echo rdma)" \
		"$NS_A/$DEV_A/$ADDR_A" "$NS_B/$DEV_B/$ADDR_B"
}

group_jobs() {
	[[ $STACK == keel ]] || return 0
	topo_pair flat
	figures_of job_bench '*' "/$DEV_A/$ADDR_A" "/$DEV_B/$ADDR_B"
}

# netpipe NAME PROVIDER: add a run to /tmp/netpipe.
netpipe() {
	OMPI_MCA_opal_common_ofi_provider_include=$2 FI_PROVIDER=${2/;/,} \
		run_mpi 1 NPopenmpi -l 8 -u $MIB -n 10 -p 0 -o /tmp/run >/dev/null
	sed "s/^/$1 /" /tmp/run >>/tmp/netpipe
}

# After the name, a line has the bytes, a rate, and the seconds of one way.
best_of_netpipe() {
	awk '{ key = $1 " " $2 } !(key in best) || $4 < best[key] { best[key] = $4 }
		END {
			for (key in best) {
				split(key, part)
				print "figure", part[1] "_time" part[2], best[key] * 1e6
				print "figure", part[1] "_rate" part[2], part[2] / best[key] / 2^20
			}
		}' /tmp/netpipe
}

# rank_memory NAME PROVIDER
rank_memory() {
	local peers

	for peers in 4 32 256; do
		figure "$1_memory$peers" "$(FABRIC=$2 FI_PROVIDER=${2/;/,} PEERS=$peers \
			fabric_memory '*' "n0/r0/192.0.2.1" "n1/r1/192.0.2.2" | sed -n 's/^figure memory //p')"
		wait_for rmdir /sys/fs/cgroup/rank
	done
}

group_mpi() (
	[[ $STACK == keel ]] || return 0
	topo_four
	mpi_hosts 2
	ulimit -l unlimited -n 16384

	# Each rank has a CPU to itself.
	export OMPI_MCA_mpi_yield_when_idle=0
	# The host's speed drifts, so the two take turns.
	for _ in 1 2 3; do
		netpipe keel keel
		netpipe rxm 'verbs;ofi_rxm'
	done
	figures_of best_of_netpipe

	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	rank_memory keel keel
	# With its default buffers of 16 KiB, 256 peers do not fit in the guest.
	FI_OFI_RXM_BUFFER_SIZE=1024 rank_memory rxm 'verbs;ofi_rxm'
	undo_all
)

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

# fio_reads FIELD OPTION...: print that field of fio's terse report.
fio_reads() {
	fio --name=reads --filename="$NEAR" --size=64m --direct=1 --ioengine=libaio --time_based \
		--ramp_time=1 --runtime=3 --minimal "${@:2}" | cut -d';' -f"$1"
}

# nvme_reads rdma|tcp
nvme_reads() {
	NVME_TRANSPORT=$1
	nvme_ends --nr-io-queues=2
	check_data $MIB
	dd if=/dev/zero of="$FAR" bs=4M count=16 oflag=direct status=none
	figure "$1_random" "$(fio_reads 8 --rw=randread --bs=4k --iodepth=32)"
	figure "$1_sequential" \
		"$(fio_reads 7 --rw=read --bs=128k --iodepth=8 | awk '{ print $1 / 1024 }')"
	undo_all
}

group_nvme() {
	topo_wire
	nvme_reads rdma
	[[ $STACK != keel ]] || nvme_reads tcp
	unload_consumers
	run_deferred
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

# connection_rate DEVICE ADDRESS
connection_rate() {
	host_bench connecting "/$1/$2" | sed -n 's/^figure rate //p'
}

# A RoCE device on an interface of its own, beside those of the topology.
add_bystander() {
	ip link add d1 up type dummy
	ip address add 198.51.100.1/24 dev d1
	rdma link add r1 type rxe netdev d1
}

group_parallel() {
	local other

	[[ $STACK == keel ]] || return 0
	topo_single
	add_bystander
	figure one "$(connection_rate r0 "$ADDR_A")"
	connection_rate r1 198.51.100.1 >/tmp/other &
	other=$!
	connection_rate r0 "$ADDR_A" >/tmp/first
	reap $other
	figure two "$(awk '{ sum += $1 } END { print sum }' /tmp/first /tmp/other)"
}

# An iWARP listener waits for the daemon to map its port, and then a client for the peer's.
group_daemon() {
	# shellcheck disable=SC2034
	local LINK_TYPE

	[[ $STACK == keel ]] || return 0
	iwarp_on topo_single
	add_bystander
	echo 1 >/sys/module/keel_iwarp/parameters/port_map
	start_iwpmd a
	figure running "$(connection_rate r1 198.51.100.1)"
	kill -STOP "$IWPMD_A"
	cm_server rping -s -a "$ADDR_A" -C 1
	cm_client rping -c -a "$ADDR_A" -C 1
	figure stopped "$(connection_rate r1 198.51.100.1)"
	slay "$IWPMD_A" "$CLIENT" "$SERVER"
	echo 0 >/sys/module/keel_iwarp/parameters/port_map
}

# In a guest of its own. The firmware takes the command for a REQ's address handle, and stalls.
group_card() {
	use_driver keel_broadcom
	topo_ports flat
	add_bystander
	figure running "$(connection_rate r1 198.51.100.1)"
	ask_card stall CREATE_AH
	cm_server rping -s -a "$ADDR_B" -C 1
	cm_client rping -c -a "$ADDR_B" -I "$ADDR_A" -C 1
	figure stalled "$(connection_rate r1 198.51.100.1)"
	expect_eq stalls "$(card relent)" 1
	finish_both
	wait_for unload_modules keel_broadcom
}

# On the newest kernel, since only its rxe pages on demand.
group_paging() {
	topo_pair flat
	group=paging_veth figures_of paging_bench '*' "/$DEV_A/$ADDR_A" "/$DEV_B/$ADDR_B"
	group=paging_local figures_of paging_bench '*' "/$DEV_A/$ADDR_A"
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

groups=(local veth jobs mpi jumbo iwarp tcp nvme memory cm parallel daemon idle qps)
[[ -z $CARD ]] || groups=(card)
[[ -z $PEER ]] || groups=(twin)
[[ $CLOCK != virtual || $1 != cost ]] || groups=(cost)
[[ $KERNEL != newest ]] || groups=(paging)
for group in "${groups[@]}"; do
	# shellcheck disable=SC2053
	[[ $group == $1 ]] || continue
	"group_$group" 2>&1
	reset_network
done
