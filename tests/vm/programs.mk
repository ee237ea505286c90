# SPDX-License-Identifier: GPL-2.0
#
# The programs that run in the guest, built against its root file system.
# tests/vm/build passes SYSROOT, O and DEST.

CC	:= gcc --sysroot=$(SYSROOT)
CFLAGS	:= -O2 -g -Wall -Wextra -Wno-unused-parameter -Wno-sign-compare \
	   -Wno-missing-field-initializers -Werror \
	   -D_GNU_SOURCE -pthread -MMD -MP -Itests/programs -Iuapi
LDLIBS	:= -Wl,--as-needed -libverbs -lrdmacm -lmnl -pthread

shared	 := $(patsubst %.c,$(O)/%.o,$(wildcard tests/programs/lib/*.c))
programs := $(patsubst %.c,$(O)/%,$(wildcard tests/programs/*.c))
tools	 := $(patsubst %.c,$(O)/%,$(wildcard tests/tools/*.c))

all: $(programs) $(tools) $(O)/keelctl
	$(if $(and $(DEST),$^),cp $^ $(DEST))

$(programs): $(shared)

$(programs) $(tools): %: %.o
	$(CC) -o $@ $^ $(LDLIBS)

keelctl	 := $(patsubst %.c,$(O)/%.o,$(wildcard tools/keelctl/*.c))

$(keelctl): CFLAGS += -isystem $(SYSROOT)/usr/include/libnl3

$(O)/keelctl: $(keelctl)
	$(CC) -o $@ $^ -lnl-genl-3 -lnl-3 -ljson-c

$(O)/%.o: %.c tests/vm/programs.mk
	mkdir -p $(@D)
	$(CC) $(CFLAGS) -c -o $@ $<

-include $(shared:.o=.d) $(programs:=.d) $(tools:=.d) $(keelctl:.o=.d)

.PHONY: all
