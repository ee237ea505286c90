# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Deep queues, bursts of connections, and very many QPs. The test kernel gets a tenth of each.

# shellcheck disable=SC2034
TEST_TIMEOUT=1800 PATIENCE=600

SHARE=1
[[ $KERNEL != debug ]] || SHARE=10

# pair_of rxe|siw
pair_of() {
	keel_only "rxe and siw work only in the initial namespace"
	LINK_TYPE=$1 topo_pair
}

# deep_queues write|read [LOSS]: perftest fails at the first completion with an error. It reports
# no bandwidth if posting its 2 GiB takes all the time, so the port's counters show the traffic.
deep_queues() {
	local resent

	pair_of rxe
	[[ -z ${2-} ]] || netem loss "$2"
	start_cm_perftest "$1_bw" -q 16 -t 512 -s 262144 -D $((30 / SHARE))
	finish_both
	expect_gt packets $(($(counter ra sent_pkts) + $(counter ra rcvd_pkts))) $((8192 / SHARE))
	expect_eq 'QPs that gave up' "$(counter ra retry_exceeded_err)" 0
	resent=$(counter ra retransmitted_pkts)
	echo "$resent of $(counter ra sent_pkts) packets were sent again"
	[[ -z ${2-} ]] || expect_gt retransmitted_pkts "$resent" 0
}

# beside_flood TOPOLOGY: another connection gets its turn, and never times out.
beside_flood() {
	"$1"
	start_flood -t 512 -s 1048576
	PORT=$((PORT + 1)) pingpong rc -p $((PORT + 1)) -n 100
	expect_gt 'QPs still sending' "$(rdma resource show qp | grep -c 'RC state RTS')" 0
}

# many_qps rxe|siw
many_qps() {
	pair_of "$1"
	cm_perftest write_bw -q $((2048 / SHARE)) -n 10 -s 32
}

# burst rxe|siw COUNT: the neighbour cache starts empty.
burst() {
	pair_of "$1"
	cmtime_burst $(($2 / SHARE))
}

for verb in write read; do
	add_test deep_queues.$verb deep_queues $verb
	add_test deep_queues.$verb.lossy deep_queues $verb 1%
done
add_test beside_flood.one_device beside_flood topo_single
add_test beside_flood.pair beside_flood topo_pair
for type in rxe siw; do
	add_test many_qps.$type many_qps $type
	add_test burst.$type.1000 burst $type 1000
	add_test burst.$type.10000 burst $type 10000
done

# A server that is stopped lets its backlog of 1024 fill. The rest get in when it goes on.
backlog_overflow() {
	pair_of "$1"
	cm_server cmtime -b "$ADDR_B" -c 1500
	kill -STOP "$SERVER"
	cm_client cmtime -s "$ADDR_B" -c 1500 -t 60000
	wait_for eval "((\$(counter rb cm_drop_backlog) > 0))"
	kill -CONT "$SERVER"
	finish_cmtime
}

add_test backlog_overflow.rxe backlog_overflow rxe
add_test backlog_overflow.siw backlog_overflow siw

# owners [FILTER...]: print for each pid "PID QPS DISTINCT-QPS".
owners() {
	rdma -j resource show qp "$@" | jq -r 'map(select(.pid)) | group_by(.pid)[] |
		"\(.[0].pid) \(length) \(map(.lqpn) | unique | length)"'
}

qp_count_is() {
	[[ $(resources r0) == *" qp $1 "* ]]
}

churn_passed() {
	(($(wc -l </tmp/churn) > $1))
}

test_who_holds_the_qps() {
	local share=$((33334 / SHARE)) holders=() churner listed dump pid i

	keel_only "the in-tree dump resumes by position"
	topo_single
	for i in 0 1; do
		spawn a hold_qps r0 $share >/tmp/holder.$i
		holders+=($!)
	done
	spawn a unshare --pid --fork hold_qps r0 $share >/tmp/holder.2
	for i in 0 1 2; do
		wait_for file_has /tmp/holder.$i held
	done
	read -r pid <"/proc/$!/task/$!/children" || true
	holders+=("$pid")

	: >/tmp/churn
	while hold_qps r0 50 true; do :; done >>/tmp/churn &
	churner=$!
	wait_for churn_passed 0
	listed=$'\n'$(owners)$'\n'
	for pid in "${holders[@]}"; do
		expect_match "$listed" $'\n'"$pid $share $share"$'\n'
	done
	# A reader that stops at its first line leaves the kernel in the middle of a dump.
	exec {dump}< <(rdma resource show qp)
	read -ru $dump _
	wait_for churn_passed $(($(wc -l </tmp/churn) + 1))
	exec {dump}<&-
	expect_eq "the container's QPs" "$(owners pid "$pid")" "$pid $share $share"

	slay $churner "${holders[0]}"
	wait_for qp_count_is $((2 * share + 1))
}

# maximum rxe|siw: Documentation/performance.md says how to give the guest the memory.
maximum() {
	local advertised

	(($(awk '$1 == "MemAvailable:" { print $2 }' /proc/meminfo) > 14 * 2**20)) ||
		skip "it needs 14 GiB of memory"
	LINK_TYPE=$1 topo_single
	advertised=$(ibv_devinfo -v | awk '$1 == "max_qp:" { print $2 }')
	hold_qps r0 "$advertised" sh -c 'hold_qps r0 1; [ $? = 1 ]'
	expect_match "$(keelctl why)" "no new QP"
}

add_test maximum.rxe maximum rxe
add_test maximum.siw maximum siw
