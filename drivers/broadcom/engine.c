// SPDX-License-Identifier: GPL-2.0
/* Starting and stopping RoCE on a function. bnxt_en has given the card its context memory. */

#include "engine.h"
#include "message.h"

#define DEFAULT_PATIENCE	40	/* seconds */
#define PF_DOORBELLS		0x10000
#define VF_DOORBELLS		0x4000
#define STATISTICS_PERIOD_MS	1000

/* The interface that we speak, and the first in which the limits count doorbell pages. */
#define INTERFACE		.major = 1, .minor = 10, .update = 3
#define COUNTS_PAGES_FROM	0x0001000a0000000dULL

/* The function keeps half of what there is, and the rest is divided among so many. */
#define PLANNED_VFS		64
#define VF_GIDS			128

struct survey {
	struct bc_version version;
	struct bc_abilities abilities;
	struct bc_settings settings;
};

static int take_survey(struct bc_engine *engine, struct survey *survey)
{
	struct bc_get_function self = { .function = cpu_to_le16(BC_SELF) };
	struct bc_function *function = engine->function;
	struct bc_get_version ours = { INTERFACE };
	int err = bc_ask(function, BC_GET_VERSION, ours, survey->version) ?:
		  bc_ask(function, BC_GET_ABILITIES, self, survey->abilities) ?:
		  bc_ask(function, BC_GET_SETTINGS, self, survey->settings);

	if (err)
		return err;
	if (!(le32_to_cpu(survey->abilities.flags) & BC_ABLE_ROCE_V2))
		return keel_refuse(-ENODEV, "the firmware of %s has no RoCEv2", bc_name(function));
	if (function->vector_count < 2)
		return keel_refuse(-ENOSPC, "bnxt_en spares %u interrupts of %s, and RDMA needs 2",
				   function->vector_count, bc_name(function));
	engine->channel.patience =
		(le16_to_cpu(survey->version.longest_command) ?: DEFAULT_PATIENCE) * HZ;
	return 0;
}

static int read_limits(struct bc_engine *engine)
{
	struct bc_header command = {};

	return bc_query(&engine->channel, BC_QUERY_LIMITS, command, engine->limits);
}

static int read_version(struct bc_engine *engine)
{
	struct bc_header command = {};
	struct bc_call *call = BC_CALL(BC_QUERY_VERSION, command);
	int err = bc_call(&engine->channel, call);

	memcpy(engine->version, call->reply.version, sizeof(engine->version));
	return err;
}

static int start_statistics(struct bc_engine *engine)
{
	struct bc_function *function = engine->function;
	struct bc_alloc_statistics request = {
		.period_ms	= cpu_to_le32(STATISTICS_PERIOD_MS),
		.flags		= BC_STATISTICS_OF_ROCE,
		.size		= cpu_to_le16(function->statistics_size),
	};
	struct bc_new_statistics answer;
	int err = bc_memory_alloc(function, PAGE_ALIGN(function->statistics_size + 1),
				  &engine->statistics);

	if (err)
		return err;
	request.address = cpu_to_le64(engine->statistics->root);
	err = bc_ask(function, BC_ALLOC_STATISTICS, request, answer);
	if (err == -ETIMEDOUT)
		bc_memory_release_shared(xchg(&engine->statistics, NULL), true);
	engine->statistics_number = le32_to_cpu(answer.number);
	engine->has_statistics = !err;
	return err;
}

static void stop_statistics(struct bc_engine *engine)
{
	struct bc_free_statistics request = { .number = cpu_to_le32(engine->statistics_number) };
	bool in_use = engine->has_statistics && bc_insist(engine->function, BC_FREE_STATISTICS,
							  &request.message, sizeof(request));

	bc_memory_release_shared(engine->statistics, in_use);
}

static __le32 vf_share(u32 count)
{
	return cpu_to_le32(min(count, BC_MAX_QUEUES) / 2 / PLANNED_VFS);
}

/* The figures that bnxt_re gives, so that a guest finds the same under either driver. */
static void share_with_vfs(const struct bc_limits *limits, struct bc_start *command)
{
	u32 keys = min(le32_to_cpu(limits->keys), SZ_256K);

	command->vf_qps = vf_share(le32_to_cpu(limits->qps) + 1);
	command->vf_cqs = vf_share(le32_to_cpu(limits->cqs));
	command->vf_srqs = vf_share(le16_to_cpu(limits->srqs));
	command->vf_keys = cpu_to_le32((keys - min(keys / 2, SZ_32K)) / PLANNED_VFS);
	command->vf_gids = cpu_to_le32(VF_GIDS);
}

static int start_roce(struct bc_engine *engine)
{
	struct bc_start command = {
		.doorbell_page_order	= cpu_to_le16(PAGE_SHIFT - BC_PAGE_SHIFT),
		.statistics		= cpu_to_le32(engine->statistics_number),
	};
	int err;

	if (bc_engine_has(engine, BC_HAS_CARD_RESENDS))
		command.header.flags = cpu_to_le16(BC_START_CARD_RESENDS);
	if (!engine->function->is_virtual)
		share_with_vfs(&engine->limits, &command);
	err = bc_call(&engine->channel, BC_CALL(BC_START, command));
	engine->started = !err || bc_leaves_doubt(err);
	return err;
}

static bool counts_pages(const struct bc_version *version)
{
	return ((u64)le16_to_cpu(version->major) << 48 | (u64)le16_to_cpu(version->minor) << 32 |
		(u32)le16_to_cpu(version->build) << 16 | le16_to_cpu(version->patch)) >=
	       COUNTS_PAGES_FROM;
}

static int map_doorbells(struct bc_engine *engine, const struct survey *survey)
{
	struct bc_function *function = engine->function;
	u32 start = function->is_virtual ? VF_DOORBELLS : PF_DOORBELLS, shared = start;
	u64 end = pci_resource_len(function->pdev, BC_DOORBELL_BAR), count;

	/* On a card that can push requests, the part that bnxt_en has mapped is all its own. */
	if ((le32_to_cpu(survey->abilities.flags) & BC_ABLE_PUSH) &&
	    survey->settings.ethernet_doorbell_kib && function->ethernet_doorbell_size != end)
		shared = max(start, function->ethernet_doorbell_size);
	count = end > shared ? PFN_DOWN(end - shared) : 0;
	if (counts_pages(&survey->version))
		count = min_not_zero(count, (u64)le32_to_cpu(engine->limits.doorbell_pages));
	if (!PAGE_ALIGNED(start) || !PAGE_ALIGNED(shared) || count < 2 || shared >= end)
		return keel_refuse(-ENODEV, "%s has no doorbell pages of %lu KiB for processes",
				   bc_name(function), PAGE_SIZE / SZ_1K);

	engine->first_page = PFN_DOWN(shared - start) + 1;
	engine->last_page = engine->first_page + count - 2;
	engine->doorbell_base = pci_resource_start(function->pdev, BC_DOORBELL_BAR) + start;
	engine->doorbell = pci_iomap_range(function->pdev, BC_DOORBELL_BAR, start, sizeof(u64));
	if (!engine->doorbell)
		return keel_refuse(-ENOMEM, "a doorbell of %s cannot be mapped", bc_name(function));
	return 0;
}

static int open_notifiers(struct bc_engine *engine)
{
	unsigned int count = engine->function->vector_count - 1;
	int err = 0;

	engine->notifiers = kcalloc(count, sizeof(*engine->notifiers), GFP_KERNEL);
	if (!engine->notifiers)
		return keel_refuse(-ENOMEM, "no memory for %u completion vectors", count);
	while (engine->notifier_count < count && !err) {
		struct bc_notifier *notifier = &engine->notifiers[engine->notifier_count++];

		notifier->function = engine->function;
		notifier->vector = engine->notifier_count;
		notifier->size = 2 * BC_MAX_QUEUES;
		notifier->deliver = engine->notice;
		notifier->data = engine;
		err = bc_notifier_open(notifier);
	}
	return err;
}

static int set_congestion_control(struct bc_engine *engine, bool enable)
{
	struct bc_set_congestion parts = {
		.first = {
			.magic		= cpu_to_le16(BC_PART_MAGIC),
			.flags		= BC_PART_REQUIRED | BC_PART_MORE,
			.type		= cpu_to_le16(BC_PART_COMMAND),
			.length		= cpu_to_le16(sizeof(parts.command)),
			.total_slots	= sizeof(parts) / BC_SLOT_SIZE,
		},
		.command = {
			.header.slots	= sizeof(parts.command),	/* in a part, bytes */
			.mask		= cpu_to_le32(BC_CONGESTION_SWITCH),
			.enable		= enable,
			.probabilistic	= enable,
		},
		.second = {
			.magic		= cpu_to_le16(BC_PART_MAGIC),
			.flags		= BC_PART_REQUIRED,
			.type		= cpu_to_le16(BC_PART_TUNING),
			.length		= cpu_to_le16(sizeof(parts.unused2)),
		},
	};
	struct bc_call *call = BC_CALL(BC_SET_CONGESTION, parts);

	call->header = &parts.command.header;
	return bc_call_insisting(&engine->channel, call);
}

int bc_engine_start(struct bc_engine *engine)
{
	struct bc_function *function = engine->function;
	struct survey survey;
	int err;

	engine->channel.function = function;
	bc_resources_init(&engine->resources, &engine->channel);

	/* Starting changes the limits. */
	err = take_survey(engine, &survey) ?: bc_channel_open(&engine->channel) ?:
	      read_limits(engine) ?: start_statistics(engine) ?: start_roce(engine) ?:
	      read_limits(engine) ?: read_version(engine) ?: map_doorbells(engine, &survey) ?:
	      open_notifiers(engine);
	if (err || function->is_virtual)
		return err;

	engine->controls_congestion = !set_congestion_control(engine, true);
	if (!engine->controls_congestion)
		dev_warn(&function->pdev->dev, "RoCE has no congestion control\n");
	return 0;
}

void bc_engine_stop(struct bc_engine *engine)
{
	struct bc_function *function = engine->function;
	struct bc_header stop = {};

	bc_resources_exit(&engine->resources);
	if (engine->controls_congestion && !bc_is_dead(function))
		set_congestion_control(engine, false);
	while (engine->notifier_count)
		bc_notifier_close(&engine->notifiers[--engine->notifier_count]);
	kfree(engine->notifiers);
	if (engine->started && !bc_is_dead(function))
		engine->started = bc_call_insisting(&engine->channel, BC_CALL(BC_STOP, stop));
	stop_statistics(engine);
	bc_channel_close(&engine->channel, engine->started);
	if (engine->doorbell)
		pci_iounmap(function->pdev, engine->doorbell);
}
