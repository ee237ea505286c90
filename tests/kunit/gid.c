// SPDX-License-Identifier: GPL-2.0
/* Which slot of a GID table an address gets. */

#include <linux/rtnetlink.h>

#include "base/gid.h"
#include "seeded.h"

#define SLOTS		8
#define ADDRESSES	12

static int add_gid(struct keel_gid *gid, struct net_device *netdev)
{
	return 0;
}

static void del_gid(struct keel_gid *gid)
{
}

static int make_table(struct kunit *test)
{
	static const struct keel_device_ops ops = { .add_gid = add_gid, .del_gid = del_gid };
	struct keel_device *dev = keel_device_alloc(sizeof(*dev), &ops);

	if (!dev)
		return -ENOMEM;
	dev->attr.gid_count = SLOTS;
	dev->port.netdev = init_net.loopback_dev;
	test->priv = &dev->port;
	return keel_gid_table_init(&dev->port);
}

static void free_table(struct kunit *test)
{
	struct keel_port *port = test->priv;

	if (port)
		keel_device_put(port->dev);
}

static struct in6_addr address(unsigned int number)
{
	return (struct in6_addr){ .s6_addr = { 0x20, 0x01, 0x0d, 0xb8, [15] = number } };
}

static struct keel_gid *find(struct keel_port *port, unsigned int number)
{
	const struct in6_addr addr = address(number);

	guard(rcu)();
	return keel_gid_find(port, &addr, port->netdev, KEEL_GID_ROCE_V2);
}

/* These return the index, or an errno. */
static int add_gid_of(struct keel_port *port, struct keel_gid_request request)
{
	int err = keel_gid_add(port, &request);

	guard(rcu)();
	return err ?: keel_gid_find(port, &request.addr, request.netdev, request.type)->index;
}

static int add(struct keel_port *port, unsigned int number, bool is_default)
{
	return add_gid_of(port, (struct keel_gid_request){
		.addr = address(number), .netdev = port->netdev, .is_default = is_default,
	});
}

static int add_v1(struct keel_port *port, unsigned int number, bool is_default)
{
	return add_gid_of(port, (struct keel_gid_request){
		.addr = address(number), .type = KEEL_GID_ROCE_V1, .netdev = port->netdev,
		.is_default = is_default,
	});
}

static void each_version_has_its_own_slots(struct kunit *test)
{
	struct keel_port *port = test->priv;

	kvfree(port->gids);
	port->dev->attr.gid_count = 6;
	port->dev->attr.roce_v1 = true;
	KUNIT_ASSERT_EQ(test, keel_gid_table_init(port), 0);
	for (int number = 0; number < 2; number++) {
		KUNIT_ASSERT_EQ(test, add(port, number, !number), 2 * number + 1);
		KUNIT_ASSERT_EQ(test, add_v1(port, number, !number), 2 * number);
	}
	keel_gid_retire(&port->gids[1]);
	KUNIT_EXPECT_EQ(test, add(port, 2, true), 1);
	KUNIT_EXPECT_EQ(test, add(port, 3, false), 5);
	KUNIT_EXPECT_EQ(test, add(port, 4, false), -ENOSPC);
}

static void newcomers_leave_a_retired_slot_alone(struct kunit *test)
{
	struct keel_port *port = test->priv;

	KUNIT_ASSERT_EQ(test, add(port, 0, false), 0);
	KUNIT_ASSERT_EQ(test, add(port, 1, false), 1);
	keel_gid_retire(find(port, 0));
	KUNIT_EXPECT_EQ(test, add(port, 2, false), 2);
	KUNIT_EXPECT_EQ(test, add(port, 3, false), 3);
	KUNIT_EXPECT_EQ(test, add(port, 0, false), 0);
}

static void the_default_takes_the_first_slot(struct kunit *test)
{
	struct keel_port *port = test->priv;

	KUNIT_ASSERT_EQ(test, add(port, 0, true), 0);
	keel_gid_retire(find(port, 0));
	KUNIT_EXPECT_EQ(test, add(port, 1, true), 0);
}

/* The port's netdev is taken to be in another namespace than the addresses. */
static void a_guest_cannot_hoard_slots(struct kunit *test)
{
	struct net_device *host = kunit_kzalloc(test, sizeof(*host), GFP_KERNEL);
	struct keel_port *port = test->priv;
	struct keel_gid_request guest = { .netdev = port->netdev };

	kvfree(port->gids);
	port->dev->attr.gid_count = 2 * KEEL_MAX_GUEST_GIDS;
	KUNIT_ASSERT_TRUE(test, !keel_gid_table_init(port) && host);
	port->netdev = host;
	for (int number = 0; number < KEEL_MAX_GUEST_GIDS; number++) {
		guest.addr = address(number);
		KUNIT_ASSERT_EQ(test, keel_gid_add(port, &guest), 0);
		keel_gid_retire(keel_gid_get(port, number));
	}
	KUNIT_EXPECT_EQ(test, keel_gid_add(port, &guest), 0);
	guest.addr = address(KEEL_MAX_GUEST_GIDS);
	KUNIT_EXPECT_EQ(test, keel_gid_add(port, &guest), -ENOSPC);
	keel_gid_put(&port->gids[0]);
	KUNIT_EXPECT_EQ(test, keel_gid_add(port, &guest), 0);
}

struct model_slot {
	int number;			/* -1 until it is first used */
	bool live;
	unsigned int users;
	unsigned int retired;
};

/* Its own slot, or else the unused one that has been away longest. */
static int model_add(struct model_slot *slots, int number)
{
	int best = -ENOSPC;

	for (int i = 0; i < SLOTS; i++) {
		if (slots[i].number == number)
			return i;
	}
	for (int i = 0; i < SLOTS; i++) {
		if (!slots[i].live && !slots[i].users &&
		    (best < 0 || slots[i].retired < slots[best].retired))
			best = i;
	}
	return best;
}

static void churn_matches_model(struct kunit *test)
{
	struct model_slot slots[SLOTS] = { [0 ... SLOTS - 1] = { .number = -1 } };
	struct rnd_state random = seeded(4);
	struct keel_port *port = test->priv;

	for (unsigned int round = 1; round <= 3000; round++) {
		int number = below(&random, ADDRESSES), index = below(&random, SLOTS);
		struct keel_gid *gid = find(port, number);

		if (round % 4 == 0 && slots[index].users) {
			keel_gid_put(&port->gids[index]);
			slots[index].users--;
		} else if (round % 4 == 0) {
			KUNIT_ASSERT_EQ(test, !!keel_gid_get(port, index), slots[index].live);
			slots[index].users += slots[index].live;
		} else if (gid) {
			slots[gid->index].live = false;
			slots[gid->index].retired = round;
			keel_gid_retire(gid);
		} else {
			index = model_add(slots, number);
			KUNIT_ASSERT_EQ(test, add(port, number, false), index);
			if (index >= 0)
				slots[index] = (struct model_slot){ number, true,
								    slots[index].users };
		}
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(newcomers_leave_a_retired_slot_alone),
	KUNIT_CASE(the_default_takes_the_first_slot),
	KUNIT_CASE(each_version_has_its_own_slots),
	KUNIT_CASE(a_guest_cannot_hoard_slots),
	KUNIT_CASE(churn_matches_model),
	{}
};

static struct kunit_suite suite = {
	.name = "keel_gid", .init = make_table, .exit = free_table, .test_cases = cases,
};

kunit_test_suite(suite);
