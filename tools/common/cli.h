/* What the command-line tools share: reading options, printing warnings, and choosing the exit
 * status. */
#ifndef CLF_CLI_H
#define CLF_CLI_H

#include "os/process.h"

#include <clfilter/clfilter.h>

#include <getopt.h>

enum { EXIT_WRONG_COMMAND = 2 };

/* These two describe a failure in `err`, and give its status for the caller to return. */
#define WRONG_COMMAND(err, ...) CLF_FAIL(err, CLF_ERROR_USAGE, __VA_ARGS__)
#define OUT_OF_MEMORY(err)      CLF_FAIL(err, CLF_ERROR_MEMORY, "out of host memory")

/* next_option finds these for a word that is not an option, and after the last word. */
enum { PLAIN_WORD = 1, NO_MORE_WORDS = -1 };

/* Reads the next word of the command line, as getopt_long does with these short `letters` and
 * long `options`. It sets `found` to the option's letter, PLAIN_WORD or NO_MORE_WORDS, and
 * `value` to the option's value or the plain word. A word such as -1,0 counts as plain, and a
 * mistyped option fails with a suggestion. */
clf_status next_option(int argc, char **argv, const char *letters, const struct option *options,
                       int *found, const char **value, clf_error *err);

/* Reads the value of an option as a whole number from 1 to `max`. */
clf_status parse_count(const char *option, const char *value, int64_t max, int64_t *count,
                       clf_error *err);
/* Reads the value of an option as a size such as 4M or 1.5GiB, in powers of 1024. */
clf_status parse_size(const char *option, const char *value, uint64_t *bytes, clf_error *err);
/* Adds a folder to a search path. `*path` starts as NULL, and the caller frees it in the end. */
clf_status append_path(char **path, const char *folder, clf_error *err);

/* Returns how many devices share the context's work, or 0 if none can be opened. */
size_t device_count(clf_context *ctx);

/* Prints a warning on standard error. It suits the library's `warn` callbacks, and ignores
 * `user`. */
void print_warning(void *user, const char *message);

/* Ends a tool's work: prints the failure if there is one, checks that standard output was
 * written, and returns the exit status for main. */
int finish(clf_status status, const clf_error *err);

#endif
