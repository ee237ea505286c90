# SPDX-License-Identifier: GPL-2.0
#
# Turn each request in the output of "layouts" into a table of its fields, for the log.

/^struct (cmdq_.*|hwrm_.*_input) / {
	print "static const struct layout __attribute((unused)) " $2 " = { sizeof(struct " $2 "), {"
	inside = 1
}

# A member is "TYPE NAME; /* OFFSET SIZE */". The first 16 bytes are the channel's, but for flags.
inside && $NF == "*/" && $2 ~ /;$/ && ($(NF - 2) >= 16 || $2 == "flags;") {
	sub(/[[;].*/, "", $2)
	print "\t{ \"" $2 "\", " $(NF - 2) ", " $(NF - 1) " },"
}

inside && /^}/ {
	print "\t{}\n} };"
	inside = 0
}
