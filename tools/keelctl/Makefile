# SPDX-License-Identifier: GPL-2.0
#
# keelctl needs libnl-genl-3, json-c and libibverbs, and has libkeel built in.
# O is the directory to build in.

O	?= ../../build
PREFIX	?= /usr/local
CFLAGS	?= -O2 -g

include ../../packaging/version.mk

libraries := libnl-genl-3.0 json-c libibverbs

$(O)/keelctl: $(wildcard *.[ch] ../libkeel/*.[ch] ../../uapi/keel/*.h) Makefile $(keel_changelog)
	@pkg-config --exists $(libraries) || { echo 'keelctl needs these Debian packages:' \
		'pkg-config libnl-genl-3-dev libjson-c-dev libibverbs-dev' >&2; exit 1; }
	mkdir -p $(@D)
	$(CC) -Wall -Wextra -Wno-unused-parameter -D_GNU_SOURCE -I../../uapi -I../libkeel -pthread \
		-DKEEL_VERSION='"$(keel_version)"' $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) \
		-o $@ $(filter %.c,$^) $$(pkg-config --cflags --libs $(libraries))

install: $(O)/keelctl
	install -D $< $(DESTDIR)$(PREFIX)/bin/keelctl
	install -D -m 644 keelctl.8 $(DESTDIR)$(PREFIX)/share/man/man8/keelctl.8
	install -D -m 644 completion.sh $(DESTDIR)$(PREFIX)/share/bash-completion/completions/keelctl

.PHONY: install
