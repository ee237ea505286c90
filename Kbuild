# SPDX-License-Identifier: GPL-2.0

ccflags-y := -I$(src)/include -I$(src)/uapi -I$(src)/core -I$(src)/drivers
ccflags-y += -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

include $(src)/packaging/version.mk
$(foreach dir,core $(addprefix drivers/,soft roce iwarp connectx broadcom) facade tests/kunit, \
	$(eval CFLAGS_$(dir)/main.o += -DKEEL_VERSION='"$(keel_version)"'))

objects = $(patsubst %,$(1)/%.o,$(2))

# Kbuild links an object into one module only. So each card has its own build of what it shares
# with the other: drivers/card/deferred.c becomes drivers/connectx/card-deferred.o, for example.
card := $(addprefix card-,deferred)

define share
$$(obj)/drivers/$(1)/card-%.o: $$(src)/drivers/card/%.c FORCE
	$$(call if_changed_rule,cc_o_c)
endef
$(foreach provider,connectx broadcom,$(eval $(call share,$(provider))))

obj-m += keel_core.o
keel_core-y := core/main.o
keel_core-$(CONFIG_MMU_NOTIFIER) += $(call objects,core/odp,fault mirror pager region space)
keel_core-y += $(call objects,core/base,announce card client counter device dma event gid \
					gid_sync guid ifaddr interface link lookup mac_filter netdev \
					netns object port protocol quota refusal shared stacking \
					subsystem udata umem vlan)
keel_core-$(CONFIG_DMA_SHARED_BUFFER) += core/base/dmabuf.o
keel_core-$(CONFIG_CGROUP_RDMA) += core/base/cgroup.o core/base/cgroup_pool.o
keel_core-y += $(call objects,core/addr,fib group next_hop path resolution route source)
keel_core-y += $(call objects,core/verbs,advice ah context counter_set cq dma fast_mr jkey job \
					 job_table mcast mr pd poll qp qp_attr ru srq wr)
keel_core-y += $(call objects,core/cm,address connection device event group id listener next_hop \
				      port qp query state)
keel_core-y += $(call objects,core/cm/iwarp,connection listener mapping remote_info)
keel_core-y += $(call objects,core/cm/roce,ah_cache gsi mad mad_queue message receive send)
keel_core-y += $(call objects,core/nl,cm_id counter device genl iwpm job monitor nldev object \
				      portmap refusal reply resolve resource socket statistic)
keel_core-y += $(call objects,core/sysfs,counter device port)
keel_core-$(if $(CONFIG_CONFIGFS_FS),y) += core/configfs/rdma_cm.o
keel_core-y += $(call objects,core/ucm,abi address connection event file group id)
keel_core-y += $(call objects,core/umad,agent device file packet)
keel_core-y += $(call objects,core/uverbs,context cq create device dispatch doorbell event export \
					  fd file gate handle import ioctl job lacking method mr \
					  mr_method qp registers request ru srq table write)

obj-m += keel_soft.o
keel_soft-y := $(call objects,drivers/soft,access counter_set cq crc cursor device fast key main mr mw \
					   queue wqe)

obj-m += keel_roce.o
keel_roce-y := $(call objects,drivers/roce,ah completer cork deliver device doorbell ecn execute held \
					   hook icrc main mcast presence qp qp_ops reads receive \
					   request requester responder response retry rq sq srq \
					   throttle transmit wire)
keel_roce-y += $(call objects,drivers/ru,completer flow frame held job qp qp_ops receive recovery \
					 requester rq scoreboard sq target wire)
keel_roce-y += $(call objects,drivers/roce/base,address batch congestion cq frame hold lane ring segment \
						sender share window work)

obj-m += keel_iwarp.o
keel_iwarp-y := $(call objects,drivers/iwarp,cq device fault handshake linger listener main qp \
					     receive ring rq segment socket sq stream transmit watchdog \
					     wire)

ifdef CONFIG_MLX5_CORE
obj-m += keel_connectx.o
keel_connectx-y := $(call objects,drivers/connectx,ah bond context counter counter_set cq device \
						   doorbell event flush gid key main mcast mr pd \
						   poll qp receive resource send srq transition umr \
						   wq $(card))
endif

# The flags that describe this kernel's bnxt_en, or a sentence that says why there are none.
bnxt_en := $(shell bash $(src)/drivers/broadcom/bnxt_en.sh $(srctree) $(objtree) $(KERNELRELEASE) \
		   $(BNXT_EN))
ifeq ($(.SHELLSTATUS),0)
obj-m += keel_broadcom.o
keel_broadcom-y := $(call objects,drivers/broadcom,ah channel context counter cq device dscp \
						   engine event function gid main memory message \
						   mr nq poll post qp resource srq transition ulp \
						   wq wqe $(card))
CFLAGS_drivers/broadcom/ulp.o := $(bnxt_en)
CFLAGS_drivers/broadcom/message.o := $(bnxt_en)
else ifdef need-modorder	# only one of kbuild's passes
$(info keel_broadcom is not built: $(bnxt_en))
endif

include $(src)/facade/Kbuild

ifeq ($(KEEL_KUNIT),y)
obj-m += keel_kunit.o
keel_kunit-y := $(call objects,tests/kunit,cm_message cm_state cork gid iwarp_wire main qp_attr \
					   reads remote_info scoreboard segment window wire)
endif

# Kernel clients. Each has its own Kbuild, and so sees only include/ and uapi/.
ifeq ($(KEEL_CLIENTS),y)
obj-m += examples/kernel_client/ tests/cm_client/ tests/verbs_client/
endif

include $(src)/core/probes/Kbuild
