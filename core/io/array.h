/* An array that lies in a file with nothing between its elements, as in NPY, NIfTI and raw files.
 * The reader's or writer's state starts with a stored_array. */
#ifndef CLF_ARRAY_H
#define CLF_ARRAY_H

#include "axes.h"
#include "element.h"

#include <zlib.h>

typedef struct stored_array {
    encoding stored;
    array_layout layout;
    gzFile compressed; /* NULL for a plain file */

    int64_t data_offset; /* for writing */
    char *assembled;     /* all of an array that cannot be written piece by piece */
} stored_array;

/* Gives the reader the array's shape, and checks the file's length against it. */
clf_status array_open(clf_reader *reader, clf_error *err);
/* Reads from the file as it is once decompressed. */
clf_status array_bytes(clf_reader *reader, int64_t offset, void *to, size_t bytes, clf_error *err);
/* The elements go where the file stands. f16 may be stored as float32. */
clf_status array_begin(clf_writer *writer, stored_array array, clf_error *err);

clf_status array_read(clf_reader *reader, slab part, void *samples, clf_error *err);
clf_status array_check(const clf_writer *writer, clf_error *err);
clf_status array_write(clf_writer *writer, slab part, const void *samples, clf_error *err);
clf_status array_finish(clf_writer *writer, clf_error *err);
void array_close_reader(clf_reader *reader);
void array_close_writer(clf_writer *writer);

#define ARRAY_FUNCTIONS                                                                            \
    .read_slab = array_read, .check = array_check, .write_slab = array_write,                      \
    .finish = array_finish, .close_reader = array_close_reader, .close_writer = array_close_writer

#endif
