/* This header is for hosts that run OpenCL work of their own on the same device memory.
 *
 * The handles that are returned here stay the library's, so retain one to keep it past its owner.
 * Work that the host puts on the queue runs in order with the plans' work. clfilter.h explains the
 * rules for threads.
 */
#ifndef CLFILTER_OPENCL_H
#define CLFILTER_OPENCL_H

#include "clfilter.h"

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
/* macOS has the header in a framework, unless a loader for other drivers is installed. */
#if defined(__APPLE__) && defined(__has_include)
#if !__has_include(<CL/cl.h>)
#include <OpenCL/cl.h>
#endif
#endif
#ifndef CL_VERSION_1_0
#include <CL/cl.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Creates a context as clf_context_create does, but on the host's own in-order queue, with that
 * queue's cl_context and device. It retains them until the context is destroyed, and ignores
 * `options->device`. Thread-safe. */
CLF_EXPORT clf_status clf_context_create_on(cl_command_queue queue,
                                            const clf_context_options *options, clf_context **ctx,
                                            clf_error *err);

/* Gives the context's in-order queue, which stays the library's. clGetCommandQueueInfo then
 * gives its cl_context and cl_device_id. Thread-safe. */
CLF_EXPORT clf_status clf_context_queue(clf_context *ctx, cl_command_queue *queue, clf_error *err);

/* Makes a buffer of the host's own `memory`, which must belong to the context's cl_context. The
 * buffer retains it until clf_buffer_destroy. Thread-safe. */
CLF_EXPORT clf_status clf_buffer_wrap(clf_context *ctx, cl_mem memory, clf_buffer **buffer,
                                      clf_error *err);

/* Returns a buffer's cl_mem, without retaining it. Thread-safe. */
CLF_EXPORT cl_mem clf_buffer_memory(const clf_buffer *buffer);

/* Puts a run on the queue, and returns without waiting for it. All images must be in buffers.
 * The work starts after the events in `wait_list`. Unless `done` is NULL it receives an event
 * for the end, which the host must release. One thread, unless the plan has `frames_in_flight`
 * above 1.
 *
 * Unlike clf_plan_run, this never cuts a long launch into parts, gives no notes, and leaves the
 * numbers of clf_graph_number at their initial values. It does wait for the device if a filter
 * reads an image on the host, as `convolve kernel=@image` does, or repeats launches until they are
 * done, as `label` does, and after a kernel that may give up on its data. The events must then be
 * able to end while this call waits. It does not wait for a stencil, so a read beyond the radius
 * only gives NaN. */
CLF_EXPORT clf_status clf_plan_enqueue(clf_plan *plan, const clf_image *const *inputs,
                                       size_t input_count, const clf_image *const *outputs,
                                       size_t output_count, cl_uint wait_count,
                                       const cl_event *wait_list, cl_event *done, clf_error *err);

#ifdef __cplusplus
}
#endif

#endif
