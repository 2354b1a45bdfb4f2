/* What NPY, NIfTI and raw files share: an array with no gaps between its elements, which may be
 * gzipped. The `state` of their readers and writers is a stored_array. */
#ifndef CLF_IO_ARRAY_INTERNAL_H
#define CLF_IO_ARRAY_INTERNAL_H

#include "io/array/array.h"

#include <zlib.h>

typedef struct stored_array {
    encoding stored;
    array_layout layout;
    gzFile compressed; /* This is NULL unless the file is gzipped. */

    /* Only writers use these. */
    int64_t data_offset; /* The elements start at this byte of the file. */
    char *assembled;     /* This collects an array that cannot be written slab by slab. */
} stored_array;

/* ---- The order of elements (order.c) ------------------------------------------------------ */

/* A span is a sequence of adjacent elements in the file. A slab lies in `count` spans of `length`
 * elements each. The first starts at element `first`, and the others follow `stride` apart. */
typedef struct slab_spans {
    int64_t count, length, first, stride;
} slab_spans;

/* Finds where a slab lies: in one span if the channels are interleaved, or in one for each channel
 * if they are planar. In any other order, such as Fortran's, the count is 0. */
slab_spans array_spans(const array_layout *layout, slab part);

/* Returns the number of elements in all frames of the array. */
int64_t array_element_count(const array_layout *layout);

/* Copies `count` numbers of `size` bytes, which lie `from_step` and `to_step` numbers apart. */
void copy_strided(const void *from, int64_t from_step, void *to, int64_t to_step, int64_t count,
                  size_t size);

/* Copies a frame out of an array in any order, into packed elements of `size` bytes. */
void array_gather_frame(const array_layout *layout, int64_t frame, const void *array, void *packed,
                        size_t size);

/* Copies a frame of packed elements of `size` bytes into an array in any order. */
void array_scatter_frame(const array_layout *layout, int64_t frame, const void *packed, void *array,
                         size_t size);

/* ---- Reading (read.c) --------------------------------------------------------------------- */

/* Gives the reader the shape of the array in its state, and checks the file's length against it.
 * A format calls this once it has parsed its header and set `data_offset`. */
clf_status array_open(clf_reader *reader, clf_error *err);

/* Reads bytes of the file. If the file is gzipped, `offset` counts in its decompressed content. */
clf_status array_read_bytes(clf_reader *reader, int64_t offset, void *to, size_t bytes,
                            clf_error *err);

/* Reads and decodes a slab, as a file_format's `read_slab`. */
clf_status array_read(clf_reader *reader, slab part, void *samples, clf_error *err);

/* Closes the reader's gzip stream, if it has one. */
void array_close_reader(clf_reader *reader);

/* ---- Writing (write.c) -------------------------------------------------------------------- */

/* Checks that the array is within the limit on samples, as a file_format's `check`. */
clf_status array_check(const clf_writer *writer, clf_error *err);

/* Prepares to write `array` at the file's current position. A format calls this once it has written
 * its header. It takes over the gzip stream, even on failure. The elements must have the image's
 * type, except that f16 may be stored as float32. */
clf_status array_begin(clf_writer *writer, stored_array array, clf_error *err);

/* Encodes and writes a slab, as a file_format's `write_slab`. */
clf_status array_write(clf_writer *writer, slab part, const void *samples, clf_error *err);

/* Ends the writer's gzip stream, if it has one. */
clf_status array_finish(clf_writer *writer, clf_error *err);

/* Frees what the writer's stored_array holds. */
void array_close_writer(clf_writer *writer);

/* These are the fields of a file_format that all array formats fill in alike. */
#define ARRAY_FUNCTIONS                                                                            \
    .read_slab = array_read, .check = array_check, .write_slab = array_write,                      \
    .finish = array_finish, .close_reader = array_close_reader, .close_writer = array_close_writer

#endif
