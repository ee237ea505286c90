/* SPDX-License-Identifier: GPL-2.0 */
/* A ConnectX card with two Ethernet ports, each a PCI function with firmware of its own. */
#ifndef CONNECTX_H
#define CONNECTX_H

#include "board/board.h"
#include "ifc.h"
#include "roce/roce.h"

#define LOG_PAGE_SIZE	12
#define LOG_UARS	13
#define LOG_VF_UARS	8		/* 1 MiB of them */
#define FIRST_UAR	16		/* the pages below hold the firmware's registers */
#define LOG_MAX_MESSAGE	30
#define LOG_MAX_QUEUE	15
#define LOG_MAX_CQ	22
#define LOG_MAX_READS	4
#define LOG_MAX_MACS	7
#define LOG_MAX_LIST	16		/* pages in a fast registration */
#define FIRST_UDP_PORT	0xc000
#define CAP_TYPES	8
#define CAP_SIZE	4096
#define BUCKETS		1024

#define SEGMENT		16		/* a WQE is made of these, */
#define BLOCK		64		/* and takes a whole number of these in a send queue */
#define WQE_MAX		1024
#define CQE_SIZE	64
#define EQE_SIZE	64

enum status {
	STATUS_OK,
	STATUS_INTERNAL_ERROR,
	STATUS_BAD_OPCODE,
	STATUS_BAD_PARAMETER,
	STATUS_BAD_SYSTEM_STATE,
	STATUS_BAD_RESOURCE,
	STATUS_LIMIT_EXCEEDED = 0x08,
	STATUS_BAD_RESOURCE_STATE,
	STATUS_BAD_QP_STATE = 0x10,
	STATUS_BAD_INPUT_LENGTH = 0x50,
};

enum event {
	EVENT_COMPLETION,
	EVENT_ESTABLISHED = 0x02,
	EVENT_CQ_ERROR = 0x04,
	EVENT_PORT = 0x09,
	EVENT_COMMAND,
	EVENT_INVALID_REQUEST = 0x10,
	EVENT_ACCESS_ERROR,
	EVENT_LAST_WQE = 0x13,
	EVENT_SRQ_LIMIT,
};

/* An object may hold those of kinds that come later. */
enum object_kind {
	NO_KIND,
	QP, SQ, RQ, RMP, XRC_SRQ, MKEY, CQ, EQ, UAR, PD, XRCD, COUNTER_SET,
	TIR, TIS, RQT, TRANSPORT_DOMAIN, FLOW_GROUP, FLOW_TABLE,
	KINDS
};

/* What a function is, from the next time that mlx5_core probes it. */
enum function_type {
	TYPE_ETHERNET,
	TYPE_INFINIBAND,
	TYPE_BONDABLE,		/* it offers to offload a bond with the other port */
	TYPE_VIRTUAL,		/* a VF, whose host has bonded the ports */
	TYPE_NO_UMR,		/* a work request cannot give a key its pages */
	FUNCTION_TYPES
};

struct function;

struct object {
	struct function *fn;
	enum object_kind kind;
	u32 number;
	unsigned int users;
	struct object *held[8];
	bool abandoned;			/* the driver was not allowed to destroy it */

	LIST_ENTRY(object) link;
};

/* Memory that is given as a list of pages. */
struct area {
	u64 *pages;
	u64 offset;
	unsigned int shift;
};

/* A work queue, which may share its area with another. */
struct ring {
	struct area *area;
	u32 start, entries, stride;
	u64 record;			/* where the driver counts what it has posted */
	u16 posted, taken;
};

struct eq {
	struct object object;
	struct area area;
	u64 events;
	u32 entries, produced, consumed, vector, uar;
	bool armed;
};

struct cq {
	struct object object;
	struct area area;
	struct eq *eq;
	u64 record;
	u32 entries, stride, produced, solicited, uar;
	enum { DISARMED, ARMED_SOLICITED, ARMED } armed;
	int sequence, fired;		/* the number of the last arming, and of the last event */
	bool may_overrun, overrun;
	u8 context[SIZE(cqc)];
};

struct pd {
	struct object object;
	unsigned int physical_keys, user_qps;
};

struct mkey {
	struct object object;
	struct area area;
	struct pd *pd;
	bool physical, unbounded, free;
	u64 start, length;
	u64 capacity;			/* of its list of pages */
	u8 variant;
	enum roce_access access;
	u8 context[SIZE(mkc)];		/* the fields above are read from this */
};

struct counter_set {
	struct object object;
	u8 values[SIZE(query_q_counter_out)];
};

struct rmp {
	struct object object;
	struct area area;
	struct ring ring;
	struct pd *pd;
	u16 head, limit;
	u8 context[SIZE(rmpc)];
};

struct qp {
	struct object object;
	struct area area;
	struct roce_qp roce;
	struct ring sq, rq;
	struct pd *pd;
	struct cq *send_cq, *receive_cq;
	struct rmp *rmp;
	struct counter_set *counters;
	u32 uar, user_index;
	bool privileged, counted;	/* counted in the PD's user_qps */
	bool needs_fence;		/* its last request has made a key valid */
	u8 context[SIZE(qpc)];
};

/* An SQ or RQ of the network driver. */
struct eth_queue {
	struct object object;
	struct area area;
	struct ring ring;
	struct pd *pd;
	struct cq *cq;
	u32 uar, state;
};

struct traffic {
	u64 packets, octets;
};

/* What a reset clears. */
struct firmware {
	bool enabled, initialized, roce, port_up, no_unicast_loop, no_multicast_loop, promiscuous;
	u8 caps[CAP_TYPES][CAP_SIZE];
	u8 macs[BIT(LOG_MAX_MACS)][ETH_ALEN];
	unsigned int mac_count, port_mtu, vport_mtu;
	struct eq *listeners[64];	/* by event */
	struct qp *gsi;
	struct eth_queue *receiver;

	/* Only the first function has these. */
	struct {
		bool active, vport;
		u32 demux;		/* the flow table that brings it the other port's RoCE */
		u8 remap[CARD_PORTS];	/* from a QP's affinity to a port; both count from 1 */
		u8 learnt;		/* the port on which a switch last saw the bond */
	} lag;
};

struct function {
	struct pci_function pci;
	struct wire_port wire;
	struct roce_port roce;
	unsigned int index;
	struct function *sibling;
	enum function_type type;
	bool dead, hung, unplugged, congested;
	u64 command_queue;
	u32 heartbeat;
	u32 last_rung;				/* the queue of the latest send doorbell */
	struct firmware fw;
	LIST_HEAD(objects, object) objects[KINDS][BUCKETS];
	u32 count[KINDS], issued[KINDS];
	struct traffic sent[2], received[2];	/* Ethernet, then RoCE */
	u64 looped, foreign, times_downed;
	u64 last_mac;				/* to which it last sent RoCE */
};

struct command {
	struct function *fn;
	const char *name;
	u8 *in, *out;
	size_t in_length;
	void *object;			/* the one that it makes, uses or destroys */
	unsigned int pages;		/* how many it listed */
	enum status status;
	bool unanswered;
};

/* command.c. The first requirement that is not met fails the command, and is a violation. */
__printf(4, 5)
bool require(struct command *cmd, bool met, enum status status, const char *why, ...);
#define expect(cmd, ...)	\
	require(cmd, __VA_ARGS__, STATUS_BAD_PARAMETER, "expected %s", #__VA_ARGS__)
void command_doorbell(struct function *fn, u32 slots);
bool command_inject(const char *name, unsigned int skip, unsigned int times, bool stall);
unsigned int command_stop_failing(void);
bool umr_must_fail(void);

/* object.c */
extern const char *const kind_names[KINDS];
void *object_new(struct function *fn, enum object_kind kind);
void object_free(struct object *object);
void *object_find(struct function *fn, enum object_kind kind, u32 number);
void *object_hold(struct command *cmd, enum object_kind kind, u32 number);
bool object_held_by_abandoned(struct object *object);
void objects_free(struct function *fn, bool all);

/* memory.c */
void area_init(struct command *cmd, struct area *area, const u8 *list, unsigned int shift,
	       u64 offset, u64 size);
void area_of_queue(struct command *cmd, struct area *area, const u8 *list, unsigned int log_page,
		   unsigned int page_offset, u64 size);
void area_copy(struct function *fn, const struct area *area, u64 offset, void *data, size_t size,
	       bool store);
u64 record_at(struct command *cmd, u64 address);
u32 record_read(struct function *fn, u64 address);
void dma_copy(struct function *fn, u64 address, void *data, size_t size, bool store);

/* key.c */
void create_mkey(struct command *cmd);
void release_mkey(struct object *object);
void query_special_keys(struct command *cmd);
void mkey_load_context(struct mkey *mkey);
bool mkey_invalidate(struct pd *pd, u32 key);
bool mkey_use(struct pd *pd, struct roce_sge range, enum roce_access access, void *data,
	      bool store);

/* umr.c */
enum roce_status umr_run(struct qp *qp, const u8 *wqe);

/* lag.c */
void create_lag(struct command *cmd);
void modify_lag(struct command *cmd);
void destroy_lag(struct command *cmd);
void create_vport_lag(struct command *cmd);
void destroy_vport_lag(struct command *cmd);
void create_flow_table(struct command *cmd);
void release_flow_table(struct object *object);
struct function *lag_egress(struct qp *qp);
bool lag_is_active(const struct function *fn);
struct function *lag_receiver(struct function *ingress);

/* event.c */
void create_eq(struct command *cmd);
void release_eq(struct object *object);
void eq_doorbell(struct function *fn, u32 uar, u32 value, bool arm);
void event_raise(struct function *fn, enum event type, u8 subtype, size_t offset, u32 value);
void event_about(struct object *object, enum event type);
void create_cq(struct command *cmd);
void modify_cq(struct command *cmd);
void query_cq(struct command *cmd);
void cq_doorbell(struct function *fn, u32 uar, u64 value);
void cq_post(struct cq *cq, u8 *cqe, bool solicited);

/* hca.c */
void hca_reset(struct function *fn);
void enable_hca(struct command *cmd);
void disable_hca(struct command *cmd);
void init_hca(struct command *cmd);
void teardown_hca(struct command *cmd);
void query_issi(struct command *cmd);
void query_adapter(struct command *cmd);
void query_hca_cap(struct command *cmd);
void set_hca_cap(struct command *cmd);

/* port.c */
void port_init(struct function *fn);
bool link_is_up(const struct function *fn);
void port_plug(struct function *fn, bool plugged);
void port_send_ethernet(struct wire_port *wire, const u8 *frame, size_t length);
void port_send_roce(struct roce_qp *qp, const u8 *frame, size_t length);
void access_register(struct command *cmd);
void query_vport_state(struct command *cmd);
void query_vport(struct command *cmd);
void modify_vport(struct command *cmd);
void query_vport_counter(struct command *cmd);
void query_congestion(struct command *cmd);
void query_pkey(struct command *cmd);
void set_roce_address(struct command *cmd);

/* ethernet.c */
void create_sq(struct command *cmd);
void create_rq(struct command *cmd);
void modify_sq(struct command *cmd);
void modify_rq(struct command *cmd);
void release_rq(struct object *object);
void ethernet_doorbell(struct eth_queue *sq);
void ethernet_copy_flags(struct function *fn, u8 flags);
void ethernet_input(struct function *fn, const u8 *frame, size_t length);

/* qp.c */
bool path_suits(const struct roce_gid *gid, const struct roce_path *path);
void create_qp(struct command *cmd);
void modify_qp(struct command *cmd);
void query_qp(struct command *cmd);
void release_qp(struct object *object);
void attach_to_group(struct command *cmd);
void detach_from_group(struct command *cmd);
void create_rmp(struct command *cmd);
void modify_rmp(struct command *cmd);
void query_rmp(struct command *cmd);
void query_counter_set(struct command *cmd);

/* ring.c */
void ring_init(struct command *cmd, struct ring *ring, struct area *area, const u8 *wq);
u16 ring_waiting(struct function *fn, struct ring *ring);
void ring_read(struct function *fn, struct ring *ring, u32 index, u8 *entry);
size_t ring_take_send(struct object *owner, struct ring *ring, u8 *wqe);
void parse_sgl(struct roce_sgl *sgl, const u8 *from, const u8 *end);
void send_doorbell(struct function *fn, u32 uar, u64 value);

/* work.c */
extern const struct roce_ops connectx_roce_ops;

/* trace.c */
void trace_command(const struct command *cmd);
void trace_key(const struct mkey *mkey);
void trace_umr(const struct qp *qp, const u8 *wqe);

#endif
