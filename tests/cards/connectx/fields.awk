# SPDX-License-Identifier: GPL-2.0
#
# From mlx5_ifc.h, make a table of every field of the layouts that trace.c prints.

BEGIN {
	split("ads qpc cqc mkc wq rmpc rmp_bitmask roce_addr_layout create_qp_in rst2init_qp_in " \
		"create_cq_in create_mkey_in create_rmp_in modify_rmp_in set_roce_address_in", names)
	for (i in names)
		wanted["mlx5_ifc_" names[i] "_bits"] = names[i]
}

$1 == "struct" && $3 == "{" && $2 in wanted {
	layout = wanted[$2]
	print "static const struct named_field " layout "_fields[] = {"
	next
}

layout && /^};/ {
	print "\t{}\n};"
	layout = ""
}

# Lists of pages have no size, and are left out.
layout && NF && !/\[\]/ {
	name = $1 == "struct" ? $3 : $2
	sub(/[[;].*/, "", name)
	printf "\t{ \"%s\", FIELD(%s, %s), %s },\n", name, layout, name,
		$1 == "struct" ? wanted[$2] "_fields" : "NULL"
}
