/* SPDX-License-Identifier: MIT */
/* The job that this process was started in. */
#ifndef FABRIC_JOB_H
#define FABRIC_JOB_H

#include <libkeel.h>

#include "cause.h"
#include "wire.h"

struct job {
	struct ibv_context *context;
	struct keel_job *handle;
	struct ibv_pd *pd;
	struct keel_job_key *key;
	uint32_t id;
	uint32_t entries;
};

/* These return 0 or a negative fabric errno. */
int job_join(struct job *job);
int job_name_of(const struct job *job, uint32_t index, uint32_t epoch, struct name *name);

void job_leave(struct job *job);
unsigned int job_count_own_entries(const struct job *job);
struct keel_qp *job_take_entry(const struct job *job, struct keel_qp_init_attr *attr);
struct keel_mr *job_pin(const struct job *job, const void *buf, size_t len, unsigned int access);
enum cause job_diagnose(const struct job *job);

#endif
