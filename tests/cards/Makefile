# SPDX-License-Identifier: GPL-2.0
#
# The emulated cards, which run on the host. tests/vm/build passes O, and HEADERS, the
# include directory of Debian's kernel, which has the layouts of the firmware's commands.

CFLAGS	:= -O2 -g -Wall -Wextra -Wno-unused-parameter -Wno-sign-compare \
	   -Wno-missing-field-initializers -Werror -D_GNU_SOURCE -MMD -MP \
	   -iquote . -iquote $(O) -iquote $(HEADERS)

objects	 = $(patsubst %.c,$(O)/%.o,$(wildcard $(1)/*.c))
shared	:= $(call objects,board) $(call objects,roce)

$(O)/connectx-card: $(call objects,connectx) $(shared)
	$(CC) $(CFLAGS) -o $@ $^

$(O)/connectx/trace.o: $(O)/connectx-fields.h

$(O)/connectx-fields.h: connectx/fields.awk $(HEADERS)/linux/mlx5/mlx5_ifc.h
	mkdir -p $(@D)
	awk -f $^ >$@

$(O)/%.o: %.c Makefile
	mkdir -p $(@D)
	$(CC) $(CFLAGS) -c -o $@ $<

-include $(wildcard $(O)/*/*.d)

.DELETE_ON_ERROR:
