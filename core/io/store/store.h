/* Where the bytes of an image come from and go to: a file, a folder, or a standard stream.
 *
 * This folder knows nothing of formats. Its messages do not name the file, because the reader or
 * writer puts the path before each of them.
 */
#ifndef CLF_IO_STORE_H
#define CLF_IO_STORE_H

#include "base/base.h"

#include <errno.h>
#include <string.h>

/* Fails because a file is damaged, unsupported or inaccessible. */
#define BAD_FILE(err, ...) CLF_FAIL(err, CLF_ERROR_FILE, __VA_ARGS__)

/* Fails with the system's message for errno. */
#define SYSTEM_ERROR(err) BAD_FILE(err, "%s", strerror(errno))

/* ---- Standard streams (pipe.c) ------------------------------------------------------------ */

/* Returns whether `path` stands for a standard stream, as "-" and "-.png" do. */
bool is_pipe_path(const char *path);

/* Creates a spool: a temporary file that stands in for a pipe, because codecs need to seek. The
 * caller closes it, which also deletes it. */
clf_status spool_create(FILE **spool, clf_error *err);

/* Copies the rest of `from` to `to`, and flushes `to`. */
clf_status spool_copy(FILE *from, FILE *to, clf_error *err);

/* ---- Inputs (input.c) --------------------------------------------------------------------- */

typedef struct input_store {
    FILE *file;    /* This is NULL if the input is a folder. */
    int64_t bytes; /* This is the length of the file. */
} input_store;

/* Opens a regular file, a folder or standard input, which it reads to its end. `input` must be
 * zeroed. */
clf_status input_store_open(input_store *input, const char *path, clf_error *err);

/* Closes an input, whether or not it was opened successfully. */
void input_store_close(input_store *input);

/* ---- Outputs (output.c) ------------------------------------------------------------------- */

/* An output is a file or standard output. Nothing reaches either before the commit. The functions
 * below are called in the order in which they are declared, and the last two at any point. */
typedef struct output_store {
    FILE *file; /* The bytes are written here, between the opening and the closing. */
    bool is_pipe;
    bool is_waiting; /* The file is complete, and counts among those that wait for a commit. */
    char target[OS_PATH_BYTES]; /* This is the path with its links resolved. */
    os_mutex lock; /* It guards the two fields below against a thread that abandons the output. */
    os_atomic_file atomic;
    bool is_abandoned;
} output_store;

/* Initialises a zeroed output, which then needs output_store_destroy. */
void output_store_init(output_store *output);

/* Chooses the target, and checks that it could be written. This creates nothing. */
clf_status output_store_set_target(output_store *output, const char *path, clf_error *err);

/* Creates the temporary file, and sets `output->file`. */
clf_status output_store_open(output_store *output, clf_error *err);

/* Ends the writing. A full disk shows here at the latest. */
clf_status output_store_close(output_store *output, clf_error *err);

/* Puts the file in the target's place, or copies it to standard output. */
clf_status output_store_commit(output_store *output, clf_error *err);

/* Removes the unfinished file, so that opening it or committing it to a path fails from now on. Any
 * thread may call this while another one writes. */
void output_store_abandon(output_store *output);

/* Frees the output, and discards whatever was not committed. */
void output_store_destroy(output_store *output);

#endif
