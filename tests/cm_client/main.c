// SPDX-License-Identifier: GPL-2.0
/*
 * What the connection manager promises to a kernel client's handler. Loading the module
 * runs one case on RoCE, and fails if that does. The ids have no QPs.
 *
 *	insmod keel_cm_test.ko case=NAME address=IP
 */

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/delay.h>
#include <linux/inet.h>
#include <linux/module.h>
#include <keel/cm.h>

#define PORT		7472
#define PAIRS		32
#define BACKLOG		3

static char *name, *address;
module_param_named(case, name, charp, 0444);
module_param(address, charp, 0444);

/* Not ordered, so that only the connection manager keeps an id's events apart. */
static struct workqueue_struct *wq;
static struct keel_endpoint server;
static atomic_t failures, finished;
static DECLARE_WAIT_QUEUE_HEAD(changed);

#define expect(condition) check(condition, #condition, __LINE__)

static bool check(bool holds, const char *text, int line)
{
	if (!holds) {
		pr_err("line %d: expected %s\n", line, text);
		atomic_inc(&failures);
	}
	return holds;
}

static void count(atomic_t *counter)
{
	atomic_inc(counter);
	wake_up_all(&changed);
}

/* The test runner reports a case that never ends. */
static void wait_for(atomic_t *counter, int value)
{
	wait_event_idle(changed, atomic_read(counter) >= value);
}

static struct keel_cm_id *create_id(keel_cm_handler *handler, void *context)
{
	return keel_cm_create(&(struct keel_cm_config){
		.name = KBUILD_MODNAME, .net = &init_net, .space = RDMA_PS_TCP,
		.qp_type = KEEL_QP_RC, .wq = wq, .handler = handler, .context = context,
	});
}

static struct keel_cm_id *listen_with(keel_cm_handler *handler, u32 backlog)
{
	struct keel_cm_id *id = create_id(handler, NULL);

	if (!expect(!IS_ERR(id)))
		return NULL;
	if (expect(!keel_cm_bind(id, &server)) && expect(!keel_cm_listen(id, backlog)))
		return id;
	keel_cm_destroy(id);
	return NULL;
}

/* One id, and the events that it is to get. It destroys itself at the last. */
struct end {
	const u8 *expected;
	u32 number;
	atomic_t inside;
};

#define LAST 0x80

static const u8 active_events[] = {
	KEEL_CM_ADDR_RESOLVED, KEEL_CM_ROUTE_RESOLVED, KEEL_CM_RESPONSE,
	KEEL_CM_DISCONNECTED | LAST,
};

static const u8 passive_events[] = { KEEL_CM_ESTABLISHED, KEEL_CM_DISCONNECTED | LAST };
static const u8 rejected_events[] = {
	KEEL_CM_ADDR_RESOLVED, KEEL_CM_ROUTE_RESOLVED, KEEL_CM_REJECTED | LAST,
};

static struct end actives[PAIRS], passives[PAIRS];

static struct keel_conn_param param_of(struct end *end)
{
	return (struct keel_conn_param){
		.private_data = &end->number, .private_data_len = sizeof(end->number), .qpn = 100,
	};
}

static u32 number_in(const struct keel_cm_event *event)
{
	return *(const u32 *)event->param.private_data;
}

static void act(struct keel_cm_id *id, struct end *end, const struct keel_cm_event *event)
{
	struct keel_conn_param param = param_of(end);

	if (event->type == KEEL_CM_ADDR_RESOLVED) {
		expect(!keel_cm_resolve_route(id));
	} else if (event->type == KEEL_CM_ROUTE_RESOLVED) {
		expect(!keel_cm_connect(id, &param));
	} else if (event->type == KEEL_CM_RESPONSE) {
		expect(!keel_cm_accept(id, NULL));
		expect(!keel_cm_disconnect(id));
	}
}

/* It dawdles after acting, so that the id's next event is due while it still runs. */
static void cm_test_end_event(struct keel_cm_id *id, const struct keel_cm_event *event,
			      void *context)
{
	struct end *end = context;
	u8 expected = *end->expected++;

	expect(atomic_inc_return(&end->inside) == 1);
	if (!expect(event->type == (expected & ~LAST)) || (expected & LAST)) {
		keel_cm_destroy(id);
		count(&finished);
		return;
	}
	act(id, end, event);
	msleep(20);
	if (event->type == KEEL_CM_RESPONSE)
		expect(number_in(event) == end->number);
	atomic_dec(&end->inside);
}

static void start_actives(int ends, const u8 *expected)
{
	for (int i = 0; i < ends; i++) {
		struct keel_cm_id *id = create_id(cm_test_end_event, &actives[i]);

		actives[i] = (struct end){ .expected = expected, .number = i };
		if (expect(!IS_ERR(id)) && expect(!keel_cm_resolve_addr(id, NULL, &server, 60000)))
			continue;
		if (!IS_ERR(id))
			keel_cm_destroy(id);
		count(&finished);
	}
}

/* The new id is connected and disconnected long before this returns, but must not hear yet. */
static void cm_test_accept(struct keel_cm_id *id, const struct keel_cm_event *event, void *context)
{
	struct end *end = &passives[number_in(event) % PAIRS];
	struct keel_conn_param param;

	*end = (struct end){ .expected = passive_events, .number = number_in(event) };
	param = param_of(end);
	atomic_inc(&end->inside);
	keel_cm_set_handler(event->new_id, cm_test_end_event, end);
	expect(!keel_cm_accept(event->new_id, &param));
	msleep(30);
	atomic_dec(&end->inside);
}

static void events_in_order(void)
{
	struct keel_cm_id *listener = listen_with(cm_test_accept, PAIRS);

	if (!listener)
		return;
	start_actives(PAIRS, active_events);
	wait_for(&finished, 2 * PAIRS);
	keel_cm_destroy(listener);
}

static atomic_t entered, returned;

static void cm_test_destroy_all(struct keel_cm_id *id, const struct keel_cm_event *event,
				void *context)
{
	count(&entered);
	msleep(200);
	keel_cm_destroy(event->new_id);
	keel_cm_destroy(id);
	count(&returned);
}

/* Those in the backlog are rejected at once, and the others when they ask again. */
static void listener_destroys_itself(void)
{
	if (!listen_with(cm_test_destroy_all, BACKLOG))
		return;
	start_actives(2 * BACKLOG, rejected_events);
	wait_for(&finished, 2 * BACKLOG);
	wait_for(&returned, 1);
	expect(atomic_read(&entered) == 1);
}

static void cm_test_dawdle(struct keel_cm_id *id, const struct keel_cm_event *event, void *context)
{
	count(&entered);
	msleep(200);
	keel_cm_destroy(event->new_id);
	count(&returned);
}

static void destroy_waits_for_handler(void)
{
	struct keel_cm_id *listener = listen_with(cm_test_dawdle, BACKLOG);
	int calls;

	if (!listener)
		return;
	start_actives(BACKLOG, rejected_events);
	wait_for(&entered, 1);
	keel_cm_destroy(listener);
	calls = atomic_read(&returned);
	wait_for(&finished, BACKLOG);
	expect(atomic_read(&entered) == calls);
}

static atomic_t released;
static struct keel_cm_id *stuck_id;

static void cm_test_stick(struct keel_cm_id *id, const struct keel_cm_event *event, void *context)
{
	pr_info("handling event %d\n", event->type);
	count(&entered);
	wait_for(&released, 1);
}

/* Leaves an id on the device, and its handler asleep, until the module is unloaded. */
static void stuck_handler(void)
{
	struct keel_cm_id *id = create_id(cm_test_stick, NULL);

	if (!expect(!IS_ERR(id)))
		return;
	stuck_id = id;
	if (expect(!keel_cm_resolve_addr(id, NULL, &server, 60000)))
		wait_for(&entered, 1);
}

#define CASE(function) { #function, function }

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = {
	CASE(events_in_order),
	CASE(listener_destroys_itself),
	CASE(destroy_waits_for_handler),
	CASE(stuck_handler),
};

static void cm_test_exit(void)
{
	count(&released);
	if (stuck_id)
		keel_cm_destroy(stuck_id);
	destroy_workqueue(wq);
}

static int __init cm_test_init(void)
{
	struct sockaddr_storage storage;
	size_t i = 0;

	while (name && i < ARRAY_SIZE(cases) && strcmp(name, cases[i].name))
		i++;
	if (!name || i == ARRAY_SIZE(cases) || !address ||
	    inet_pton_with_scope(&init_net, AF_UNSPEC, address, __stringify(PORT), &storage))
		return -EINVAL;
	keel_endpoint_read((union keel_sockaddr *)&storage, &server);
	wq = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, 0);
	if (!wq)
		return -ENOMEM;

	cases[i].run();
	if (!atomic_read(&failures))
		return 0;
	cm_test_exit();
	return -EPROTO;
}

module_init(cm_test_init);
module_exit(cm_test_exit);
MODULE_DESCRIPTION("Tests of Keel's connection manager, as a kernel client");
MODULE_LICENSE("GPL");
