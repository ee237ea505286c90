# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# fio, with verification, over NVMe-oF while things go wrong. Each fault must end in recovery, or
# in an I/O error if the host loses its device: never in a wrong byte or a hang.

needs_consumers

# shellcheck source=tests/lib/nvme.sh
. /keel/tests/lib/nvme.sh

ROUNDS=${ROUNDS:-10}

# shellcheck disable=SC2034
TEST_TIMEOUT=$((600 + 120 * ROUNDS)) PATIENCE=$((2 * PATIENCE))

# Beyond the 4 MiB of start_load. Each pass starts from zeros, so that a lost write shows.
keep_verifying() {
	local options

	until [[ -e /tmp/stop ]]; do
		options=(--offset=4m --randseed=$RANDOM)
		dd if=/dev/zero of="$FAR" bs=4M seek=1 count=1 oflag=direct status=none
		if ! fio_pattern "$NEAR" "${options[@]}" 2>/tmp/fio.log; then
			cat /tmp/fio.log
			! file_has /tmp/fio.log 'verify(:| failed)' || incident "fio read wrong data"
			return 1
		fi
		fio_pattern "$FAR" "${options[@]}" --verify_only || incident "fio's writes did not arrive"
	done
}

# The load of start_load alone has two requests under way.
fio_is_busy() {
	local file reads writes

	for file in /sys/block/nvme*/inflight; do
		read -r reads writes <"$file"
		((reads + writes <= 4)) || return 0
	done
	return 1
}

start_fio() {
	nvme_ends --nr-io-queues=2
	start_load
	keep_verifying &
	FIO=$!
}

# survives COMMAND...: fio sees no error, however often that is done to it.
survives() {
	local round

	start_fio
	for ((round = 0; round < ROUNDS; round++)); do
		wait_for fio_is_busy
		"$@"
		wait_for_load
	done
	expect_load_recovers
	reap "$FIO"
}

restart_target() {
	nvme_stop_listening
	wait_for nvme_is connecting
	nvme_listen
}

# interrupt COMMAND COMMAND: the second repairs what the first breaks, once the host has noticed.
interrupt() {
	nvme_time_out_after 3000
	wait_for_load
	$1
	wait_until_not nvme_is live
	nvme_time_out_after 30000
	$2
}

dropped() {
	[[ $(tc -s qdisc show dev "$1") =~ dropped\ ([0-9]+) ]] && echo "${BASH_REMATCH[1]}"
}

has_dropped() {
	(($(dropped va) > $1 + 50 && $(dropped vb) > $2 + 50))
}

await_losses() {
	wait_for has_dropped "$(dropped va)" "$(dropped vb)"
}

# Loss alone must not cost a connection. TCP would lose its segments by the dozen with offloads.
loss() {
	ip_at a 'link set va gso_max_segs 1' 'link set vb gso_max_segs 1'
	netem loss 2%
	survives await_losses
	not grep 'nvme.*error recovery' <(dmesg)
}

lossy_restart() {
	netem loss 2%
	survives restart_target
}

host_removal() {
	local round

	for ((round = 0; round < ROUNDS; round++)); do
		start_fio
		wait_for fio_is_busy
		remove_device a
		expect_load_fails
		not reap "$FIO"
		restore_device a
	done
}

pages_reclaimed() {
	awk '/^pgsteal_(kswapd|direct) / { sum += $2 } END { print sum }' /proc/vmstat
}

# fio writes more through the page cache than the memory that is left, so the host can go on only
# by writing pages out. The RAM disk gets its own pages first.
memory_pressure() {
	local available before

	nvme_ends --nr-io-queues=2
	dd if=/dev/zero of="$FAR" bs=4M count=32 oflag=direct status=none
	mkdir -p /tmp/ballast
	mount -t tmpfs -o size=100% tmpfs /tmp/ballast
	undo umount /tmp/ballast
	sysctl -qw vm.drop_caches=3
	available=$(awk '$1 == "MemAvailable:" { print $2 }' /proc/meminfo)
	fallocate -l $((available - 64 * 1024))KiB /tmp/ballast/file

	before=$(pages_reclaimed)
	fio_pattern "$NEAR" --size=128m --direct=0 --ioengine=psync --iodepth=1 --end_fsync=1
	expect_gt 'the pages reclaimed' $(($(pages_reclaimed) - before)) 8192
	fio_pattern "$FAR" --size=128m --verify_only
}

for protocol in roce iwarp; do
	add_test $protocol.link_flap on $protocol wire survives interrupt cut_wire mend_wire
	add_test $protocol.target_restart on $protocol wire survives restart_target
	add_test $protocol.target_removal on $protocol wire \
		survives interrupt 'remove_device b' nvme_restore_device
	for name in loss lossy_restart host_removal memory_pressure; do
		add_test $protocol.$name on $protocol wire $name
	done
done
