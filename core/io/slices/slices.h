/* A folder of numbered pictures, read as the slices of one volume. */
#ifndef CLF_IO_SLICES_H
#define CLF_IO_SLICES_H

#include "io/format/format.h"

extern const file_format slice_folder_format;

typedef struct slice_file {
    const char *name;
    size_t stem_length; /* This many characters come before the dot of the extension. */
} slice_file;

typedef LIST(slice_file) slice_list;

/* Lists the slices in the reader's folder, in the order of their numbers. It warns of pictures that
 * it leaves out and of gaps, and fails unless the names form one series. The names lie in the
 * reader's memory, and the caller frees `slices->at`, even after a failure. */
clf_status list_slices(clf_reader *reader, slice_list *slices, clf_error *err);

#endif
