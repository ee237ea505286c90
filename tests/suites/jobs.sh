# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Jobs, job keys and RU QPs: the ABI, traffic, isolation, and "keelctl job".

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh
# shellcheck source=tests/lib/jobs.sh
. /keel/tests/lib/jobs.sh

in_brief brief
in_full_only two_jobs

pair_for_jobs() {
	keel_only "the in-tree stack has no jobs"
	topo_pair
}

# The cases that free things while others use them.
test_brief() {
	[[ $KERNEL == debug ]] || skip "the other tests have these cases"
	pair_for_jobs
	between_ends job_traffic '@(errors|revocation)'
	between_ends job_abi unplugged_during_import
}

test_abi() {
	pair_for_jobs
	between_ends job_abi '!(slow_*|without_jobs)'
	LINK_TYPE=siw add_device a i0 va
	DEV_A=i0 on_one_device job_abi without_jobs
	resources i0 >/tmp/out
	not file_has /tmp/out job
}

test_traffic() {
	pair_for_jobs
	on_both_paths job_traffic '!(slow_*|lost_*|outage_*)'
	between_ends job_packets
	use_ipv6
	between_ends job_traffic '@(every_operation|with_a_secret)'
	netem loss 5% delay 1ms reorder 25% duplicate 5%
	between_ends job_traffic '@(every_operation|scarce_receives)'
}

test_losses() {
	pair_for_jobs
	netem delay 25ms
	# The cases lose packets by their length, and a rule would see that of their batch.
	ip_at a 'link set va gso_max_segs 1'
	b nft 'table inet keel { chain in { type filter hook prerouting priority raw; }; }'
	between_ends job_traffic 'lost_*'
}

# round_of JOB RANK: the last that it has finished.
round_of() {
	local log

	log=$(<"/tmp/rank.$1.$2")
	[[ $log =~ .*round\ ([0-9]+) ]] || fail "rank $2 of job $1 says: $log" || return
	echo "${BASH_REMATCH[1]}"
}

# says JOB RANK REGEX: like file_has, but it does not wait for a rank that has failed.
says() {
	file_has "/tmp/rank.$1.$2" "$3" && return
	! exited "${RANKS[$1 * 4 + $2]}" || file_has "/tmp/rank.$1.$2" "$3" ||
		{ tail -3 /tmp/rank.?.? && keelctl why | tail && exit 1; }
	file_has "/tmp/rank.$1.$2" "$3"
}

# Job 1 is on IPv4, and job 2 on IPv6 and has a secret. Rank R of job J has the QP J0R.
start_rank() {
	local job=$1 other=$((3 - $1)) prefix=192.0.2. options=(--user nobody) i j

	((job == 1)) || prefix=2001:db8:: options=(--user daemon --secret /tmp/secret)
	for j in "$job" $other; do
		for i in 0 1 2 3; do echo "$prefix$((i + 1)) ${j}0$i"; done
	done >"/tmp/peers.$job.$2"
	NS_A=n$2 spawn a keelctl job run --id "$job" --peers "/tmp/peers.$job.$2" "${options[@]}" -- \
		job_rank "$2" $other >"/tmp/rank.$job.$2" 2>&1
	RANKS[job * 4 + $2]=$!
}

test_two_jobs() {
	local i job round

	topo_four
	rm -f /tmp/go /tmp/hurry /tmp/keys.* /tmp/rank.*
	head -c 16 /dev/urandom >/tmp/secret
	for job in 1 2; do for i in 0 1 2 3; do start_rank $job $i; done; done
	for job in 1 2; do for i in 0 1 2 3; do wait_for says $job $i ready; done; done
	printf 'qdisc add dev p%d root netem loss 5%% delay 1ms reorder 25%%\n' 0 1 2 3 | tc -batch -
	: >/tmp/go

	for job in 1 2; do
		for i in 0 1 2 3; do
			wait_for says $job $i 'all 17 crossings failed'
			wait_for says $job $i $'round 5\n'
		done
	done
	# Of each device's two ranks: one foreign key each; two foreign regions and two foreign
	# QPs from each of four ranks, whose packets are repeated; and one flow to each such QP.
	for i in 0 1 2 3; do
		expect_eq "job_key_err of r$i" "$(counter r$i job_key_err)" 2
		expect_gt "drop_access of r$i" "$(counter r$i drop_access)" 15
		expect_gt "drop_no_qp of r$i" "$(counter r$i drop_no_qp)" 15
		expect_eq "retry_exceeded_err of r$i" "$(counter r$i retry_exceeded_err)" 8
		expect_gt "retransmitted_pkts of r$i" "$(counter r$i retransmitted_pkts)" 0
	done
	expect_eq 'jobs that count their drops' "$(keelctl job list | grep -cE 'drops [1-9][0-9]+ ')" 8

	# Revocation and removal are to meet packets in flight.
	: >/tmp/hurry
	for i in 0 1 2 3; do run keelctl job revoke 1 device r$i; done
	for i in 0 1 2 3; do
		wait_for says 1 $i revoked
		reap "${RANKS[4 + i]}"
	done
	round=$(round_of 2 0)
	for i in 0 1 2 3; do wait_for says 2 $i "round $((round + 5))"$'\n'; done
	expect_eq 'the jobs' "$(keelctl job list | cut -d' ' -f2,6 | uniq -c | xargs)" '4 2 live'

	# With traffic in both directions.
	rdma link delete r0
	echo "job 2 reached round $round; r1 repeated $(counter r1 retransmitted_pkts) packets"
}

# exits STATUS REGEX ARGUMENT...: "keelctl job" fails with this message.
exits() {
	local status=0

	keelctl job "${@:3}" 2>/tmp/err || status=$?
	expect_eq "the status of 'keelctl job ${*:3}'" $status "$1"
	expect_match "$(</tmp/err)" "$2"
}

# bad_peers STATUS REGEX TEXT
bad_peers() {
	printf %b "$3" >/tmp/bad
	exits "$1" "^keelctl: /tmp/bad$2" run --id 1 --peers /tmp/bad -- true
}

test_keelctl() {
	local ipv4 ipv6 pid tail

	keel_only "keelctl is Keel's"
	topo_single
	ipv4=$(gid_index r0 192.0.2.1) ipv6=$(gid_index r0 2001:db8::1)
	printf '\xef\xbb\xbf# ranks\r\n\r\n 192.0.2.1,010 # ten\r\n2001:db8::1\t0x20, 192.0.2.1' >/tmp/peers

	bad_peers 1 ':3: "192.0.2.300" is not an IP address' '192.0.2.1\n\n192.0.2.300 1\n'
	bad_peers 1 ':1: cannot find the host "node1"' 'node1\n'
	bad_peers 1 ':2: "5" is a QP number that follows no address' '192.0.2.1\n5\n'
	bad_peers 1 ':1: "16777216" is more than' '192.0.2.1 16777216'
	bad_peers 1 ':1: "fe80::1" is link-local' 'fe80::1'
	bad_peers 1 ':1: .*UTF-16' '\xff\xfe1\x009\x00'
	bad_peers 1 ': there is no peer' '# nobody\n'
	bad_peers 2 ':3: 198.51.100.1 from 192.0.2.1 on d0: no route' '#\n192.0.2.1\n198.51.100.1\n'
	exits 1 'not a job id' run --id 16777216 --peers /tmp/peers -- true
	exits 1 'needs --id, --peers and a command' run --id 1 --peers /tmp/peers
	exits 1 'no user "no one"' run --id 1 --peers /tmp/peers --user 'no one' -- true
	exits 1 'exactly 16 bytes' run --id 1 --peers /tmp/peers --secret /tmp/peers -- true
	exits 2 'cannot run /none' run --id 1 --peers /tmp/peers -- /none
	exits 2 'there is no job 1$' show 1

	# Three ranks inherit one job.
	keelctl job run --id 8 --peers /tmp/peers --user nobody -- \
		sh -c 'all_to_all 0 & all_to_all 1 & all_to_all 2; wait' >/tmp/out
	expect_eq 'the greetings' "$(grep -E '^job 8, from rank (.): hello ., this is \1$' /tmp/out |
		sort -u | wc -l)" 9

	# This rank waits for a start that never comes.
	rm -f /tmp/go
	keelctl job run --id 9 --peers /tmp/peers --user nobody -- job_rank 0 0 >/tmp/out &
	pid=$!
	wait_for file_has /tmp/out ready
	expect_match "$(rdma-new -dd resource show qp)" 'job 9 .*qpn 10 '
	expect_match "$(resources)" ' job 1 jkey 1'
	tail='kind loopback mac [0-9a-f:]{17}'
	expect_match "$(keelctl job show 9)" "^job 9 device r0 state live trust port gid_index $ipv4 \
size 3 addresses 3 handles 1 keys 1 drops 0 pid $pid uid 0
key_pdn [0-9]+ users 2 pid $pid uid 65534
index 0 address 192.0.2.1 qpn 10 gid_index $ipv4 $tail
index 1 address 2001:db8::1 qpn 32 gid_index $ipv6 $tail
index 2 address 192.0.2.1 qpn 2 gid_index $ipv4 $tail$"

	exits 2 'r0 already has a job 9' run --id 9 --peers /tmp/peers -- true
	exits 2 'allocating a job needs CAP_NET_RAW' run --id 1 --peers /tmp/peers --user nobody -- \
		keelctl job run --id 2 --peers /tmp/peers -- true
	exits 2 'revoking a job needs CAP_NET_RAW' run --id 1 --peers /tmp/peers --user nobody -- \
		keelctl job revoke 9
	expect_eq 'the jobs of another namespace' "$(unshare --net keelctl -j job)" '[]'
	keelctl job revoke 9
	expect_eq 'the job' "$(keelctl -j job list | jq -c 'map([.job, .state, .addresses])')" \
		'[[9,"revoked",0]]'

	# A dump of many messages, and a command that ends its job by ending.
	printf '192.0.2.1\n%.0s' {1..2000} >/tmp/peers
	expect_eq 'the entries' "$(keelctl job run --id 9 --peers /tmp/peers -- keelctl job show 9 |
		grep -E '^index ([0-9]+) .* qpn \1 ' | sort -u | wc -l)" 2000
	slay $pid
	expect_eq 'the jobs' "$(keelctl job)" ''

	defer sysctl -qw net.ipv4.ip_unprivileged_port_start=1024
	sysctl -qw net.ipv4.ip_unprivileged_port_start=0
	expect_match "$(keelctl job run --id 9 --peers /tmp/peers -- true 2>&1)" 'warning: anyone'
}
