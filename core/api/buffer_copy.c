/* Copies images of any strides into buffers, out of them, and between them.
 *
 * Transfers take only packed device memory, and the copy between buffers takes no overlap. All
 * other cases go through a packed image in a temporary buffer.
 */
#include "api.h"

static clf_status check_side(const clf_image *given, clf_image *image, clf_error *err)
{
    CLF_TRY(image_resolve(given, image, err));
    if (image->region || (image->data != NULL) == (image->buffer != NULL))
        return CLF_FAIL(err, CLF_ERROR_USAGE, "it must have either data or a buffer");
    if (!image->buffer)
        return CLF_OK;
    CLF_TRY(check_acquired(image->buffer, err));
    const int64_t all_bits = (int64_t)image->buffer_offset | image->channel_stride |
                             image->x_stride | image->y_stride | image->z_stride;
    if (all_bits & (int64_t)(clf_type_size(image->type) - 1))
        return CLF_FAIL(err, CLF_ERROR_IMAGE, "in a buffer, samples must be aligned");
    return check_within_buffer(image, err);
}

/* Copies between two images that need no temporary buffer. */
static clf_status copy_directly(device *dev, const clf_image *from, const clf_image *to,
                                clf_error *err)
{
    if (!to->buffer) {
        const transfer_item item = {to, ALL_CHANNELS, packed_image_placement(from)};
        return transfer_download(&dev->transfers, &item, err);
    }
    if (from->buffer)
        return device_copy_strided(dev, from, to, err);
    const transfer_item item = {from, ALL_CHANNELS, packed_image_placement(to)};
    return transfer_upload(&dev->transfers, &item, 1, err);
}

static clf_status copy_indirectly(device *dev, const clf_image *from, const clf_image *to,
                                  clf_error *err)
{
    const clf_shape shape = image_shape(from);
    clf_buffer temporary = {dev};
    clf_image packed = shape_image(&shape);
    packed.buffer = &temporary;
    CLF_TRY(device_allocate(dev, &temporary.block, clf_image_bytes(&packed), err));
    clf_status status = copy_directly(dev, from, &packed, err);
    if (!status)
        status = copy_directly(dev, &packed, to, err);
    device_release(&temporary.block);
    return status;
}

clf_status clf_buffer_copy(const clf_image *given_from, const clf_image *given_to, clf_error *err)
{
    clf_image from, to;
    CLF_TRY(error_within(err, check_side(given_from, &from, err), "the source"));
    CLF_TRY(error_within(err, check_side(given_to, &to, err), "the target"));
    CLF_TRY(check_copyable(&from, &to, err));
    const bool is_on_device = from.buffer && to.buffer;
    const clf_image *resident = from.buffer ? &from : &to;
    if (!resident->buffer)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "neither image is in a buffer; use clf_image_copy");
    if (is_on_device && from.buffer->device != to.buffer->device)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the two buffers belong to different contexts");

    const bool is_direct =
        is_on_device ? !conflict_in_buffer(&from, &to) : image_is_packed(resident);
    device *dev = resident->buffer->device;
    os_mutex_lock(&dev->lock);
    clf_status status =
        is_direct ? copy_directly(dev, &from, &to, err) : copy_indirectly(dev, &from, &to, err);
    if (!status)
        status = device_mark(dev, NULL, err);
    os_mutex_unlock(&dev->lock);
    return status;
}
