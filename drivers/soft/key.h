/* SPDX-License-Identifier: GPL-2.0 */
/* The keys of a software device, and the rules by which one opens a range of memory. */
#ifndef _KEEL_SOFT_KEY_H
#define _KEEL_SOFT_KEY_H

#include <keel/odp.h>

#include "device.h"

#define SOFT_TAG_BITS		8
#define SOFT_TAG_MASK		GENMASK(SOFT_TAG_BITS - 1, 0)

#define SOFT_REMOTE_CHANGE	(IB_UVERBS_ACCESS_REMOTE_WRITE | IB_UVERBS_ACCESS_REMOTE_ATOMIC)
#define SOFT_REMOTE_ACCESS	(SOFT_REMOTE_CHANGE | IB_UVERBS_ACCESS_REMOTE_READ)
#define SOFT_WRITING		(SOFT_REMOTE_CHANGE | IB_UVERBS_ACCESS_LOCAL_WRITE)

/* Why a key cannot be used. soft_problem_text() has a sentence for each. */
enum soft_problem {
	SOFT_OK,
	SOFT_NO_SUCH_KEY,
	SOFT_OTHER_DOMAIN,
	SOFT_OTHER_JOB,
	SOFT_OTHER_QP,
	SOFT_NO_ACCESS,
	SOFT_OUT_OF_RANGE,
	SOFT_INVALIDATED,
	SOFT_NOT_LOCAL,
	SOFT_NOT_REMOTE,
	SOFT_NOT_INVALIDATABLE,
	SOFT_STILL_VALID,
	SOFT_NOT_MAPPED,
	SOFT_NO_SUCH_WINDOW,
	SOFT_NOT_BOUND,
	SOFT_STILL_BOUND,
	SOFT_ZERO_BASED_REGION,
	SOFT_ZERO_BASED_WINDOW,
	/* The key is good, but a page of its on-demand region is not there. */
	SOFT_ABSENT,			/* yet: the cursor's waiter will be woken */
	SOFT_UNMAPPED,
	SOFT_PROTECTED,
	SOFT_UNOBTAINABLE,
	SOFT_ORPHANED,
};

enum soft_key_kind {
	SOFT_KEY_REGION,		/* of pinned or on-demand pages */
	SOFT_KEY_FAST,
	SOFT_KEY_WINDOW,
};

/* What a key opens. */
struct soft_key {
	u32 value;
	u32 access;
	const struct keel_pd *pd;
	const struct keel_job *job;	/* if set, the only one whose QPs it is for */
	u64 iova;
	u64 length;
	enum soft_key_kind kind;
};

/* Who asks for memory, and for what. */
struct soft_asker {
	struct soft_keys *keys;
	const struct keel_pd *pd;
	u32 qpn;
	u32 access;			/* IB_UVERBS_ACCESS_*; 0 to read locally */
	const struct keel_job *job;	/* of an RU QP */
};

enum soft_span_kind {
	SOFT_SPAN_PAGES,		/* a list of struct page */
	SOFT_SPAN_ON_DEMAND,		/* a mirror, in which a page may be absent */
	SOFT_SPAN_ADDRESSES,		/* a list of the kernel addresses of pages */
	SOFT_SPAN_FLAT,			/* no list: the offset is a kernel address */
};

/* A range that has been checked. While it is open, its memory cannot be taken away. */
struct soft_span {
	struct soft_key *key;		/* NULL if there is nothing to close */
	union {
		struct page *const *pages;
		struct keel_odp_copy copy;
		const u64 *addresses;
	};
	u64 offset;			/* from the start of the list's first page */
	u8 kind;			/* enum soft_span_kind */
	u8 page_shift;			/* of the addresses */
	bool persistent;		/* what is written must leave the CPU's caches */
};

static inline struct soft_asker soft_qp_asker(const struct keel_qp *qp, u32 access)
{
	const struct keel_jkey *jkey = qp->config.ru.jkey;

	return (struct soft_asker){
		.keys	= soft_keys_of(&qp->obj),
		.pd	= qp->obj.pd,
		.qpn	= qp->obj.id,
		.access	= access,
		.job	= jkey ? jkey->job : NULL,
	};
}

/* Under RCU, which also frees the objects that keys are part of. The tag is not compared. */
static inline struct soft_key *soft_key_find(struct soft_keys *keys, u32 value)
{
	return xa_load(&keys->by_index, value >> SOFT_TAG_BITS);
}

static inline enum soft_problem soft_key_check_owner(const struct soft_key *key,
						     const struct soft_asker *asker, u32 value)
{
	if (key->value != value)
		return SOFT_NO_SUCH_KEY;
	if (key->pd != asker->pd)
		return SOFT_OTHER_DOMAIN;
	return !key->job || key->job == asker->job ? SOFT_OK : SOFT_OTHER_JOB;
}

static inline enum soft_problem soft_key_check_range(const struct soft_key *key, u32 access,
						     u64 address, u64 length)
{
	if (access & ~key->access)
		return SOFT_NO_ACCESS;
	if (address < key->iova || length > key->length ||
	    address - key->iova > key->length - length)
		return SOFT_OUT_OF_RANGE;
	return SOFT_OK;
}

int soft_key_add(struct soft_keys *keys, struct soft_key *key);
int soft_key_add_untagged(struct soft_keys *keys, struct soft_key *key);
void soft_key_remove(struct soft_keys *keys, u32 value);
const char *soft_problem_text(enum soft_problem problem);

#endif
