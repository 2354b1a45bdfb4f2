/* bare-start does only what no filtering command can avoid: it runs the codecs, and starts and
 * stops the driver. studies/end_to_end.py compares clfilter-run's start-up with it.
 *
 * Usage: bare-start INPUT OUTPUT cpu|gpu. The picture goes to the device and back, and no kernel
 * is built or run.
 */
#include <clfilter/io.h>
#include <clfilter/opencl.h>

#include <stdio.h>
#include <string.h>

enum { MOST_PLATFORMS = 16 };

static cl_int upload_and_download(const clf_image *image, cl_device_type type)
{
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_device_id device = NULL;
    cl_uint count = 0;
    cl_int code = clGetPlatformIDs(MOST_PLATFORMS, platforms, &count);
    for (cl_uint i = 0; i < count && i < MOST_PLATFORMS && !device; i++)
        clGetDeviceIDs(platforms[i], type, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    if (code != CL_SUCCESS)
        return code;
    const size_t bytes = clf_image_bytes(image);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem memory = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, image->data, NULL);
    code = clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, bytes, image->data, 0, NULL, NULL);
    clReleaseMemObject(memory);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return code;
}

int main(int argc, char **argv)
{
    clf_image image = {0};
    clf_error err = {.message = "usage: bare-start INPUT OUTPUT cpu|gpu, with such a device"};
    const bool wants_gpu = argc == 4 && strcmp(argv[3], "gpu") == 0;
    const bool failed =
        argc != 4 || clf_image_read(argv[1], NULL, &image, &err) ||
        upload_and_download(&image, wants_gpu ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU) ||
        clf_image_write(argv[2], NULL, &image, &err);
    if (failed)
        fprintf(stderr, "%s\n", err.message);
    clf_image_free(&image);
    return failed;
}
