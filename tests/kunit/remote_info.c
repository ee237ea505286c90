// SPDX-License-Identifier: GPL-2.0
/* The remote-info table against an array that is searched from end to end. */

#include "cm/iwarp/remote_info.h"
#include "seeded.h"

#define CAP		40
#define LISTENERS	3

struct model {
	struct row {
		struct remote_info_key key;
		u16 actual_port;
		unsigned long stored_at;
	} rows[CAP];			/* oldest first */
	u32 count;
};

static void remove_row(struct model *model, u32 index)
{
	memmove(&model->rows[index], &model->rows[index + 1],
		(--model->count - index) * sizeof(*model->rows));
}

/* Returns the port that it had, or 0. */
static u16 model_take(struct model *model, const struct remote_info_key *key, unsigned long now)
{
	while (model->count && now - model->rows[0].stored_at >= REMOTE_INFO_LIFETIME)
		remove_row(model, 0);
	for (u32 i = 0; key && i < model->count; i++) {
		u16 port = model->rows[i].actual_port;

		if (!memcmp(&model->rows[i].key, key, sizeof(*key))) {
			remove_row(model, i);
			return port;
		}
	}
	return 0;
}

static void model_store(struct model *model, const struct row *row)
{
	model_take(model, &row->key, row->stored_at);
	if (model->count == CAP)
		remove_row(model, 0);
	model->rows[model->count++] = *row;
}

static void model_purge(struct model *model, u16 listener)
{
	for (u32 i = model->count; i--;) {
		if (model->rows[i].key.local_port == listener)
			remove_row(model, i);
	}
}

/* From so few that they meet again, and of both families. */
static struct remote_info_key random_key(struct rnd_state *random)
{
	struct remote_info_key key = {
		.local_port = below(random, LISTENERS), .peer_port = below(random, 8),
	};

	ipv6_addr_set(&key.peer, 0, 0, below(random, 2) ? htonl(0xffff) : 0, htonl(below(random, 3)));
	return key;
}

static void agrees_with_a_model(struct kunit *test)
{
	struct remote_info_table *table = kunit_kzalloc(test, sizeof(*table), GFP_KERNEL);
	struct model *model = kunit_kzalloc(test, sizeof(*model), GFP_KERNEL);
	unsigned long now = -10UL * REMOTE_INFO_LIFETIME;	/* it wraps on the way */
	struct rnd_state random = seeded(8);
	struct list_head listeners[LISTENERS];

	KUNIT_ASSERT_TRUE(test, table && model && !remote_info_init(table, CAP));
	for (int i = 0; i < LISTENERS; i++)
		INIT_LIST_HEAD(&listeners[i]);

	for (u16 step = 1; step <= 3000; step++) {
		const struct remote_info_key key = random_key(&random);
		struct list_head *listener = &listeners[key.local_port];
		struct keel_endpoint actual = { .port = step };
		u32 choice = below(&random, 200);

		if (choice < 130) {
			KUNIT_EXPECT_EQ(test, remote_info_store(table, listener, &key, &actual, now), 0);
			model_store(model, &(struct row){ key, step, now });
		} else if (choice < 195) {
			KUNIT_EXPECT_EQ(test, remote_info_take(table, &key, &actual, now) ? actual.port : 0,
					model_take(model, &key, now));
		} else if (choice < 199) {
			now += REMOTE_INFO_LIFETIME / (1 + below(&random, 3));
			model_take(model, NULL, now);
			KUNIT_EXPECT_EQ(test, remote_info_expire(table, now), !model->count ? 0 :
					model->rows[0].stored_at + REMOTE_INFO_LIFETIME - now);
		} else {
			remote_info_purge(table, listener);
			model_purge(model, key.local_port);
		}
		KUNIT_EXPECT_EQ(test, table->count, model->count);
	}

	for (int i = 0; i < LISTENERS; i++)
		remote_info_purge(table, &listeners[i]);
	KUNIT_EXPECT_TRUE(test, table->replaced && table->consumed && table->expired && table->evicted);
	KUNIT_EXPECT_EQ(test, table->stored, table->replaced + table->consumed + table->expired +
					     table->evicted + table->purged);
	remote_info_destroy(table);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(agrees_with_a_model),
	{}
};

static struct kunit_suite suite = { .name = "keel_remote_info", .test_cases = cases };
kunit_test_suite(suite);
