// SPDX-License-Identifier: GPL-2.0
/* The firmware's objects, their numbers, and which holds which. */
#include "connectx.h"

/* Odd, so that its multiples run through every number, in no order that a driver may rely on. */
#define SCATTER	0x9e3779

const char *const kind_names[KINDS] = {
	[QP] = "qp", [SQ] = "sq", [RQ] = "rq", [RMP] = "rmp", [XRC_SRQ] = "xrc_srq",
	[MKEY] = "mkey", [CQ] = "cq", [EQ] = "eq", [UAR] = "uar", [PD] = "pd", [XRCD] = "xrcd",
	[COUNTER_SET] = "counter_set", [TIR] = "tir", [TIS] = "tis", [RQT] = "rqt",
	[TRANSPORT_DOMAIN] = "transport_domain", [FLOW_GROUP] = "flow_group",
	[FLOW_TABLE] = "flow_table",
};

/* Numbers have 24 bits unless a kind says otherwise. */
static const struct {
	size_t size, area;
	void (*release)(struct object *object);
	unsigned int bits;
} kinds[KINDS] = {
	[QP] = { sizeof(struct qp), offsetof(struct qp, area), release_qp },
	[SQ] = { sizeof(struct eth_queue), offsetof(struct eth_queue, area) },
	[RQ] = { sizeof(struct eth_queue), offsetof(struct eth_queue, area), release_rq },
	[RMP] = { sizeof(struct rmp), offsetof(struct rmp, area) },
	[MKEY] = { sizeof(struct mkey), offsetof(struct mkey, area), release_mkey },
	[CQ] = { sizeof(struct cq), offsetof(struct cq, area) },
	[EQ] = { sizeof(struct eq), offsetof(struct eq, area), release_eq, 8 },
	[UAR] = { .bits = LOG_UARS },
	[PD] = { sizeof(struct pd) },
	[COUNTER_SET] = { sizeof(struct counter_set), .bits = 8 },
	[FLOW_TABLE] = { .release = release_flow_table },
};

void *object_find(struct function *fn, enum object_kind kind, u32 number)
{
	struct object *object = LIST_FIRST(&fn->objects[kind][number % BUCKETS]);

	while (object && object->number != number)
		object = LIST_NEXT(object, link);
	return object;
}

/* A doorbell does not say whether it is for a QP or an SQ, so those share their numbers. */
static bool is_taken(struct function *fn, enum object_kind kind, u32 number)
{
	if (kind == QP || kind == SQ)
		return object_find(fn, QP, number) || object_find(fn, SQ, number);
	return object_find(fn, kind, number);
}

void *object_new(struct function *fn, enum object_kind kind)
{
	bool small_bar = kind == UAR && fn->type == TYPE_VIRTUAL;
	u32 mask = BIT(small_bar ? LOG_VF_UARS : kinds[kind].bits ?: 24) - 1, number;
	struct object *object;

	/* The lowest numbers and the highest have meanings of their own. */
	if (fn->count[kind] == mask - FIRST_UAR)
		return NULL;
	do {
		number = (++fn->issued[kind] + 1000 * kind + 77 * fn->index) * SCATTER & mask;
	} while (number < FIRST_UAR || number == mask || is_taken(fn, kind, number));

	object = zalloc(kinds[kind].size ?: sizeof(*object));
	*object = (struct object){ fn, kind, number };
	LIST_INSERT_HEAD(&fn->objects[kind][number % BUCKETS], object, link);
	fn->count[kind]++;
	return object;
}

void object_free(struct object *object)
{
	enum object_kind kind = object->kind;

	if (kinds[kind].release)
		kinds[kind].release(object);
	if (kinds[kind].area)
		free(((struct area *)((u8 *)object + kinds[kind].area))->pages);
	for (struct object **held = object->held; *held; held++)
		(*held)->users--;
	LIST_REMOVE(object, link);
	object->fn->count[kind]--;
	free(object);
}

/* Keep an object from being destroyed before the command's own is. */
void *object_hold(struct command *cmd, enum object_kind kind, u32 number)
{
	struct object *object = object_find(cmd->fn, kind, number), *holder = cmd->object;
	struct object **slot = holder->held;

	if (!require(cmd, object, STATUS_BAD_RESOURCE, "there is no %s %#x", kind_names[kind],
		     number))
		return NULL;
	while (*slot)
		slot++;
	*slot = object;
	object->users++;
	return object;
}

bool object_held_by_abandoned(struct object *object)
{
	for (enum object_kind kind = 0; kind < object->kind; kind++) {
		for (int i = 0; i < BUCKETS; i++) {
			struct object *user = LIST_FIRST(&object->fn->objects[kind][i]);

			for (; user; user = LIST_NEXT(user, link))
				for (struct object **held = user->held; *held; held++)
					if (*held == object && user->abandoned)
						return true;
		}
	}
	return false;
}

/* Free all objects, or else the abandoned ones. */
void objects_free(struct function *fn, bool all)
{
	for (enum object_kind kind = 0; kind < KINDS; kind++) {
		for (int i = 0; i < BUCKETS; i++) {
			struct object *object = LIST_FIRST(&fn->objects[kind][i]), *next;

			for (; object; object = next) {
				next = LIST_NEXT(object, link);
				if (all || (object->abandoned && !object->users))
					object_free(object);
			}
		}
	}
}
