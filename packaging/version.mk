# SPDX-License-Identifier: GPL-2.0
#
# The version of the modules, the tools and the packages is that of the changelog's top entry.

keel_changelog	:= $(dir $(lastword $(MAKEFILE_LIST)))../debian/changelog
keel_version	:= $(shell sed -n '1s/.*(\(.*\)).*/\1/p' $(keel_changelog))
