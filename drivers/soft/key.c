// SPDX-License-Identifier: GPL-2.0
/* A device's table of keys. */

#include <linux/random.h>

#include "key.h"

#define MAX_INDEX (U32_MAX >> SOFT_TAG_BITS)

/* Indexes go round, so a stale key is not soon a valid one again. */
int soft_key_add(struct soft_keys *keys, struct soft_key *key)
{
	u32 index;

	if (xa_alloc_cyclic(&keys->by_index, &index, key, XA_LIMIT(1, MAX_INDEX),
			    &keys->next_index, GFP_KERNEL_ACCOUNT) < 0)
		return keel_refuse(-ENOMEM, "no memory for a key");
	key->value = index << SOFT_TAG_BITS | get_random_u8();
	return 0;
}

/*
 * Whoever binds a type 2 window chooses its tag, and the library leaves mw->rkey as it is.
 * Programs bind with the tag 0 and then use mw->rkey, so the first tag must be 0. That would
 * make the key easy to guess, so its index is random instead. A device's limits leave most
 * indexes free, and the search ends soon.
 */
int soft_key_add_untagged(struct soft_keys *keys, struct soft_key *key)
{
	u32 index;
	int err;

	do {
		index = get_random_u32_inclusive(1, MAX_INDEX);
		err = xa_insert(&keys->by_index, index, key, GFP_KERNEL_ACCOUNT);
	} while (err == -EBUSY);
	if (err)
		return keel_refuse(err, "no memory for a key");
	key->value = index << SOFT_TAG_BITS;
	return 0;
}

void soft_key_remove(struct soft_keys *keys, u32 value)
{
	xa_erase(&keys->by_index, value >> SOFT_TAG_BITS);
}

/* A clause to end a sentence with. */
const char *soft_problem_text(enum soft_problem problem)
{
	static const char *const texts[] = {
		[SOFT_NO_SUCH_KEY]	 = "there is no such key",
		[SOFT_OTHER_DOMAIN]	 = "the key is of another protection domain",
		[SOFT_OTHER_JOB]	 = "the key is for another job's QPs",
		[SOFT_OTHER_QP]		 = "the window is bound to another QP",
		[SOFT_NO_ACCESS]	 = "the key does not grant that access",
		[SOFT_OUT_OF_RANGE]	 = "the range is outside the key's",
		[SOFT_INVALIDATED]	 = "the key has been invalidated",
		[SOFT_NOT_LOCAL]	 = "a window's key is not a local key",
		[SOFT_NOT_REMOTE]	 = "the key grants no remote access",
		[SOFT_NOT_INVALIDATABLE] = "it is not the key of a type 2 window or a fast region",
		[SOFT_STILL_VALID]	 = "the region has not been invalidated",
		[SOFT_NOT_MAPPED]	 = "the region is longer than the pages that are mapped",
		[SOFT_NO_SUCH_WINDOW]	 = "there is no such window",
		[SOFT_NOT_BOUND]	 = "the window is not bound",
		[SOFT_STILL_BOUND]	 = "a type 2 window is unbound only by invalidating it",
		[SOFT_ZERO_BASED_REGION] = "a zero-based region cannot have windows",
		[SOFT_ZERO_BASED_WINDOW] = "a type 1 window cannot be zero-based",
		[SOFT_ABSENT]		 = "a page has not been brought in yet",
		[SOFT_UNMAPPED]		 = "a page is not mapped",
		[SOFT_PROTECTED]	 = "a page's protection does not allow that access",
		[SOFT_UNOBTAINABLE]	 =
			"a page is past its file's end, or its mapping cannot give it",
		[SOFT_ORPHANED]		 = "the region's process has exited",
	};

	return texts[problem];
}
