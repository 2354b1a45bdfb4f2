/* Copies between two images of any strides on the device, with the kernel of cl/strided_copy.cl. */
#include "device.h"

#include <stdlib.h>

enum { COPY_AXES = 4, GPU_GROUP_SIZE = 256, CPU_GROUP_SIZE = 16, CPU_RUN = 1024 };
/* A CPU takes longer to start so short a run than to copy it. */
enum { SHORT_AXIS = 8 };

/* The strides count samples. */
typedef struct copy_axis {
    int64_t extent, from_stride, to_stride;
} copy_axis;

/* Orders axes by the target's strides, with those of a single sample last. */
static int compare_axes(const void *first, const void *second)
{
    const copy_axis *a = first, *b = second;
    const int64_t a_key = a->extent > 1 ? llabs(a->to_stride) : INT64_MAX;
    const int64_t b_key = b->extent > 1 ? llabs(b->to_stride) : INT64_MAX;
    return (a_key > b_key) - (a_key < b_key);
}

static bool continues(const copy_axis *fast, const copy_axis *slow)
{
    return slow->from_stride == fast->extent * fast->from_stride &&
           slow->to_stride == fast->extent * fast->to_stride;
}

/* Sorts the axes, and joins each to the one before it if it continues that in both images. */
static void arrange_axes(const clf_image *from, const clf_image *to, copy_axis axes[COPY_AXES])
{
    const int64_t sample = (int64_t)clf_type_size(from->type);
    axes[0] = (copy_axis){to->channels, from->channel_stride / sample, to->channel_stride / sample};
    axes[1] = (copy_axis){to->width, from->x_stride / sample, to->x_stride / sample};
    axes[2] = (copy_axis){to->height, from->y_stride / sample, to->y_stride / sample};
    axes[3] = (copy_axis){to->depth, from->z_stride / sample, to->z_stride / sample};
    qsort(axes, COPY_AXES, sizeof *axes, compare_axes);
    for (int i = COPY_AXES - 1; i > 0; i--) {
        if (!continues(&axes[i - 1], &axes[i]))
            continue;
        axes[i - 1].extent *= axes[i].extent;
        axes[i].extent = 1;
    }
    qsort(axes, COPY_AXES, sizeof *axes, compare_axes);
}

static clf_status launch_copy(device *dev, const clf_image *from, const clf_image *to,
                              const copy_axis axes[COPY_AXES], clf_error *err)
{
    built_kernel kernel;
    CLF_TRY(device_kernel(dev, (const clf_source *[]){&(clf_source){0}},
                          "#include <strided_copy.cl>\n", "copy_strided", &kernel, err));
    cl_long4 extents, from_strides, to_strides;
    for (int i = 0; i < COPY_AXES; i++) {
        extents.s[i] = axes[i].extent;
        from_strides.s[i] = axes[i].from_stride;
        to_strides.s[i] = axes[i].to_stride;
    }
    const bool is_cpu = dev->facts->traits.is_cpu;
    const cl_int run = is_cpu ? CPU_RUN : 1, sample = (cl_int)clf_type_size(from->type);
    const cl_long from_offset = (cl_long)from->buffer_offset / sample;
    const cl_long to_offset = (cl_long)to->buffer_offset / sample;
    const kernel_argument arguments[] = {
        {sizeof(cl_mem), &from->buffer->block.memory},
        {sizeof from_offset, &from_offset},
        {sizeof from_strides, &from_strides},
        {sizeof(cl_mem), &to->buffer->block.memory},
        {sizeof to_offset, &to_offset},
        {sizeof to_strides, &to_strides},
        {sizeof extents, &extents},
        {sizeof run, &run},
        {sizeof sample, &sample},
    };
    CLF_TRY(device_set_arguments(kernel.handle, arguments, CLF_COUNT(arguments), err));
    const int64_t items =
        clf_div_up(axes[0].extent, run) * axes[1].extent * axes[2].extent * axes[3].extent;
    const int64_t group =
        clf_min(is_cpu ? CPU_GROUP_SIZE : GPU_GROUP_SIZE, (int64_t)kernel.max_group_size);
    return device_launch(dev, kernel.handle, (size_t[3]){0},
                         (size_t[]){(size_t)clf_div_up(items, group), 1, 1},
                         (size_t[]){(size_t)group, 1, 1}, NULL, err);
}

clf_status device_copy_strided(device *dev, const clf_image *from, const clf_image *to,
                               clf_error *err)
{
    copy_axis axes[COPY_AXES];
    arrange_axes(from, to, axes);
    const copy_axis first = axes[0];
    if (first.from_stride == 1 && first.to_stride == 1 && axes[1].extent == 1)
        return opencl_check(clEnqueueCopyBuffer(dev->queue, from->buffer->block.memory,
                                                to->buffer->block.memory, from->buffer_offset,
                                                to->buffer_offset, clf_image_bytes(to), 0, NULL,
                                                NULL),
                            "copying an image", err);
    if (dev->facts->traits.is_cpu && first.extent < SHORT_AXIS) {
        axes[0] = axes[1];
        axes[1] = first;
    }
    return launch_copy(dev, from, to, axes, err);
}
