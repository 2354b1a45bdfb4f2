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

/* The context's in-order queue; clGetCommandQueueInfo gives its cl_context and cl_device_id. */
CLF_EXPORT clf_status clf_context_queue(clf_context *ctx, cl_command_queue *queue, clf_error *err);

/* Makes a buffer of `memory`, which must belong to that cl_context, and retains it. */
CLF_EXPORT clf_status clf_buffer_wrap(clf_context *ctx, cl_mem memory, clf_buffer **buffer,
                                      clf_error *err);

CLF_EXPORT cl_mem clf_buffer_memory(const clf_buffer *buffer);

#ifdef __cplusplus
}
#endif

#endif
