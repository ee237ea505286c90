# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The libfabric provider: by itself, under libfabric's programs, and under Open MPI.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh
# shellcheck source=tests/lib/mpi.sh
. /keel/tests/lib/mpi.sh

# Open MPI takes many seconds to start under emulation, and hpcc minutes to run.
PATIENCE=$((10 * PATIENCE))
# shellcheck disable=SC2034
TEST_TIMEOUT=$((5 * PATIENCE))

in_brief brief
in_full_only 'lossy' 'pingpong' 'four_hosts*' 'hpcc*' two_jobs dead_rank

pair_for_cases() {
	use_provider
	export FI_PROVIDER=keel
	topo_pair
}

# The cases in which the kernel takes things away from a process.
test_brief() {
	[[ $KERNEL == debug ]] || skip "the other tests have these cases"
	pair_for_cases
	between_ends fabric_faults '@(revocation|unplugged)'
}

test_traffic() {
	pair_for_cases
	between_ends fabric_traffic
}

test_lossy() {
	pair_for_cases
	on_one_device fabric_traffic
	use_ipv6
	netem loss 2% delay 1ms reorder 25% duplicate 2%
	between_ends fabric_traffic
}

test_faults() {
	pair_for_cases
	between_ends fabric_faults
}

as_rank() {
	"$1" keelctl job run --id 7 --peers /tmp/peers --user nobody -- "${@:2}"
}

test_info() {
	use_provider
	topo_single
	echo 192.0.2.1 >/tmp/peers
	expect_match "$(as_rank a fi_info -p keel)" '^provider: keel
 +fabric: job-7
 +domain: r0
.* type: FI_EP_RDM'
	FI_LOG_LEVEL=warn FI_LOG_PROV=keel not fi_info -p keel 2>/tmp/err
	file_has /tmp/err 'not in a job: KEEL_JOB_FD is not set; use "keelctl job run"'
}

test_pingpong() {
	local mode server options

	use_provider
	topo_pair
	printf '%s\n' "$ADDR_A" "$ADDR_B" >/tmp/peers
	for mode in msg tagged; do
		options=(-p keel -e rdm -m "$mode" -c -I 3 -S all)
		spawn b keelctl job run --id 7 --peers /tmp/peers --user nobody -- \
			fi_pingpong "${options[@]}"
		server=$!
		wait_listening $server 47592
		as_rank a fi_pingpong "${options[@]}" "$ADDR_B" | tee /tmp/out
		reap $server
		file_has /tmp/out $'\n4m +3 +=3 '
	done
}

# mpirun closes the job's descriptor in its ranks. With the pml of TCP they would run as well.
test_one_host() {
	use_provider
	topo_single
	echo 'localhost slots=2' >/tmp/peers
	OMPI_MCA_pml=ob1 as_rank a true 2>/tmp/err
	file_has /tmp/err 'Open MPI may not use the job'
	as_rank a mpirun --hostfile /tmp/peers mpi_check sizes 65536 | tee /tmp/out
	file_has /tmp/out '2 ranks are right with 65536 bytes'
	expect_gt 'the packets of the job' "$(counter r0 rcvd_pkts)" 100
	expect_eq 'the jobs that are left' "$(keelctl job)" ''
}

four_hosts() {
	topo_four
	mpi_hosts 4
	[[ $1 == clean ]] ||
		printf 'qdisc add dev p%d root netem loss 2%% delay 1ms reorder 25%%\n' 0 1 2 3 |
		tc -batch -
}

# carried_by_job clean|lossy PACKETS
carried_by_job() {
	local i

	for i in 0 1 2 3; do
		expect_gt "sent_pkts of r$i" "$(counter r$i sent_pkts)" "$2"
		[[ $1 == clean ]] ||
			expect_gt "retransmitted_pkts of r$i" "$(counter r$i retransmitted_pkts)" 10
	done
}

check_exchanges() {
	four_hosts "$1"
	run_mpi 7 mpi_check sizes $((4 << 20))
	file_has /tmp/mpi.7 '4 ranks are right with 4194304 bytes'

	# Each rank sends 4 MiB at least eight times, in packets of 1 KiB.
	carried_by_job "$1" $((8 * 4096))
}

# hpcc reads its input by position. This is a 2 x 2 grid with matrices of order 200.
check_hpcc() {
	four_hosts "$1"
	rm -rf /tmp/hpcc
	mkdir -m 777 /tmp/hpcc
	printf '%s\n' '' '' HPL.out 8 1 200 1 40 0 1 2 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 '' \
		0 200 0 40 >/tmp/hpcc/hpccinf.txt
	PATIENCE=$((4 * PATIENCE)) run_mpi 7 --wdir /tmp/hpcc hpcc
	sed -n '/^Begin of Summary/,$p' /tmp/hpcc/hpccoutf.txt >/tmp/out
	grep -E 'Success|Errors|Residual|maxErr' /tmp/out
	file_has /tmp/out $'Success=1\n.*CommWorldProcs=4\n.*HPL_N=200\n'
	expect_eq 'the errors of RandomAccess' "$(grep -c 'RandomAccess.*_Errors=0$' /tmp/out)" 2
	not grep FAILED /tmp/hpcc/hpccoutf.txt
	carried_by_job "$1" 1000
}

add_test four_hosts check_exchanges clean
add_test four_hosts_lossy check_exchanges lossy
add_test hpcc check_hpcc clean
add_test hpcc_lossy check_hpcc lossy

no_jobs() {
	[[ -z $(keelctl job) ]]
}

test_two_jobs() {
	local first second round i

	four_hosts clean
	rm -f /tmp/enough
	start_mpi 1 mpi_check until /tmp/never
	first=$!
	start_mpi 2 mpi_check until /tmp/enough
	second=$!
	wait_for mpi_says 1 $first 'round 2'
	wait_for mpi_says 2 $second 'round 2'
	for i in 0 1 2 3; do
		expect_eq "the QPs of node$i" \
			"$(ip netns exec n$i rdma-new -dd resource show qp link r$i/1 | grep -o 'job [12]' | sort | xargs)" \
			'job 1 job 2'
	done

	# On one host only: the others must learn of it.
	run keelctl job revoke 1 device r2
	not finish_mpi 1 $first

	# The rank on that host may be the first to fail, or one that has lost it.
	file_has /tmp/mpi.1 'revoked|MPI_ERR_INTERN'
	round=$(grep -c round /tmp/mpi.2)
	wait_for mpi_says 2 $second "round $((round + 3))"
	: >/tmp/enough
	finish_mpi 2 $second
	wait_for no_jobs
}

test_dead_rank() {
	local pid status=0

	four_hosts clean
	start_mpi 1 mpi_check until /tmp/never
	pid=$!
	wait_for mpi_says 1 $pid 'round 2'
	kill -KILL "$(pgrep -n -x mpi_check)"
	finish_mpi 1 $pid || status=$?

	# mpirun passes on the signal, unless another rank has failed first with MPI_ERR_INTERN.
	expect_match $status '^(137|17)$'
	wait_for no_jobs
}
