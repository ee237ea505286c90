// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a row of the command table: copy in, look up, call, copy out, undo.
 *
 * Touching a process's memory can take as long as some process likes, so it
 * happens outside the gate, where removing the device does not wait for it.
 */

#include <linux/uaccess.h>

#include "base/udata.h"
#include "command.h"

static int refuse_fault(const struct uverbs_buffer *buffer)
{
	return keel_refuse(-EFAULT, "the command's %zu bytes at %#lx cannot be reached",
			   buffer->length, (unsigned long)buffer->address);
}

/* A longer request comes from a newer library, and is fine if it asks for nothing new. */
static int copy_in(void *to, size_t size, const struct uverbs_buffer *from)
{
	int err = copy_struct_from_user(to, size, from->address, from->length);

	if (err == -E2BIG)
		return keel_refuse(-EOPNOTSUPP, "the request sets fields past the %zu bytes known",
				   size);
	return err ? refuse_fault(from) : 0;
}

/* Fills the whole buffer, with zeros past @size. */
int uverbs_copy_out(const struct uverbs_buffer *to, const void *from, size_t size)
{
	size = min(size, to->length);
	if (copy_to_user(to->address, from, size) ||
	    (to->length > size && clear_user(to->address + size, to->length - size)))
		return refuse_fault(to);
	return 0;
}

int uverbs_udata_fetch(struct keel_udata *udata, const struct uverbs_buffer *in,
		       const struct uverbs_buffer *out)
{
	udata->in_length = min(in->length, sizeof(udata->in));
	udata->out_length = out->length;
	udata->out_address = out->address;
	return in->length ? copy_in(udata->in, sizeof(udata->in), in) : 0;
}

int uverbs_udata_deliver(const struct keel_udata *udata)
{
	const struct uverbs_buffer to = { udata->out_address, udata->out_length };

	return uverbs_copy_out(&to, udata->out, sizeof(udata->out));
}

/* Enters one more object for the length of the call. */
void *uverbs_call_enter(struct uverbs_call *call, enum keel_object_type type, u32 handle)
{
	struct keel_object *obj = uverbs_handle_enter(call->file, type, handle);

	if (!IS_ERR(obj))
		call->arg[call->arg_count++].obj = obj;
	return obj;
}

static u32 handle_at(const struct uverbs_call *call, const struct uverbs_command *command, int i)
{
	return *(const u32 *)((const void *)&call->in + command->handles[i].offset);
}

/* Every reply to a create starts with the handle. */
static int run_create(struct uverbs_call *call, const struct uverbs_command *command)
{
	int err = uverbs_handle_reserve(call->file, &call->created_handle);
	struct keel_object *obj;

	if (err)
		return err;
	obj = command->create(call);
	if (IS_ERR(obj)) {
		uverbs_handle_settle(call->file, call->created_handle, NULL);
		return PTR_ERR(obj);
	}
	call->out.handle = call->created_handle;
	call->created_type = obj->type;
	call->created = true;
	call->callbacks.data = NULL;
	uverbs_handle_settle(call->file, call->created_handle, obj);
	return 0;
}

static bool destroys(const struct uverbs_command *command)
{
	return !command->run && !command->create;
}

static int run_destroy(struct uverbs_call *call, const struct uverbs_command *command)
{
	enum keel_object_type type = command->handles[0].type;
	u32 handle = handle_at(call, command, 0);
	struct uverbs_file *file = call->file;
	struct uverbs_events_read read;
	int err;

	if (keel_gate_enter(&file->udev->gate)) {
		err = uverbs_handle_destroy(file, type, handle, &read);
		uverbs_leave(file);
	} else {
		err = uverbs_handle_forget(file, type, handle, &read);
	}
	if (err)
		return err;
	if (type == KEEL_OBJECT_CQ) {
		call->out.destroy_cq.comp_events_reported = read.completions;
		call->out.destroy_cq.async_events_reported = read.async;
	} else {
		call->out.events_reported = read.async;
	}
	return 0;
}

static int run(struct uverbs_call *call, const struct uverbs_command *command)
{
	int err = 0;

	if (!command->without_context) {
		call->ctx = uverbs_context(call->file);
		if (IS_ERR(call->ctx))
			return PTR_ERR(call->ctx);
	}
	for (int i = 0; i < command->handle_count && !err; i++)
		err = PTR_ERR_OR_ZERO(uverbs_call_enter(call, command->handles[i].type,
							handle_at(call, command, i)));
	if (!err)
		err = command->create ? run_create(call, command) : command->run(call);
	while (call->arg_count)
		keel_object_leave(call->arg[--call->arg_count].obj);
	return err;
}

static int fetch(struct uverbs_call *call, const struct uverbs_command *command,
		 const struct uverbs_buffers *buffers)
{
	const struct uverbs_buffer request = {
		buffers->in.address + command->skip, buffers->in.length - command->skip
	};

	call->out_length = min_t(size_t, buffers->out.length, command->out_size);
	return copy_in(&call->in, command->in_size - command->skip, &request) ?:
	       uverbs_udata_fetch(&call->udata, &buffers->provider_in, &buffers->provider_out);
}

/* The process never learnt the handle. If the device has gone, so has the object. */
static void undo_create(struct uverbs_call *call)
{
	struct uverbs_events_read read;

	if (call->created && keel_gate_enter(&call->file->udev->gate)) {
		uverbs_handle_destroy(call->file, call->created_type, call->created_handle, &read);
		uverbs_leave(call->file);
	}
}

static int run_in_gate(struct uverbs_call *call, const struct uverbs_command *command)
{
	int err = uverbs_enter(call->file);

	if (err)
		return err;
	err = run(call, command);
	uverbs_leave(call->file);
	return err;
}

/* The provider has asked for memory with keel_udata_pin(). */
static int pin_and_run_again(struct uverbs_call *call, const struct uverbs_command *command)
{
	uverbs_unsubscribe(&call->callbacks);
	call->callbacks.data = NULL;
	return keel_udata_pin_ranges(&call->udata) ?: run_in_gate(call, command);
}

struct uverbs_call *uverbs_call_alloc(struct uverbs_file *file, gfp_t gfp)
{
	struct uverbs_call *call = kzalloc(sizeof(*call), gfp);

	if (!call)
		return NULL;
	call->file = file;
	call->dev = file->udev->dev;
	call->event_fd = -1;
	return call;
}

int uverbs_call_run(struct uverbs_call *call, const struct uverbs_command *command)
{
	int err = command->prepare ? command->prepare(call) : 0;

	if (!err)
		err = destroys(command) ? run_destroy(call, command) : run_in_gate(call, command);
	return err == -ERESTART ? pin_and_run_again(call, command) : err;
}

/* Frees the call, and returns @err, which is that of running it or of delivering its reply. */
int uverbs_call_finish(struct uverbs_call *call, int err)
{
	if (err)
		undo_create(call);
	uverbs_fd_finish(&call->fd, err);
	uverbs_unsubscribe(&call->callbacks);
	keel_umem_release(call->umem);
	keel_udata_release(&call->udata);
	kfree(call);
	return err;
}

int uverbs_dispatch(struct uverbs_file *file, const struct uverbs_command *command,
		    const struct uverbs_buffers *buffers)
{
	struct uverbs_call *call;
	int err;

	/* Not a refusal: libibverbs probes with an empty request at every open. */
	if (!buffers->in.length)
		return -ENOSPC;
	if (buffers->in.length < command->in_min || buffers->out.length < command->out_min)
		return keel_refuse(-ENOSPC,
				   "the command needs %u bytes in and %u out, not %zu and %zu",
				   command->in_min, command->out_min, buffers->in.length,
				   buffers->out.length);

	/*
	 * A destroy command must not fail for lack of memory. A library that has run short
	 * destroys what it has made so far, and does not retry a destroy that fails.
	 */
	call = uverbs_call_alloc(file, GFP_KERNEL | (destroys(command) ? __GFP_NOFAIL : 0));
	if (!call)
		return -ENOMEM;
	err = fetch(call, command, buffers) ?: uverbs_call_run(call, command) ?:
	      uverbs_copy_out(&buffers->out, &call->out, command->out_size) ?:
	      uverbs_udata_deliver(&call->udata);
	return uverbs_call_finish(call, err);
}
