# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The distribution's nvme-rdma against its nvmet-rdma.

needs_consumers
in_full_only '!(roce.wire|iwarp.wire|roce.host_removal)'

# shellcheck source=tests/lib/nvme.sh
. /keel/tests/lib/nvme.sh

small_and_large() {
	nvme_ends
	check_data 4096 $MIB
	expect_owned nvme_rdma pd qp mr cm_id
	expect_owned nvmet_rdma pd cm_id
}

ipv6() {
	use_ipv6
	nvme_ends
	check_data 65536
}

queued() {
	nvme_ends
	check_queued_data
}

discovery() {
	nvme_target "$ADDR_B"
	expect_match "$(nvme_at discover "$ADDR_B")" "trtype: +rdma.*subnqn: +$NQN.*traddr: +$ADDR_B"
}

# First rdma_cm refuses, and then the target, over a connection that works.
refusal() {
	nvme_target "$ADDR_B"
	not nvme_at connect "$ADDR_B" --nqn=$NQN --trsvcid=4421
	not nvme_at connect "$ADDR_B" --nqn=$NQN.other
	not nvme_disk
	nvme_ends
	check_data 4096
}

# inline_data BYTES: a write up to that size goes in its command, and the target reads the others.
inline_data() {
	nvme_target "$ADDR_B" "$1"
	nvme_ends
	check_data 512 4096 12288 16384 20480
}

# A polled ring fails unless its requests go to a queue that has no interrupts.
polled() {
	nvme_ends --nr-poll-queues=1
	check_queued_data --ioengine=io_uring --hipri
}

srq() {
	load_consumer nvmet_rdma use_srq=1 srq_size=256
	nvme_ends
	expect_match "$(rdma resource show srq)" "dev $DEV_B "
	check_data 4096 $MIB
	nvme_disconnect
	nvme_ends
	check_queued_data
}

reset() {
	nvme_ends
	start_load
	for _ in 1 2 3; do
		run nvme reset "${NEAR%n1}"
		wait_for_load
	done
	expect_load_recovers
}

target_restart() {
	nvme_ends
	start_load
	nvme_stop_listening
	wait_for nvme_is connecting
	nvme_listen
	expect_load_recovers
}

link_flap() {
	nvme_ends
	nvme_time_out_after 3000
	start_load
	cut_wire
	wait_until_not nvme_is live
	mend_wire
	expect_load_recovers
}

host_removal() {
	nvme_ends
	start_load
	remove_device a
	expect_load_fails
	restore_device a
	nvme_ends
	check_data 4096
}

target_removal() {
	nvme_ends
	nvme_time_out_after 3000
	start_load
	remove_device b
	wait_for nvme_is connecting
	nvme_restore_device
	expect_load_recovers
}

unloading() {
	nvme_ends
	check_data 4096
	nvme_disconnect
	nvme_remove_target
	reload_stack
	nvme_ends
	check_data 4096
}

for protocol in roce iwarp; do
	add_test $protocol.wire on $protocol wire small_and_large
	add_test $protocol.single on $protocol single small_and_large
	add_test $protocol.single_queued on $protocol single queued
	add_test $protocol.ipv6 on $protocol single ipv6
	add_test $protocol.inline on $protocol wire inline_data 16384
	add_test $protocol.no_inline on $protocol wire inline_data 0
	for name in queued discovery refusal polled srq reset target_restart link_flap \
		{host,target}_removal unloading; do
		add_test "$protocol.$name" on $protocol wire "$name"
	done
done

test_why() {
	keel_only "the in-tree stack gives no reasons"
	topo_wire
	nvme_target "$ADDR_B"
	not nvme_at connect "$ADDR_B" --nqn=$NQN --trsvcid=4421
	expect_match "$(keelctl why)" "$ADDR_B port 4421 rejected .*nothing listens there"
	remove_device a
	not nvme_at connect "$ADDR_B" --nqn=$NQN --host-traddr="$ADDR_A"
	expect_match "$(keelctl why)" "$ADDR_A is on va, which has no RDMA device"
}

# With this parameter the host asks for one key by which its peer can reach all of memory.
test_global_rkey() {
	keel_only "the in-tree stack grants it"
	topo_single
	load_consumer nvme_rdma register_always=N
	nvme_target "$ADDR_B"
	not nvme_at connect "$ADDR_B" --nqn=$NQN
	expect_match "$(keelctl why)" 'nvme_rdma asks for an rkey to all of memory'
}
