/* What the files of this folder share in order to read a folder of pictures. */
#ifndef CLF_IO_SLICES_INTERNAL_H
#define CLF_IO_SLICES_INTERNAL_H

#include "io/array/array.h"
#include "io/slices/slices.h"

/* ---- Names (names.c) ---------------------------------------------------------------------- */

typedef struct slice_file {
    const char *name;
    size_t stem_length; /* This many characters come before the dot of the extension. */
} slice_file;

typedef LIST(slice_file) slice_list;

/* Lists the files of the series in the reader's folder, in the order of their numbers. It warns of
 * pictures that it leaves out, and fails if there is no series or more than one. The names lie in
 * the reader's memory, and the caller frees `slices->at`, even after a failure. */
clf_status list_slices(clf_reader *reader, slice_list *slices, clf_error *err);

/* Checks that the names differ in a single number, or in one for each dimension of `order`. It
 * warns of gaps. */
clf_status check_numbers(const clf_reader *reader, const slice_list *slices,
                         const page_split *order, clf_error *err);

/* ---- Axes (axes.c) ------------------------------------------------------------------------ */

typedef struct folder_axes {
    page_split order;      /* This says which frame, slice and channel each file is. */
    const char *file_axes; /* Each file is opened with these, which may be NULL. */
} folder_axes;

/* Shares out the reader's `axes` option between the order of `count` files and the dimensions
 * within each. `sample` is one of the files, opened with no axes. */
clf_status share_axes(clf_reader *reader, const clf_reader *sample, int64_t count,
                      folder_axes *shared, clf_error *err);

/* Returns how many files lie along an AXIS_*. */
int64_t files_along(const page_split *order, int axis);

/* Returns the place in the series of the file with this frame, slice and channel. */
int64_t file_index(const page_split *order, int64_t frame, int64_t slice, int64_t channel);

#endif
