# SPDX-License-Identifier: GPL-2.0
#
# For tests/lib/compare.awk: the commands and doorbells of bnxt_re and keel_broadcom.
#
# The card scatters its ids, so objects get names first, such as p0.qp2. Those of the program are
# counted in the order that they were made. Of the rest, rings, GIDs and QP 1's are compared.

BEGIN {
	split("pd_id=PD scq_cid=CQ rcq_cid=CQ cq_cid=CQ srq_cid=SRQ qp_cid=QP ah_cid=AH key=MR " \
		"sgid_index=GID gid_index=GID stat_ctx_id=STATS ring_id=NQ dest_qp_id=QP", pairs)
	for (i in pairs) {
		split(pairs[i], pair, "=")
		refers_to[pair[1]] = pair[2]
	}
	commands_of["QP"] = "_QP$|^DOORBELL_[SR]Q$"
	commands_of["CQ"] = "_CQ(_|$)"
	commands_of["SRQ"] = "_SRQ(_|$)"
	commands_of["MR"] = "_(MRW?|KEY)$"
	commands_of["AH"] = "_AH$"
	commands_of["GID"] = "_GID$"
	commands_of["NQ"] = "^RING_|_NQ(_|$)"
	commands_of["STATS"] = "^STAT_CTX_"
	split("RESET INIT RTR RTS SQD SQE ERROR", states)
}

# A command to the function as a whole has no kind.
function kind_of(command,    candidate) {
	for (candidate in commands_of)
		if (command ~ commands_of[candidate])
			return candidate
	return ""
}

function call(driver, kind, number, role) {
	if (!((driver, kind, port number) in name))
		name[driver, kind, port number] = "p" port "." role
}

function count_off(driver, kind, number) {
	if (!((driver, kind, port number) in name))
		call(driver, kind, number, tolower(kind) (++made[driver, port, kind]))
}

function learn(driver) {
	if (command ~ /^(RING|STAT_CTX)_ALLOC$/ ||
	    (in_program && command ~ /^(CREATE_|ALLOCATE_|REGISTER_)/))
		count_off(driver, kind, field["object"])
	if (command == "ADD_GID")
		call(driver, "GID", field["object"], "gid_" field["gid"] field["vlan"])
	if (command == "CREATE_QP" && field["type"] == "0x7") {
		call(driver, "QP", field["object"], "gsi")
		call(driver, "CQ", field["rcq_cid"], "gsi_cq")
		gsi_pd[driver, port] = field["pd_id"]
	}
}

function pd_of(driver, number) {
	return number == gsi_pd[driver, port] ? "gsi_pd" : "user_pd"
}

# Of QP 1's keys and address handles, the first stands for all.
function subject(driver,    object, pd) {
	if (!kind)
		return "p" port
	pd = command == "REGISTER_MR" && "flags" in field ? field["key"] : field["pd_id"]
	if (command ~ /^(CREATE_AH|ALLOCATE_MRW)$/ || (command == "REGISTER_MR" && "flags" in field))
		if (pd_of(driver, pd) == "gsi_pd" && !has_gsi[driver, port, kind]++)
			call(driver, kind, field["object"], "gsi_" tolower(kind))
	return name_of(driver, kind, port field["object"])
}

# Addresses and handles differ from run to run, except within a page.
function value_of(driver, key,    value) {
	value = field[key]
	if (key == "pd_id" || (key == "key" && command == "REGISTER_MR" && "flags" in field))
		return pd_of(driver, value)
	if (key == "dest_qp_id" && !((driver, "QP", port value) in name))
		return name_of(driver, "QP", (1 - port) value)
	if (key in refers_to)
		return name_of(driver, refers_to[key], port value)
	if (key ~ /^(cq_fco_cnq_id|eventq_id)$/)
		return name_of(driver, "NQ", port value)
	if (key == "dpi")
		return value == "0" ? "kernel" : "user"
	if (key == "va")
		return "..." substr(value, length(value) - 2)
	return key ~ /(pbl|_addr|_handle)$/ ? "set" : value
}

# Each time is a command of its own, such as MODIFY_QP/INIT2 for a QP's second step to INIT.
function occasion(driver, object,    state) {
	if (command == "MODIFY_QP") {
		state = field["network_type_en_sqd_async_notify_new_state"]
		state = states[substr(state, length(state)) + 1]
	}
	return command "/" state (++times[driver, object, command, state])
}

# How often the kernel's own queues are rung, and a CQ is polled, is a matter of timing.
function record_doorbell(driver, object,    place) {
	place = object " " command
	set(driver, place " " value_of(driver, "dpi") "_page,bits=" field["bits"], "rung")
	if (object ~ /\.(nq|gsi)/)
		return
	if (command != "DOORBELL_CQ")
		field["index"] = indexes[driver, place] = indexes[driver, place] field["index"] ","
	set(driver, place " index", field["index"])
}

function record(driver,    object, place, key) {
	object = subject(driver)
	if (object ~ /^kernel_/)
		return
	if (command ~ /^DOORBELL_/)
		return record_doorbell(driver, object)
	place = object " " occasion(driver, object)
	delete field["object"]
	field["command"] = "sent"
	for (key in field)
		if (field[key] != "")
			set(driver, place " " key, value_of(driver, key))
}
