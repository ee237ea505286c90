/* SPDX-License-Identifier: GPL-2.0 */
/* Memory regions and windows for providers that move the data with the CPU. */
#ifndef _KEEL_SOFT_KEY_H
#define _KEEL_SOFT_KEY_H

#include <keel/provider.h>

/* A key is a 24-bit index into this table, and 8 bits that must match too. */
struct soft_keys {
	struct xarray by_index;
	u32 next_index;
};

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

void soft_keys_init(struct soft_keys *keys);

int soft_mr_create(struct soft_keys *keys, struct keel_mr *mr);
int soft_mr_modify(struct keel_mr *mr, struct keel_pd *pd, const struct keel_mr_attr *attr);
void soft_mr_destroy(struct soft_keys *keys, struct keel_mr *mr);
int soft_mw_create(struct soft_keys *keys, struct keel_mw *mw);
void soft_mw_destroy(struct soft_keys *keys, struct keel_mw *mw);

/* With bottom halves off. These return NULL, or what is wrong, to end a sentence with. */
const char *soft_span_open(const struct soft_asker *asker, u32 key, u64 address, u64 length,
			   struct soft_span *span);
const char *soft_mw_bind(const struct soft_asker *asker, const struct soft_bind *bind);
const char *soft_mw_invalidate(const struct soft_asker *asker, u32 key);
void soft_span_close(struct soft_span *span);

#endif
