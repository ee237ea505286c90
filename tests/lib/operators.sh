# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What operators run on a host: an exporter, the InfiniBand tools, and writes to configfs.
# A suite sources this itself.

RDMA_CM=/sys/kernel/config/rdma_cm

# The cases of tests/programs/umad.c that any two ends can run, on either stack.
# shellcheck disable=SC2034
UMAD_CASES='!(kernel_rmpp|many_awaiting|other_namespace|device_deleted)'

# load_intree MODULE...: what the in-tree stack loads only when it is asked to.
load_intree() {
	[[ $STACK == keel ]] || modprobe -a "$@"
}

# port_counter DEVICE NAME
port_counter() {
	echo "$(<"/sys/class/infiniband/$1/ports/1/counters/$2")"
}

# Leave the metrics of node_exporter's infiniband collector in /tmp/metrics.
scrape() {
	local exporter

	prometheus-node-exporter --web.listen-address=127.0.0.1:9100 --collector.disable-defaults \
		--collector.infiniband --web.disable-exporter-metrics &
	exporter=$!
	wait_listening $exporter 9100
	{
		printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3
		grep '^node_' <&3 >/tmp/metrics
	} 3<>/dev/tcp/127.0.0.1/9100
	slay $exporter
	file_has /tmp/metrics 'collector_success\{collector="infiniband"\} 1' ||
		fail "the collector failed: $(</tmp/metrics)"
}

# metric DEVICE NAME: print one of the last scrape, as an integer.
metric() {
	[[ $(</tmp/metrics) =~ node_infiniband_$2\{device=\"$1\",port=\"1\"\}\ ([^$'\n']+) ]] ||
		fail "$1 has no metric $2" || return
	printf '%.0f\n' "${BASH_REMATCH[1]}"
}

# expect_identity DEVICE BOARD TYPE REVISION: as the exporter, after a scrape, and ibstat have it.
expect_identity() {
	expect_match "$(</tmp/metrics)" \
		"info\{board_id=\"$2\",device=\"$1\",firmware_version=\"[0-9.]*\",hca_type=\"$3\"\} 1"
	expect_match "$(ibstat "$1")" "type: $3.*Hardware version: $4.*State: Active.*layer: Ethernet"
}

# cm_setting DEVICE FILE [VALUE]: print it, after writing it, by the steps of cma_roce_tos.
cm_setting() {
	local status=0

	load_intree rdma_cm
	[[ -e $RDMA_CM ]] || mount -t configfs none "${RDMA_CM%/*}" || return
	mkdir "$RDMA_CM/$1" || return
	(($# < 3)) || echo "$3" >"$RDMA_CM/$1/ports/1/$2" || status=1
	echo "$(<"$RDMA_CM/$1/ports/1/$2")"
	rmdir "$RDMA_CM/$1" && return $status
}

# start_capture a|b NETDEV FILTER
start_capture() {
	: >/tmp/tcpdump
	spawn "$1" tcpdump -i "$2" --immediate-mode -U -s 128 -w - "$3" >/tmp/capture 2>/tmp/tcpdump
	CAPTURE=$!
	wait_for file_has /tmp/tcpdump 'listening on'
}

# classes_from ADDRESS: print the traffic classes of what it has sent, without the ECN bits.
classes_from() {
	local class

	tcpdump -tnvr - "src $1" </tmp/capture 2>/dev/null |
		sed -En 's/^IP6? \((tos|class) (0x[0-9a-f]+).*/\2/p; s/^IP6 \(.*/0/p' |
		while read -r class; do echo $((class & ~3)); done | sort -un | xargs
}

# captured COUNT FILTER
captured() {
	(($(tcpdump -nr - "$2" </tmp/capture 2>/dev/null | wc -l) >= $1))
}

# expect_classes CLASS_FROM_A CLASS_FROM_B: of at least five packets each way. It ends the capture.
expect_classes() {
	wait_for captured 5 "src $ADDR_A"
	wait_for captured 5 "src $ADDR_B"
	slay "$CAPTURE"
	expect_eq 'the classes from a' "$(classes_from "$ADDR_A")" "$1"
	expect_eq 'the classes from b' "$(classes_from "$ADDR_B")" "$2"
}

# A card's default class goes out in its frames, and the software device answers in kind.
card_default_class() {
	topo_port_and_nic
	cm_setting "$DEV_A" default_roce_tos 106
	start_capture b nic 'udp port 4791'
	rping_both
	expect_classes 104 104
}

# The in-tree stack matches no response to its request over IPv4.
prepare_umad() {
	load_intree ib_umad rdma_cm
	[[ $STACK == keel ]] || use_ipv6
}

card_umad() {
	topo_ports
	prepare_umad
	between_ends umad "$UMAD_CASES"
}
