# SPDX-License-Identifier: GPL-2.0

ccflags-y := -I$(src)/include -I$(src)/uapi -I$(src)/core -I$(src)/drivers
ccflags-y += -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

objects = $(patsubst %,$(1)/%.o,$(2))

# Kbuild links an object into one module only. So a provider has its own build of what
# it shares with others: drivers/soft/key.c becomes drivers/roce/soft-key.o, for example.
soft := $(addprefix soft-,crc cursor device key)
card := $(addprefix card-,keeper)

define share
$$(obj)/drivers/$(2)/$(1)-%.o: $$(src)/drivers/$(1)/%.c FORCE
	$$(call if_changed_rule,cc_o_c)
endef
$(foreach provider,roce iwarp,$(eval $(call share,soft,$(provider))))
$(foreach provider,connectx broadcom,$(eval $(call share,card,$(provider))))

obj-m += keel_core.o
keel_core-y := core/main.o
keel_core-y += $(call objects,core/base,announce card client counter device dma event gid guid link \
					netdev netns object port protocol quota refusal shared \
					udata umem vlan)
keel_core-$(CONFIG_CGROUP_RDMA) += core/base/cgroup.o
keel_core-y += $(call objects,core/addr,fib group next_hop path resolution route source)
keel_core-y += $(call objects,core/verbs,ah context cq jkey job job_table mcast mr pd qp qp_attr \
					 ru srq)
keel_core-y += $(call objects,core/cm,address connection device id next_hop port state)
keel_core-y += $(call objects,core/cm/iwarp,connection listener mapping remote_info)
keel_core-y += $(call objects,core/cm/roce,gsi message receive send)
keel_core-y += $(call objects,core/nl,cm_id counter device genl iwpm job monitor nldev object \
				      portmap refusal resolve resource socket)
keel_core-y += $(call objects,core/sysfs,device port)
keel_core-y += $(call objects,core/ucm,address connection event file group id)
keel_core-y += $(call objects,core/uverbs,context cq device dispatch event export fd file handle \
					  ioctl job method mr qp registers request ru srq table write)

obj-m += keel_roce.o
keel_roce-y := $(call objects,drivers/roce,ah answer completer congestion cq device ecn execute \
					   frame icrc main mcast qp reads receive requester \
					   responder retry ring rq share sq srq throttle transmit \
					   window wire $(soft))
keel_roce-y += $(call objects,drivers/roce/ru,completer flow job link qp recovery requester rq \
					      scoreboard sq target wire)

obj-m += keel_iwarp.o
keel_iwarp-y := $(call objects,drivers/iwarp,cq device fault handshake linger listener main qp \
					     receive ring rq segment socket sq stream transmit watchdog \
					     wire $(soft))

ifdef CONFIG_MLX5_CORE
obj-m += keel_connectx.o
keel_connectx-y := $(call objects,drivers/connectx,context counter cq datagram device event gid \
						   ledger main mr qp resource srq transition $(card))
endif

# The flags that describe this kernel's bnxt_en, or a sentence that says why there are none.
bnxt_en := $(shell bash $(src)/drivers/broadcom/bnxt_en.sh $(srctree) $(objtree) $(KERNELRELEASE) \
		   $(BNXT_EN))
ifeq ($(.SHELLSTATUS),0)
obj-m += keel_broadcom.o
keel_broadcom-y := $(call objects,drivers/broadcom,ah channel context counter cq device engine \
						   event gid ledger lender main memory message mr \
						   notifier qp resource srq transition $(card))
CFLAGS_drivers/broadcom/lender.o := $(bnxt_en)
CFLAGS_drivers/broadcom/message.o := $(bnxt_en)
else ifdef need-modorder	# only one of kbuild's passes
$(info keel_broadcom is not built: $(bnxt_en))
endif

ifeq ($(KEEL_KUNIT),y)
obj-m += keel_kunit.o
keel_kunit-y := $(call objects,tests/kunit,cm_message cm_state gid iwarp_wire main qp_attr \
					   reads remote_info scoreboard window wire)
endif

include $(src)/core/probes/Kbuild
