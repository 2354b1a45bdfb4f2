/* For hosts that run OpenCL work of their own on the same device memory.
 *
 * The handles returned here stay the library's: retain one to keep it past its owner. Work that
 * the host puts on the queue runs in order with the plans' work. Threads: as in clfilter.h.
 */
#ifndef CLFILTER_OPENCL_H
#define CLFILTER_OPENCL_H

#include "clfilter.h"

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>

#ifdef __cplusplus
extern "C" {
#endif

/* As clf_context_create, but on the host's own in-order queue, with its cl_context and device. It
 * retains them, and ignores `options->device`. */
CLF_EXPORT clf_status clf_context_create_on(cl_command_queue queue,
                                            const clf_context_options *options, clf_context **ctx,
                                            clf_error *err);

/* The context's in-order queue; clGetCommandQueueInfo gives its cl_context and cl_device_id. */
CLF_EXPORT clf_status clf_context_queue(clf_context *ctx, cl_command_queue *queue, clf_error *err);

/* Makes a buffer of `memory`, which must belong to that cl_context, and retains it. */
CLF_EXPORT clf_status clf_buffer_wrap(clf_context *ctx, cl_mem memory, clf_buffer **buffer,
                                      clf_error *err);

CLF_EXPORT cl_mem clf_buffer_memory(const clf_buffer *buffer);

/* As clf_plan_run, for images that are all in buffers, but it only puts the work on the queue. The
 * work starts after the events, and `done`, which may be NULL, gets one for the host to release.
 *
 * It cuts no launch and gives no notes. It waits for the device only if a filter reads an image on
 * the host, as with `convolve kernel=@image`. */
CLF_EXPORT clf_status clf_plan_enqueue(clf_plan *plan, const clf_image *const *inputs,
                                       size_t input_count, const clf_image *const *outputs,
                                       size_t output_count, cl_uint wait_count,
                                       const cl_event *wait_list, cl_event *done, clf_error *err);

#ifdef __cplusplus
}
#endif

#endif
