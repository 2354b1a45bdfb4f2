/* String helpers that ISO C lacks. The functions that return a string allocate it for free(),
 * and return NULL if out of memory. */
#ifndef CLF_COMMON_TEXT_H
#define CLF_COMMON_TEXT_H

#include <clfilter/types.h>

/* Returns a new string, formatted as by printf. */
CLF_PRINTF(1, 2) char *text_printf(const char *format, ...);

/* Returns a copy of the first `length` bytes of `text`, which must have that many. */
char *text_copy(const char *text, size_t length);

/* Returns `count` words as one string, with a space between each two. */
char *text_join(const char *const *words, size_t count);

/* Returns whether two strings are equal, apart from the case of their ASCII letters. */
bool text_equal_ignoring_case(const char *a, const char *b);

#endif
