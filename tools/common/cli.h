/* What the command-line tools share. */
#ifndef CLF_CLI_H
#define CLF_CLI_H

#include <clfilter/clfilter.h>

#include <getopt.h>

enum { EXIT_WRONG_COMMAND = 2 };

#define WRONG_COMMAND(err, ...) CLF_FAIL(err, CLF_ERROR_USAGE, __VA_ARGS__)
#define OUT_OF_MEMORY(err)      CLF_FAIL(err, CLF_ERROR_MEMORY, "out of host memory")

/* What next_option gives for a word that is not an option, and after the last word. */
enum { PLAIN_WORD = 1, NO_MORE_WORDS = -1 };

/* As getopt_long, but a word such as -1,0 is not an option, and a typo gets a suggestion. */
clf_status next_option(int argc, char **argv, const char *letters, const struct option *options,
                       int *found, const char **value, clf_error *err);

clf_status parse_count(const char *option, const char *value, int64_t max, int64_t *count,
                       clf_error *err);
/* Such as 4M or 1.5GiB, in powers of 1024. */
clf_status parse_size(const char *option, const char *value, uint64_t *bytes, clf_error *err);
/* Adds a folder to a list separated by colons, for free(). */
clf_status append_path(char **path, const char *folder, clf_error *err);

/* How many devices share the context's work; 0 if none can be opened. */
size_t device_count(clf_context *ctx);

/* For the library's `warn` callbacks. */
void print_warning(void *user, const char *message);

/* Prints a failure, checks standard output, and gives the exit status. */
int finish(clf_status status, const clf_error *err);

#endif
