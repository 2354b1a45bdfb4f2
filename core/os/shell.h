/* What a shell would do for a program that is given a quoted pattern of paths: it expands the
 * wildcards, and makes folders as `mkdir -p` does. */
#ifndef CLF_OS_SHELL_H
#define CLF_OS_SHELL_H

#include <stdbool.h>
#include <stddef.h>

/* The paths that match a pattern. A zeroed os_matches is empty. */
typedef struct os_matches {
    char **paths;
    size_t count;
} os_matches;

/* Finds the paths that match a pattern, in the order of strcmp, whatever the locale. The
 * wildcards are `*`, `?` and `[...]`. On POSIX, a backslash makes the next character an ordinary
 * one. On Windows it separates names, and case is ignored. There may be no match. Returns false if
 * out of memory. Free the result with os_free_matches in either case. */
bool os_match_paths(const char *pattern, os_matches *matches);

/* Frees the paths, and leaves `matches` empty. */
void os_free_matches(os_matches *matches);

enum { OS_QUOTED_BYTES = 4 };

/* Writes the text that matches just the character `c` in a pattern, and returns its length. */
size_t os_quote_in_pattern(char c, char quoted[OS_QUOTED_BYTES]);

/* Creates the folders that lead to a file, with the permissions that the user's new folders
 * usually get. A failure shows when the file is opened. */
void os_make_output_folders(const char *path);

#endif
