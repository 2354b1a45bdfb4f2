/* Works out what the planes of a TIFF mean. The description of its first page chooses the
 * dialect, and the caller's axes can override what that says. */
#include "io/tiff/internal.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

/* Fails with a message that lists the stack's dimensions, and shows how to name that many. */
static clf_status refuse_axes(const tiff_stack *stack, clf_status status, const char *problem,
                              clf_error *err)
{
    static const char *const examples[] = {"", "z", "tz", "tzc"};
    char extents[MAX_DIMENSIONS * sizeof "9223372036854775807 x "] = "", *end = extents;
    for (int i = 0; i < stack->count; i++)
        end += sprintf(end, "%" PRId64 " x ", stack->dimensions[i].extent);
    return CLF_FAIL(err, status, "its dimensions are %sheight x width, %s, as in --axes %syx",
                    extents, problem, examples[stack->count < 3 ? stack->count : 3]);
}

/* Names the dimensions from axes such as "tzyx", which must have a letter for each before the y. */
static clf_status apply_caller_axes(const char *axes, const page_format *page, tiff_stack *stack,
                                    clf_error *err)
{
    const size_t count = strcspn(axes, "yY");
    const bool has_samples = page->samples > 1 && !page->is_planar;
    bool suits = count == (size_t)stack->count &&
                 (same_name(axes + count, "yx") || (has_samples && same_name(axes + count, "yxc")));
    for (size_t i = 0; suits && i < count; i++) {
        stack->dimensions[i].axis = stack_axis_of(axes[i]);
        suits = stack->dimensions[i].axis != NO_AXIS;
    }
    return suits ? CLF_OK
                 : refuse_axes(stack, CLF_ERROR_USAGE, "and the axes must name each of them", err);
}

/* Checks that the file has the pages that the stack describes. Above 4 GB, ImageJ writes a
 * directory for the first page only, and the samples of the other pages follow that page's. Such
 * a stack is marked as contiguous. */
static clf_status find_pages(const clf_reader *reader, const tiff_file *file,
                             const page_format *page, tiff_stack *stack, clf_error *err)
{
    const int64_t described = stack_plane_count(stack);
    if (described == file->page_count || stack->page_of)
        return CLF_OK;
    if (described > MAX_PAGES)
        return BAD_FILE(err, "its description is past the limit of 2^20 pages");
    uint16_t compression = COMPRESSION_NONE;
    TIFFGetField(file->handle, TIFFTAG_COMPRESSION, &compression);
    const double page_bytes =
        (double)page->width * page->height * page->samples * page->bits / CHAR_BIT;
    const double room = (double)reader->input.bytes - (double)TIFFGetStrileOffset(file->handle, 0);
    stack->is_contiguous = file->page_count == 1 && compression == COMPRESSION_NONE &&
                           page->bits % CHAR_BIT == 0 && !TIFFIsTiled(file->handle) &&
                           !page->is_planar && page->photometric != PHOTOMETRIC_MINISWHITE &&
                           room >= (double)described * page_bytes;
    if (stack->is_contiguous)
        return CLF_OK;
    return BAD_FILE(err,
                    "it describes %" PRId64 " pages but has %" PRId64
                    ", so it is cut short or part of a set. To read those alone, add --axes %syx",
                    described, file->page_count, file->page_count > 1 ? "z" : "");
}

/* Fills in the stack by the description's dialect. If it has none, each page is a slice. */
static clf_status read_description(clf_reader *reader, const char *description,
                                   const tiff_file *file, const page_format *page,
                                   tiff_stack *stack, clf_error *err)
{
    if (is_imagej(description)) {
        CLF_TRY(imagej_read(description, page, file->page_count, stack, err));
    } else if (strstr(description, "OME>")) {
        CLF_TRY(ome_read(reader, description, page, file->page_count, stack, err));
    } else if (!tifffile_read(description, page, file->page_count, stack)) {
        stack->count = 0;
        stack_add(stack, AXIS_Z, file->page_count);
    }
    return find_pages(reader, file, page, stack, err);
}

/* If just one dimension has no axis and the stack has no depth, this takes that dimension for
 * depth, as the pages of a plain stack are. Returns whether every dimension has an axis afterwards.
 */
static bool infer_depth(tiff_stack *stack)
{
    dimension *unnamed = NULL;
    for (int i = 0; i < stack->count; i++) {
        if (stack->dimensions[i].axis != NO_AXIS)
            continue;
        if (unnamed || stack_extent(stack, AXIS_Z) > 1)
            return false;
        unnamed = &stack->dimensions[i];
    }
    if (unnamed)
        unnamed->axis = AXIS_Z;
    return true;
}

clf_status stack_describe(clf_reader *reader, const tiff_file *file, const page_format *page,
                          tiff_stack *stack, clf_error *err)
{
    const char *description = "", *axes = reader->options.axes;
    TIFFGetField(file->handle, TIFFTAG_IMAGEDESCRIPTION, &description);
    imagej_read_spacing(file, is_imagej(description) ? description : "", stack);
    const clf_status status = read_description(reader, description, file, page, stack, err);
    if (status && !axes)
        return status;
    /* With axes from the caller, the pages can be read even if their description is unusable. */
    if (status) {
        free(stack->page_of);
        stack->page_of = NULL;
        CLF_TRY(read_description(reader, "", file, page, stack, err));
    }
    if (!isfinite(stack->style.frame_seconds))
        stack->style.frame_seconds = 0;
    const bool knows_all_axes = infer_depth(stack);
    stack_add(stack, AXIS_C, page->is_planar ? page->samples : 1);
    if (axes)
        return apply_caller_axes(axes, page, stack, err);
    if (knows_all_axes)
        return CLF_OK;
    return refuse_axes(stack, CLF_ERROR_FILE, "and it does not say what they are; name them", err);
}
