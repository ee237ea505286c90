# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Where all DMA bounces, a card would work on stale copies of its regions. It must get no device.

needs_card connectx,broadcom
needs_boot swiotlb=force

# refuses PROVIDER PORT
refuses() {
	keel_only "Linux 6.12 does not refuse"
	load_module "$1"
	not card_device "$2"
	expect_match "$(keelctl why)" "the DMA of ${CARD_FUNCTIONS[$2]} goes through bounce buffers"
}

test_connectx() {
	refuses keel_connectx 0
}

test_broadcom() {
	modprobe bnxt_en
	name_card_links
	refuses keel_broadcom 2
}
