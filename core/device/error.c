/* Puts OpenCL's error codes into words. */
#include "device.h"

static const char *explain_code(cl_int code)
{
    switch (code) {
    case CL_DEVICE_NOT_AVAILABLE: return "the device is not available";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE: return "the device is out of memory";
    case CL_OUT_OF_RESOURCES: return "the device is out of resources, or a kernel faulted";
    case CL_OUT_OF_HOST_MEMORY: return "the driver is out of host memory";
    case CL_INVALID_BUFFER_SIZE: return "the buffer is too large for the device";
    case CL_INVALID_WORK_GROUP_SIZE: return "the device cannot run a work-group of this size";
    case CL_INVALID_COMMAND_QUEUE: return "the queue is lost, perhaps because a kernel faulted";
    case CL_INVALID_QUEUE_PROPERTIES: return "the queue must run its commands in order";
    case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST: return "work on the device has failed";
    case CL_INVALID_EVENT_WAIT_LIST: return "the list of events is not valid";
    default: return "the driver reported a failure";
    }
}

clf_status opencl_check(cl_int code, const char *action, clf_error *err)
{
    if (code == CL_SUCCESS)
        return CLF_OK;
    const bool memory = code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY;
    return CLF_FAIL(err, memory ? CLF_ERROR_MEMORY : CLF_ERROR_DEVICE, "%s: %s (OpenCL error %d)",
                    action, explain_code(code), code);
}
