# SPDX-License-Identifier: GPL-2.0
#
# For tests/lib/compare.awk: what mlx5_ib and keel_connectx told port 0.
#
# The card scatters its numbers, so objects get names first. Those of the program are counted
# in the order that they were made. Of the kernel's, QP 1 and what it names are compared, and
# the QP for UMR. A key is compared as it is when it becomes valid, whichever way it got there.

BEGIN {
	split("pd=PD cqn_snd=CQ cqn_rcv=CQ srqn_rmpn_xrqn=RMP rmpn=RMP qpn=QP remote_qpn=QP " \
		"uar_page=UAR xrcd=XRCD counter_set_id=COUNTER", pairs)
	for (i in pairs) {
		split(pairs[i], pair, "=")
		refers_to[pair[1]] = pair[2]
	}
}

function learn(driver) {
	if (port)
		return
	if (in_program && $1 == "VALID_MKEY")
		label[driver, count[driver]] = "mkey" (++made[driver, kind])
	else if (in_program && $1 == "UMR" && field["pairs"] == "0x12c")
		label[driver, count[driver]] = "large_key"
	else if (in_program && $1 ~ /^(CREATE|ALLOC)_/ && kind != "MKEY")
		name[driver, kind, field["object"]] = kind == "UAR" ? "user_uar" : \
			tolower(kind) (++made[driver, kind])
	if ($1 == "CREATE_QP" && field["st"] == "0x8") {
		name[driver, "QP", field["object"]] = "gsi"
		name[driver, "CQ", field["cqn_rcv"]] = "gsi_cq"
		name[driver, "PD", field["pd"]] = "gsi_pd"
		name[driver, "RMP", field["srqn_rmpn_xrqn"]] = "placeholder"
	}
	if ($1 == "CREATE_QP" && field["st"] == "0xc")
		name[driver, "QP", field["object"]] = "umr"
	if ($1 == "SET_ROCE_ADDRESS")
		gid[driver, field["roce_address_index"]] = gid_in_command()
}

function gid_in_command() {
	return field["source_l3_address"] ("roce_version" in field ? "_v2" : "_v1")
}

function kind_of(command) {
	sub(/.*_/, "", command)
	return command
}

function subject(driver) {
	if (command == "SET_ROCE_ADDRESS")
		return "source_l3_address" in field ? "gid_" gid_in_command() : "kernel_"
	if ((driver, n) in label)
		return label[driver, n]
	if (command == "VALID_MKEY" && name_of(driver, "PD", field["pd"]) == "gsi_pd")
		return "length64" in field ? "dma_key" : "gsi_key"
	return name_of(driver, kind, field["object"])
}

# Addresses differ from run to run, except within a page.
function value_of(driver, key,    value) {
	value = field[key]
	if (key in refers_to && value != "0xffffff")
		return name_of(driver, refers_to[key], value)
	if (key == "dbr_addr")
		return "set"
	if (key == "start_addr")
		return "..." substr(value, length(value) - 2)
	if (key == "src_addr_index")
		return gid[driver, value]
	return value
}

function record(driver,    object, key) {
	object = port ? "kernel_" : subject(driver)
	if (object ~ /^kernel_/ ||
	    command !~ /^(CREATE_(QP|CQ|RMP)|.*2(INIT|RTR|RTS)_QP|MOD|SET|VALID|UMR)/)
		return
	delete field["object"]
	if ("rgid_rip" in field)
		field["src_addr_index"] = field["src_addr_index"]
	field["command"] = "sent"
	for (key in field)
		set(driver, object " " command " " key, value_of(driver, key))
}
