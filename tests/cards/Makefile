# SPDX-License-Identifier: GPL-2.0
#
# The emulated cards, which run on the host as one program. tests/vm/build passes O,
# and KERNEL, the directory of Debian's kernel, which has the layouts of the firmware's commands.

CARDS	:= connectx broadcom
HEADERS	:= $(wildcard $(KERNEL)/usr/src/*-common/include)
CFLAGS	:= -O2 -g -Wall -Wextra -Wno-unused-parameter -Wno-sign-compare \
	   -Wno-missing-field-initializers -Werror -D_GNU_SOURCE -MMD -MP \
	   -iquote . -iquote $(O) -iquote $(HEADERS)

objects	 = $(patsubst %.c,$(O)/%.o,$(wildcard $(1)/*.c))

$(O)/cards: $(CARDS:%=$(O)/%-card.o) $(call objects,board) $(call objects,roce)
	$(CC) $(CFLAGS) -o $@ $^

# A card shows only NAME_card, so that the cards need not prefix their other names.
$(O)/%-card.o:
	$(LD) -r -o $@ $^
	objcopy --keep-global-symbol=$*_card $@

$(foreach card,$(CARDS),$(eval $(O)/$(card)-card.o: $(call objects,$(card))))

$(O)/connectx/trace.o: $(O)/connectx-fields.h

$(O)/connectx-fields.h: connectx/fields.awk $(HEADERS)/linux/mlx5/mlx5_ifc.h
	mkdir -p $(@D)
	awk -f $^ >$@

$(call objects,broadcom): $(O)/broadcom-structs.h $(O)/broadcom-fields.h

$(O)/broadcom-structs.h: broadcom/layouts
	mkdir -p $(@D)
	$< $(KERNEL) >$@

$(O)/broadcom-fields.h: broadcom/fields.awk $(O)/broadcom-structs.h
	awk -f $^ >$@

$(O)/%.o: %.c Makefile
	mkdir -p $(@D)
	$(CC) $(CFLAGS) -c -o $@ $<

-include $(wildcard $(O)/*/*.d)

.DELETE_ON_ERROR:
