/* Helpers for the libFuzzer targets in targets/. tools/dev/fuzz.sh builds and runs them. */
#ifndef FUZZ_H
#define FUZZ_H

#include <clfilter/io.h>

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* These macros abort, which libFuzzer reports, if a condition is false or a call fails. */
#define REQUIRE(condition)    ((condition) ? (void)0 : broken(__FILE__, __LINE__, #condition))
#define REQUIRE_OK(call, err) ((call) ? broken(__FILE__, __LINE__, (err)->message) : (void)0)

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* ---- support.c ---------------------------------------------------------------------------- */

/* Prints the problem and its place in the source, and aborts. */
_Noreturn void broken(const char *file, int line, const char *problem);

/* Returns whether a call succeeded. Aborts if it failed without a complete message, or for lack of
 * memory, which no small input may cause. */
bool succeeded(clf_status status, const clf_error *err);

/* Returns the input as a string, which the caller frees. The allocation has no extra bytes, so ASan
 * catches a read past the string's end. */
char *text_of(const uint8_t *data, size_t size);

/* Returns the path of a temporary folder that is removed when the process exits. */
const char *scratch_folder(void);

/* Stores in `path` the path of the file `name` in the temporary folder. */
void scratch_path(char path[static PATH_MAX], const char *name);

/* Replaces the contents of a file, or aborts. */
void write_file(const char *path, const void *data, size_t size);

/* Returns the contents of a file, which the caller frees, or aborts. */
void *read_file(const char *path, size_t *size);

/* ---- plans.c ------------------------------------------------------------------------------ */

/* The nodes of the inputs @in, @side and @volume in a graph from create_graph. */
enum { IN = 1, SIDE, VOLUME };

/* Returns a graph with three inputs and no stages, which the caller destroys. */
clf_graph *create_graph(void);

/* Plans the graph's C references with `result` as the output. Planning may fail with a message. If
 * it succeeds and `runs` is true, running the plan must succeed too. */
void check_plan(clf_graph *graph, clf_node result, bool runs);

/* ---- images.c ----------------------------------------------------------------------------- */

/* Reads `data` as an image file. The file must be refused with a message, or else give the same
 * samples when read whole, in part, and from a copy written as `copy_name`. `axes` may be NULL. */
void check_image_file(const void *data, size_t size, const char *axes, const char *copy_name);

/* ---- tiff.c ------------------------------------------------------------------------------- */

/* Calls check_image_file on a small valid TIFF. The first byte of `data` chooses the layout of its
 * pages, and the other bytes become its ImageDescription tag. */
void check_described_tiff(const uint8_t *data, size_t size);

#endif
