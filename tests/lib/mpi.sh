# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Open MPI in a job, started as Documentation/jobs.md says.

# shellcheck source=tests/lib/jobs.sh
. /keel/tests/lib/jobs.sh

use_provider() {
	keel_only "the in-tree stack has no jobs"
	export FI_PROVIDER_PATH=/run/keel/bin

	# The ranks are more than the guest's CPUs.
	export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_hwloc_base_binding_policy=none
}

# mpi_hosts COUNT: make the namespaces n0, n1 ... the hosts node0, node1 ..., with a hostfile in
# /tmp/hostfile. As on Debian, a host knows its own name as 127.0.1.1.
mpi_hosts() {
	local i j

	use_provider
	: >/tmp/hostfile
	for ((i = 0; i < $1; i++)); do
		echo "node$i slots=1" >>/tmp/hostfile
		printf '127.0.0.1 localhost\n127.0.1.1 node%d\n' $i >/tmp/hosts.$i
		for ((j = 0; j < $1; j++)); do
			((j == i)) || echo "192.0.2.$((j + 1)) node$j" >>/tmp/hosts.$i
		done
	done
	for ((i = 1; i < $1; i++)); do
		rm -f /tmp/login.node$i
		/keel/tests/lib/mpi-host on $i socat -t 3600 UNIX-LISTEN:/tmp/login.node$i,fork,mode=666 \
			EXEC:sh,stderr &
		undo kill $!
		wait_for test -S /tmp/login.node$i
	done
}

# start_mpi JOB ARGUMENT...: mpirun on node0 as nobody, with its output in /tmp/mpi.JOB.
start_mpi() {
	local job=(keelctl job run --id "$1" --peers /tmp/hostfile --user nobody --)
	local login='/keel/tests/lib/mpi-host login'
	local launch=(--mca plm_rsh_agent "$login" --launch-agent "${job[*]} orted")

	# Debian 13 has Open MPI 5.
	[[ $KERNEL != newest ]] ||
		launch=(--prtemca plm_ssh_agent "$login" --prtemca prte_launch_agent "${job[*]} prted")

	# The caller may look at the output before the background has opened it.
	: >"/tmp/mpi.$1"
	echo "node0\$ ${job[*]} mpirun ${*:2} &" >&2
	/keel/tests/lib/mpi-host on 0 "${job[@]}" mpirun --hostfile /tmp/hostfile \
		"${launch[@]}" "${@:2}" &>"/tmp/mpi.$1" </dev/null &
}

# mpi_says JOB PID REGEX: like file_has, but it does not wait for an mpirun that has ended.
mpi_says() {
	file_has "/tmp/mpi.$1" "$3" && return
	! exited "$2" || file_has "/tmp/mpi.$1" "$3" || { cat "/tmp/mpi.$1" && exit 1; }
	file_has "/tmp/mpi.$1" "$3"
}

# finish_mpi JOB PID: show its output, and return its status.
finish_mpi() {
	local status=0

	reap "$2" || status=$?
	cat "/tmp/mpi.$1"
	return $status
}

# run_mpi JOB ARGUMENT...
run_mpi() {
	start_mpi "$@"
	finish_mpi "$1" $!
}
