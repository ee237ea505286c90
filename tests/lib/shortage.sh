# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Making the test kernel's allocations fail.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh
# shellcheck source=tests/lib/workloads.sh
. /keel/tests/lib/workloads.sh

# set_faults DIRECTORY/FILE=VALUE...: in debugfs, until the end of the test.
# They are restored in the same order, so name a probability first.
set_faults() {
	local setting file

	[[ $KERNEL == debug ]] || skip "only the test kernel has fault injection"
	for setting; do
		file=/sys/kernel/debug/${setting%=*}
		[[ -s /run/keel/deferred && $(</run/keel/deferred) == *"$file"* ]] ||
			defer eval "echo $(<"$file") >$file"
		echo "${setting#*=}" >"$file"
	done
}

# vmalloc() reports a failure with a stack trace. The tracing core warns if it has no memory for a
# module's tracepoint, and IPv4 undoes a new namespace's routing rules without the lock that lockdep
# expects, both before any of Keel has run. Judge all else that the kernel says.
check_log_of_shortage() {
	local log

	log=$(dmesg --read-clear |
		sed -E -e '/vmalloc error|allocation failure/,/<\/TASK>/ { /Call Trace:/d }' \
			-e '/WARNING: .* at kernel\/trace\/trace_events\.c/,/end trace/d' \
			-e '/suspicious RCU usage/ { :more; /<\/TASK>/! { N; b more; }' \
			-e '/\[keel_|BUG:|Oops/! { /\] +fib4_rules_init\+/d } }')
	check_crashes "$log" || return
	[[ $log =~ $KERNEL_COMPLAINT ]] || return 0
	grep -E "$KERNEL_COMPLAINT" <<<"$log"
	grep -E -m1 -B10 -A150 "$KERNEL_COMPLAINT" <<<"$log"
	fail "the kernel complained"
}

# expecting_reports COMMAND...: the host must not see those either.
expecting_reports() {
	local status=0

	defer dmesg --console-level 5
	dmesg --console-level 1
	"$@" || status=$?
	check_log_of_shortage
	return $status
}

# sweep COMMAND...: it runs a program of tests/programs/lib/sweep.h. By default nothing that may
# sleep or is a single page is failed. The probability is for a task that asks for a shortage.
sweep() {
	set_faults failslab/probability=0 fail{slab,_page_alloc,_usercopy}/verbose=0 \
		fail{slab,_page_alloc}/ignore-gfp-wait=N fail_page_alloc/ignore-gfp-highmem=N \
		fail_page_alloc/min-order="${MIN_ORDER-0}" \
		failslab/{task-filter=Y,times=-1,probability=100}
	expecting_reports "$@"
}

# sweep_on roce|iwarp PROGRAM [CASE-GLOB]: the cases that are not for the other one alone.
sweep_on() {
	local other=iwarp

	[[ $1 == roce ]] || { use_iwarp; other=roce; }
	if [[ $2 == short_host ]]; then
		topo_single
		ip link add d1 up type dummy
	else
		topo_pair
	fi
	sweep between_ends "$2" "!(${other}_*|!(${3-*}))"
}

# The loader takes a page for each page of the file, which would drown what the module does.
sweep_module() {
	set_faults
	defer load_stack
	rmmod keel_iwarp keel_roce
	[[ $1 != keel_core ]] || rmmod keel_soft keel_core
	MIN_ORDER=1 sweep short_module "$1"
}

# mark_caches 0|1 GLOB: whether these slab caches fail while failslab filters by cache.
mark_caches() {
	local file

	for file in /sys/kernel/slab/*/failslab; do
		# shellcheck disable=SC2053
		[[ $file != /sys/kernel/slab/$2/failslab ]] || echo "$1" >"$file"
	done
}

# sweep_part files|pages|objects roce|iwarp CASE: one kind of what a case of short_host allocates.
# The number of pages and tree nodes can differ by hundreds between passes, which would carry later
# objects past their turn. Areas go with pages, so that a shortage also defeats kvmalloc()'s second
# try. What the kernel's checkers allocate for themselves is left out.
sweep_part() {
	local files='kernfs_node_cache|kmalloc-8' pages='radix_tree_node|vmap_area'
	local others="$files|$pages|kmemleak_*|debug_objects_cache"
	local -A caches=([files]="@($files)" [pages]="@($pages)" [objects]="!($others)")

	set_faults failslab/cache-filter=Y
	defer mark_caches 0 "${caches[$1]}"
	mark_caches 1 "${caches[$1]}"
	[[ $1 == pages ]] || local MIN_ORDER=99
	[[ $1 != files ]] || local -x ALONE=yes
	sweep_on "$2" short_host "$3"
}

# fail_by_cache NAME TIMES: this slab cache fails while its file "failslab" says 1, and no other.
fail_by_cache() {
	set_faults failslab/{probability=0,verbose=0,times="$2",ignore-gfp-wait=N,cache-filter=Y}
	defer eval "echo 0 >/sys/kernel/slab/$1/failslab"
	set_faults failslab/probability=100
}

# mark_workers 0|1: whether the kernel's workers, also those yet to be made, meet failures.
mark_workers() {
	local pid

	for pid in 2 $(pgrep kworker); do
		{ echo "$1" >"/proc/$pid/make-it-fail"; } 2>/dev/null || [[ ! -e /proc/$pid ]]
	done
}

has_failed() {
	tell await
	(($(</sys/kernel/debug/failslab/times) <= 1000000000 - $1))
}

# traffic_in_shortage atomic|workers COUNT: a sweep reaches neither softirqs nor work items. So
# fail one in 20 of the allocations that cannot sleep, or of the workers', COUNT times.
traffic_in_shortage() {
	set_faults failslab/{probability=0,verbose=0,times=1000000000}
	start_workloads
	tell disturb
	if [[ $1 == workers ]]; then
		defer mark_workers 0
		mark_workers 1
		set_faults failslab/{task-filter=Y,ignore-gfp-wait=N}
	fi
	set_faults failslab/probability=5
	PATIENCE=$TEST_TIMEOUT wait_for has_failed "$2"
	set_faults failslab/probability=0
	tell calm
	stop_workloads 0 0
}
