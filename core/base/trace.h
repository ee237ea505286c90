/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM keel

#if !defined(_KEEL_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _KEEL_TRACE_H

#include <linux/tracepoint.h>

TRACE_EVENT(keel_refusal,
	    TP_PROTO(pid_t owner, int err, const char *reason),
	    TP_ARGS(owner, err, reason),
	    TP_STRUCT__entry(__field(pid_t, owner)
			     __field(int, err)
			     __string(reason, reason)),
	    TP_fast_assign(__entry->owner = owner;
			   __entry->err = err;
			   __assign_str(reason);),
	    TP_printk("owner=%d errno=%d %s", __entry->owner, -__entry->err, __get_str(reason))
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH base
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
