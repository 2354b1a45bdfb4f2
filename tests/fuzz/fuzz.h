/* What the libFuzzer targets share. tools/dev/fuzz.sh builds and runs them. */
#ifndef FUZZ_H
#define FUZZ_H

#include <clfilter/io.h>

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition)    ((condition) ? (void)0 : broken(__FILE__, __LINE__, #condition))
#define REQUIRE_OK(call, err) ((call) ? broken(__FILE__, __LINE__, (err)->message) : (void)0)

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* ---- support.c ---------------------------------------------------------------------------- */

_Noreturn void broken(const char *file, int line, const char *problem);

/* Whether a call succeeded. A failure must have a message, and not blame the host's memory. */
bool succeeded(clf_status status, const clf_error *err);

/* For free(). It has no spare bytes, so that reading past its end is caught. */
char *text_of(const uint8_t *data, size_t size);

/* A folder that lasts as long as the process. */
const char *scratch_folder(void);
void scratch_path(char path[static PATH_MAX], const char *name);
void write_file(const char *path, const void *data, size_t size);
/* For free(). */
void *read_file(const char *path, size_t *size);

/* ---- plans.c ------------------------------------------------------------------------------ */

/* Has the inputs @in, @side and @volume, which are the nodes 1 to 3. */
enum { IN = 1, SIDE, VOLUME };
clf_graph *create_graph(void);

/* Plans the C references up to `result`, which may fail cleanly, and can run them. */
void check_plan(clf_graph *graph, clf_node result, bool runs);

/* ---- images.c ----------------------------------------------------------------------------- */

/* The file is refused cleanly, or reads alike whole and in parts, and again when it has been
 * written under `copy_name`. `axes` may be NULL. */
void check_image_file(const void *data, size_t size, const char *axes, const char *copy_name);

/* ---- tiff.c ------------------------------------------------------------------------------- */

/* Checks a small TIFF. The first byte chooses its pages, and the rest is its description. */
void check_described_tiff(const uint8_t *data, size_t size);

#endif
