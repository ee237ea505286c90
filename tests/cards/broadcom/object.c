// SPDX-License-Identifier: GPL-2.0
/* The firmware's objects, their ids, which holds which, and the work that they put off. */
#include "broadcom.h"

/* Odd, so that its multiples run through every id, in no order that a driver may rely on. */
#define SCATTER	0x9e3779
#define LATENCY	300	/* microseconds */

const char *const kind_names[KINDS] = {
	[QP] = "qp", [AH] = "ah", [MR] = "mr", [SRQ] = "srq", [CQ] = "cq", [GID] = "gid",
	[TX_RING] = "tx_ring", [RX_RING] = "rx_ring", [L2_CQ] = "l2_cq", [NQ] = "nq",
	[STATS] = "stats",
};

static const struct {
	size_t size;
	unsigned int bits;
	void (*release)(struct object *object);
} kinds[KINDS] = {
	[QP] = { sizeof(struct qp), ID_BITS, release_qp },
	[AH] = { sizeof(struct ah), ID_BITS },
	[MR] = { sizeof(struct mr), ID_BITS },
	[SRQ] = { sizeof(struct srq), ID_BITS },
	[CQ] = { sizeof(struct cq), ID_BITS },
	[GID] = { sizeof(struct object), GID_BITS, release_gid },
	[TX_RING] = { sizeof(struct l2_ring), 8 },
	[RX_RING] = { sizeof(struct l2_ring), 8 },
	[L2_CQ] = { sizeof(struct cq), 8 },
	[NQ] = { sizeof(struct nq), 12, release_nq },
	[STATS] = { sizeof(struct stats), 8 },
};

void *object_find(struct function *fn, enum object_kind kind, u32 id)
{
	return id < BIT(ID_BITS) ? fn->objects[kind][id] : NULL;
}

/* Ids 0 and 1 and the highest are not given out. The command fails if no other is left. */
void *object_make(struct command *cmd, enum object_kind kind)
{
	struct function *fn = cmd->fn;
	u32 mask = BIT(kinds[kind].bits) - 1, id;

	if (fn->count[kind] >= mask - 2) {
		cmd->failed = true;
		return NULL;
	}
	do {
		id = (++fn->issued[kind] + 1000 * kind + 77 * fn->index) * SCATTER & mask;
	} while (id < 2 || id == mask || fn->objects[kind][id]);

	cmd->made = zalloc(kinds[kind].size);
	*cmd->made = (struct object){ fn, kind };
	fn->count[kind]++;
	object_renumber(cmd, id);
	return cmd->made;
}

void object_renumber(struct command *cmd, u32 id)
{
	struct object **table = cmd->fn->objects[cmd->made->kind];

	table[cmd->made->id] = NULL;
	table[id] = cmd->made;
	cmd->made->id = id;
	cmd->id = id;
	cmd->has_id = true;
}

static struct object *must_find(struct command *cmd, enum object_kind kind, u32 id)
{
	struct object *object = object_find(cmd->fn, kind, id);

	cmd->failed |= !object && cmd->fn->reset_unseen;
	require(cmd, object, "there is no %s %#x", kind_names[kind], id);
	return object;
}

/* The object that the command is about. */
void *object_named(struct command *cmd, enum object_kind kind, u32 id)
{
	cmd->id = id;
	cmd->has_id = true;
	return must_find(cmd, kind, id);
}

/* Keep an object from being destroyed before the one that the command makes. */
void *object_hold(struct command *cmd, enum object_kind kind, u32 id)
{
	struct object *object = must_find(cmd, kind, id), **slot = cmd->made->held;

	if (!object)
		return NULL;
	while (*slot)
		slot++;
	*slot = object;
	object->users++;
	return object;
}

void object_free(struct object *object)
{
	struct function *fn = object->fn;

	if (kinds[object->kind].release)
		kinds[object->kind].release(object);
	if (object->late)
		TAILQ_REMOVE(&fn->backlog, object, link);
	for (struct object **held = object->held; *held; held++)
		(*held)->users--;
	fn->objects[object->kind][object->id] = NULL;
	fn->count[object->kind]--;
	free(object);
}

/* Once the card has refused to destroy an object, a driver cannot destroy what that holds. */
void object_destroy(struct command *cmd, enum object_kind kind, u32 id)
{
	struct object *object = object_named(cmd, kind, id);
	bool *excused = &cmd->fn->fw.roce.excused;

	if (!object)
		return;
	cmd->failed |= object->users && *excused;
	if (require(cmd, !object->users, "%s %#x is in use", kind_names[kind], id))
		return object_free(object);
	object->abandoned = true;
	*excused |= kind <= GID;
}

void objects_free(struct function *fn, enum object_kind last, bool only_abandoned)
{
	for (enum object_kind kind = 0; kind <= last; kind++) {
		for (u32 id = 0; fn->count[kind] && id < BIT(ID_BITS); id++) {
			struct object *object = fn->objects[kind][id];

			if (object && (!only_abandoned || (object->abandoned && !object->users)))
				object_free(object);
		}
	}
}

/* Nothing that a driver asks for is done by the time that its store returns. */
void function_wake(struct function *fn)
{
	fn->due = MIN(fn->due, microseconds() + LATENCY);
}

void object_defer(struct object *object, void (*late)(struct object *object))
{
	if (!object->late)
		TAILQ_INSERT_TAIL(&object->fn->backlog, object, link);
	object->late = late;
	function_wake(object->fn);
}

void objects_catch_up(struct function *fn)
{
	while (!TAILQ_EMPTY(&fn->backlog)) {
		struct object *object = TAILQ_FIRST(&fn->backlog);
		void (*late)(struct object *object) = object->late;

		TAILQ_REMOVE(&fn->backlog, object, link);
		object->late = NULL;
		late(object);
	}
}
