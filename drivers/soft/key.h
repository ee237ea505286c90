/* SPDX-License-Identifier: GPL-2.0 */
/* Memory regions and windows for providers that move the data with the CPU. */
#ifndef _KEEL_SOFT_KEY_H
#define _KEEL_SOFT_KEY_H

#include "device.h"

/* What a key opens. */
struct soft_key {
	u32 value;
	u32 access;
	const struct keel_pd *pd;
	const struct keel_job *job;	/* if set, the only one whose QPs it is for */
	u64 iova;
	u64 length;
	bool is_window;
};

struct soft_mr {
	struct keel_mr base;
	struct keel_gate gate;		/* copies under way; closed while the rest changes */
	struct soft_key key;
	const struct keel_umem *umem;
	bool invalid;			/* by a peer's word, until it is registered again */
};

struct soft_mw {
	struct keel_mw base;
	spinlock_t lock;		/* the rest, and copies through the window */
	struct soft_key key;
	struct soft_mr *mr;		/* counted as a user; NULL while unbound */
	u64 mr_offset;
	u32 qpn;			/* type 2: the only QP that may use it */
};

/* Who asks for memory, and for what. Asking for remote access is what admits windows. */
struct soft_asker {
	struct soft_keys *keys;
	const struct keel_pd *pd;
	u32 qpn;
	u32 access;			/* IB_UVERBS_ACCESS_*; 0 to read locally */
	const struct keel_job *job;	/* of an RU QP */
};

/* A range that has been checked, and stays valid until soft_span_close(). */
struct soft_span {
	struct soft_key *key;
	struct page *const *pages;
	u64 offset;			/* from the start of pages[0] */
};

struct soft_bind {
	u64 address;
	u64 length;
	u32 mr_key;
	u32 window_key;
	u32 new_key;
	u32 access;
};

int soft_mr_create(struct keel_mr *mr, struct keel_udata *udata);
int soft_mr_modify(struct keel_mr *mr, struct keel_pd *pd, const struct keel_mr_attr *attr);
void soft_mr_destroy(struct keel_mr *mr);
int soft_mw_create(struct keel_mw *mw, struct keel_udata *udata);
void soft_mw_destroy(struct keel_mw *mw);

/* The problems that a wire protocol may have to tell apart. */
extern const char *const soft_other_domain;
extern const char *const soft_no_access;
extern const char *const soft_out_of_range;

/* With bottom halves off. These return NULL, or what is wrong, to end a sentence with. */
const char *soft_span_open(const struct soft_asker *asker, u32 key, u64 address, u64 length,
			   struct soft_span *span);
const char *soft_mw_bind(const struct soft_asker *asker, const struct soft_bind *bind);
const char *soft_mw_invalidate(const struct soft_asker *asker, u32 key);
const char *soft_mr_invalidate(const struct soft_asker *asker, u32 key);
void soft_span_close(struct soft_span *span);

#endif
