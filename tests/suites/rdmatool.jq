# SPDX-License-Identifier: GPL-2.0
#
# Make the "rdma -j" snapshots of two stacks comparable.

# The accepted differences between Keel and the in-tree stack. There are no others.
def accepted_differences:
	# The in-tree core keeps a QP 1, with a PD and a CQ, on every port.
	(.qp, .cq, .pd, .mr) |= map(select(has("pid")))
	| .idle[0] as $idle
	| .resource[0] |= with_entries(if .value | type == "number" then .value -= $idle[.key] else . end)
	| del(.idle)

	# The in-tree stack has no jobs, and Keel no completion counters.
	| del(.resource[0] | .job, .jkey, .comp_cntr)

	# The capabilities are the provider's own.
	| .dev[0].caps |= map(select(IN("RC_RNR_NAK_GEN", "MEM_WINDOW", "MEM_WINDOW_TYPE_2B")))

	# So are the counters, but for these.
	| .statistic[0] |= {ifname, port, sent_pkts, rcvd_pkts, duplicate_request, out_of_seq_request}

	# Provider-specific attributes.
	| walk(if type == "object" then with_entries(select(.key | startswith("drv_") | not)) else . end);

# Replace the values of the given keys by their types.
def blur(names):
	with_entries(if .key | IN(names) then .value |= type else . end);

# What differs from run to run: ids, pids, keys, PSNs and counts of packets. A reference
# to a PD or a context is kept, as whether its target belongs to the same process.
def normalised:
	. as $all
	| (.qp, .cq, .mr, .pd, .srq, .ctx) |= (map(
		. as $object
		| if has("pdn") then .pdn = any($all.pd[]; .pdn == $object.pdn and .pid == $object.pid) else . end
		| if has("ctxn") then .ctxn = any($all.ctx[]; .ctxn == $object.ctxn and .pid == $object.pid) else . end
		| if has("rqpn") then .rqpn = any($all.qp[]; .rqpn == $object.lqpn and .lqpn == $object.rqpn) else . end
		| blur("ifindex", "pid", "lqpn", "cqn", "mrn", "srqn", "lkey", "rkey", "local_dma_lkey",
			"rq-psn", "sq-psn")
	) | sort)
	| (.dev, .link, .resource, .statistic)[] |= blur("ifindex", "netdev_index", "sent_pkts",
		"rcvd_pkts", "duplicate_request", "out_of_seq_request");

def comparable:
	accepted_differences | normalised;
