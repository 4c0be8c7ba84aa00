# SPDX-License-Identifier: GPL-2.0
#
# From the compiler's list of prototypes, and then wrappers.h: which argument of each function is
# its gfp_t, counted from 1, or 0. That differs between kernels and configurations.

FNR == NR && match($0, /[A-Za-z0-9_]+ \([^;]*gfp_t/) {
	prototype = substr($0, RSTART, RLENGTH)
	split(prototype, words, " ")
	position[words[1]] = split(prototype, arguments, ",")
}

FNR != NR {
	sub(/\);/, "", $3)
	print "#define GFP_OF_" $3, position[$3] + 0
}
