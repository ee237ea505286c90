# SPDX-License-Identifier: GPL-2.0
#
# The programs that run in the guest, built against its root file system.
# tests/vm/build passes SYSROOT and O, and finds their names in $(O)/list.

CC	:= gcc --sysroot=$(SYSROOT)
CFLAGS	:= -O2 -g -Wall -Wextra -Wno-unused-parameter -Wno-sign-compare \
	   -Wno-missing-field-initializers -Werror \
	   -D_GNU_SOURCE -pthread -MMD -MP -Itests/programs -Iuapi -Itools/libkeel
LDLIBS	:= -Wl,--as-needed -libverbs -lrdmacm -libumad -lmlx5 -lmnl -pthread

shared	 := $(patsubst %.c,$(O)/%.o,$(wildcard tests/programs/lib/*.c))
programs := $(patsubst %.c,$(O)/%,$(wildcard tests/programs/*.c))
tools	 := $(patsubst %.c,$(O)/%,$(wildcard tests/tools/*.c tools/bench/*.c examples/*.c))
preloads := $(patsubst %.c,$(O)/%.so,$(wildcard tests/preload/*.c))
libkeel	 := $(patsubst %.c,$(O)/%.o,$(wildcard tools/libkeel/*.c))

fabric_programs := $(addprefix $(O)/tests/fabric/,fabric_traffic fabric_faults fabric_memory mpi_check)

all: $(programs) $(tools) $(preloads) $(fabric_programs) $(O)/keelctl $(O)/libkeel-fi.so $(O)/fuzz
	echo $^ >$(O)/list

$(programs): $(shared)

$(programs) $(tools): %: %.o $(O)/libkeel.a
	$(CC) -o $@ $(filter %.o,$^) $(O)/libkeel.a $(LDLIBS)

$(O)/%.so: %.c tests/vm/programs.mk
	mkdir -p $(@D)
	$(CC) $(CFLAGS) -shared -fPIC -o $@ $< $(LDLIBS)

$(O)/libkeel.a: $(libkeel)
	rm -f $@
	$(AR) rc $@ $^

keelctl	 := $(patsubst %.c,$(O)/%.o,$(wildcard tools/keelctl/*.c))

$(keelctl): CFLAGS += -isystem $(SYSROOT)/usr/include/libnl3

include packaging/version.mk
$(O)/tools/keelctl/version.o: CFLAGS += -DKEEL_VERSION='"$(keel_version)"'
$(O)/tools/keelctl/version.o: $(keel_changelog)

$(O)/keelctl: $(keelctl) $(O)/libkeel.a
	$(CC) -o $@ $^ -lnl-genl-3 -lnl-3 -ljson-c -libverbs

fabric	 := $(patsubst %.c,$(O)/%.o,$(wildcard tools/fabric/*.c))

# One of its libraries is behind an absolute link, which leads out of the root.
libfabric := -lfabric -Wl,--allow-shlib-undefined

$(libkeel): CFLAGS += -fPIC
$(fabric): CFLAGS += -fPIC -fvisibility=hidden

$(O)/libkeel-fi.so: $(fabric) $(O)/libkeel.a
	$(CC) -shared -Wl,-z,defs -o $@ $^ $(libfabric) $(LDLIBS)

$(filter-out %/mpi_check,$(fabric_programs)): %: %.o $(O)/tests/fabric/node.o $(shared) $(O)/libkeel.a
	$(CC) -o $@ $^ $(libfabric) $(LDLIBS)

# The guests have Open MPI's headers and its library, but not its compiler wrapper.
$(O)/tests/fabric/mpi_check.o: CFLAGS += -isystem $(SYSROOT)/usr/include/openmpi
$(O)/tests/fabric/mpi_check: %: %.o
	$(CC) -o $@ $^ -l:libmpi.so.40

fuzz	 := $(patsubst %.c,$(O)/%.o,$(wildcard tests/fuzz/*.c))

$(O)/fuzz: $(fuzz) $(shared) $(O)/libkeel.a
	$(CC) -o $@ $^ $(LDLIBS)

$(O)/%.o: %.c tests/vm/programs.mk
	mkdir -p $(@D)
	$(CC) $(CFLAGS) -c -o $@ $<

-include $(shared:.o=.d) $(programs:=.d) $(tools:=.d) $(keelctl:.o=.d) $(libkeel:.o=.d)
-include $(fabric:.o=.d) $(fabric_programs:=.d) $(O)/tests/fabric/node.d $(fuzz:.o=.d)

.PHONY: all
