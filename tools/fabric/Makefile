# SPDX-License-Identifier: MIT
#
# The libfabric provider needs libfabric and libibverbs. O is the directory to build in.
# libfabric looks for providers in its own LIBDIR/libfabric, or else in FI_PROVIDER_PATH.

O	?= ../../build
PREFIX	?= /usr/local
LIBDIR	?= $(PREFIX)/lib
CFLAGS	?= -O2 -g

libraries := libfabric libibverbs

# libkeel is beside the provider in a checkout, and one level up when both are installed.
$(O)/libkeel-fi.so: $(wildcard *.[ch]) ../libkeel/libkeel.h Makefile | libkeel
	@pkg-config --exists $(libraries) || { echo 'the provider needs these Debian packages:' \
		'pkg-config libfabric-dev libibverbs-dev' >&2; exit 1; }
	$(CC) -Wall -Wextra -Wno-unused-parameter -D_GNU_SOURCE -I../libkeel $(CPPFLAGS) $(CFLAGS) \
		$(LDFLAGS) -shared -fPIC -fvisibility=hidden -pthread \
		-Wl,-z,defs,-rpath,'$$ORIGIN:$$ORIGIN/..' -o $@ $(filter %.c,$^) -L$(O) -lkeel \
		$$(pkg-config --cflags --libs $(libraries))

libkeel:
	$(MAKE) -C ../libkeel O=$(abspath $(O))

install: $(O)/libkeel-fi.so
	install -D -m 644 $< $(DESTDIR)$(LIBDIR)/libfabric/libkeel-fi.so
	install -D -m 644 fi_keel.7 $(DESTDIR)$(PREFIX)/share/man/man7/fi_keel.7

.PHONY: libkeel install
