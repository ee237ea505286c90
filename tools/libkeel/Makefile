# SPDX-License-Identifier: MIT
#
# libkeel needs libibverbs. O is the directory to build in.

O	?= ../../build
PREFIX	?= /usr/local
LIBDIR	?= $(PREFIX)/lib
CFLAGS	?= -O2 -g

version	:= 1.1.0
soname	:= libkeel.so.1
file	:= libkeel.so.$(version)
mandir	:= $(DESTDIR)$(PREFIX)/share/man

$(O)/$(file): $(wildcard *.[ch]) ../../uapi/keel/job.h libkeel.map Makefile
	@pkg-config --exists libibverbs || { echo 'libkeel needs these Debian packages:' \
		'pkg-config libibverbs-dev' >&2; exit 1; }
	mkdir -p $(@D)
	$(CC) -Wall -Wextra -Wno-unused-parameter -I../../uapi $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) \
		-shared -fPIC -pthread -Wl,-z,defs,-soname,$(soname),--version-script=libkeel.map \
		-o $@ $(filter %.c,$^) $$(pkg-config --cflags libibverbs)
	ln -sf $(file) $(O)/$(soname)
	ln -sf $(soname) $(O)/libkeel.so

# A page is also installed under the other names in its NAME section.
install: $(O)/$(file)
	install -d $(DESTDIR)$(LIBDIR)/pkgconfig $(mandir)/man3
	install -m 644 $< $(DESTDIR)$(LIBDIR)
	cp -d $(O)/$(soname) $(O)/libkeel.so $(DESTDIR)$(LIBDIR)
	install -D -m 644 libkeel.h $(DESTDIR)$(PREFIX)/include/libkeel.h
	sed 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@VERSION@|$(version)|' libkeel.pc.in \
		>$(DESTDIR)$(LIBDIR)/pkgconfig/libkeel.pc
	install -D -m 644 man/libkeel.7 $(mandir)/man7/libkeel.7
	install -m 644 man/*.3 $(mandir)/man3
	cd man && for page in *.3; do \
		for name in $$(sed -n '/^.SH NAME/,/^.SH/p' $$page | grep -oE 'keel_[a-z_]+'); do \
			[ $$name.3 = $$page ] || ln -sf $$page $(abspath $(mandir))/man3/$$name.3; \
		done; \
	done

.PHONY: install
