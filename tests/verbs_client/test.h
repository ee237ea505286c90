/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A case gets the two ends of a new RC connection. After its first failure no wait blocks and
 * nothing more is reported, so a case can be written as a straight line.
 */
#ifndef _KEEL_VERBS_TEST_H
#define _KEEL_VERBS_TEST_H

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/scatterlist.h>
#include <keel/cm.h>
#include <keel/wr.h>

#define DEPTH		16		/* of each work queue */
#define TAGS		64		/* cqes, by which a case tells its requests apart */
#define BUFFER_SIZE	SZ_64K
#define REGIONS		4
#define REGION_PAGES	4
#define INLINE_SIZE	64
#define MOST_SGES	32

#define READABLE	IB_UVERBS_ACCESS_REMOTE_READ
#define WRITABLE	(IB_UVERBS_ACCESS_LOCAL_WRITE | IB_UVERBS_ACCESS_REMOTE_WRITE)

/* A CQ, and the completions that its handler has seen. */
struct log {
	struct keel_cq *cq;
	struct keel_wc wc[TAGS];
	atomic_t added;
	int taken;
	atomic_t running;
	atomic_t notified;
	void (*hook)(const struct keel_wc *wc);	/* the handler calls it first */
};

struct end {
	struct keel_cm_id *id;
	struct keel_device *dev;
	struct keel_context *ctx;
	struct keel_pd *pd;
	struct keel_srq *srq;
	struct keel_qp *qp;
	struct keel_qp *spare;		/* a second QP, if the case makes one */
	struct keel_mr *mr[REGIONS];
	struct log sends;
	struct log receives;
	unsigned long cm_events;	/* a bit for each kind that has come */
	unsigned long events;
	u8 *buffer;
	u64 dma;
	const u8 *original;		/* the random bytes that the buffer starts with */
};

enum case_flags {
	ROCE_ONLY	= BIT(0),
	IWARP_ONLY	= BIT(1),
	WORKQUEUE	= BIT(2),	/* CQs are polled in a softirq, unless these two say so */
	DIRECT		= BIT(3),
	IRQS_OFF	= BIT(4),	/* while posting, mapping and polling */
	SHARED		= BIT(5),	/* both ends receive from an SRQ */
	SMALL_CQ	= BIT(6),	/* for receives, of fewer than DEPTH entries */
	UNLISTED	= BIT(7),	/* it waits for something that the test must do */
};

struct test_case {
	const char *name;
	void (*run)(struct end *a, struct end *b, int variant);
	u32 flags;
	int variant;
};

/* Each ends with an empty row. */
extern const struct test_case queue_cases[], memory_cases[], stopping_cases[];

/* main.c */
extern const struct test_case *this_case;
extern wait_queue_head_t changed;
extern bool iwarp;

bool has_failed(void);
bool check_equal(s64 actual, s64 expected, const char *text, const char *function, int line);

#define expect_eq(actual, expected) check_equal(actual, expected, #actual, __func__, __LINE__)
#define expect(condition) check_equal(!!(condition), true, #condition, __func__, __LINE__)

/* The test runner kills a case that never ends. */
#define wait_until(condition) expect(!wait_event_killable(changed, has_failed() || (condition)))

/* clients.c */
void unregister_clients(void);

/* end.c */
extern struct keel_cqe tags[TAGS];

void connect_ends(struct end *a, struct end *b, const struct keel_endpoint *source,
		  const struct keel_endpoint *address);
void close_end(struct end *end);
void *unless_error(void *object);
struct keel_qp *create_qp(struct end *end, enum keel_qp_type type);
void wait_for_event(struct end *end, enum keel_event event);

int unseen(struct log *log);
const struct keel_wc *next_wc(struct log *log);
const struct keel_wc *check_wc(struct log *log, int tag, enum keel_wc_status status,
			       const char *function, int line);

#define expect_wc(log, tag, status) check_wc(log, tag, status, __func__, __LINE__)
#define expect_done(log, tag) expect_wc(log, tag, KEEL_WC_SUCCESS)

struct keel_sge sge_at(const struct end *end, u32 offset, u32 length);
void post(struct keel_qp *qp, const struct keel_send_wr *wr);
void post_rdma(struct end *end, int tag, enum keel_wr_opcode opcode, struct keel_sge sge,
	       u64 remote_addr, u32 rkey);
void post_send(struct end *end, int tag, u32 offset, u32 length);
void post_key(struct end *end, int tag, enum keel_wr_opcode opcode, u32 key);
void post_receive_to(struct keel_qp *qp, int tag, struct keel_sge sge);
void post_receive(struct end *end, int tag, u32 offset, u32 length);
void map_range(struct end *end, struct keel_mr *mr, u32 offset, u32 length);
void post_registration(struct end *end, int tag, struct keel_mr *mr, u32 access);
struct keel_mr *open_range(struct end *end, u32 offset, u32 length, u32 access);
int fill_send_queue(struct end *end);

/* Whether @end has at @offset what @from had at @source when the case began. */
static inline bool holds(const struct end *end, u32 offset, const struct end *from, u32 source,
			 u32 length)
{
	return !memcmp(end->buffer + offset, from->original + source, length);
}

static inline bool is_untouched(const struct end *end, u32 offset, u32 length)
{
	return holds(end, offset, end, offset, length);
}

#endif
