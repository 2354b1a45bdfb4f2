/* Small services for the whole core and the file library: errors, memory and text.
 *
 * Nothing here has global state, so any thread may call these functions on objects of its own.
 */
#ifndef CLF_BASE_H
#define CLF_BASE_H

#include "os/os.h"

#include <clfilter/clfilter.h>
#include <clfilter/plugin.h>

#include <stdarg.h>

/* ---- Errors and warnings (error.c). An `err` may always be NULL. -------------------------- */

#define OUT_OF_MEMORY(err) CLF_FAIL(err, CLF_ERROR_MEMORY, "out of host memory")

/* Works as clf_error_set does, with a va_list. */
void error_set_v(clf_error *err, clf_status status, const char *format, va_list args);

/* If `status` is a failure, puts "`prefix`: " before its message. Returns `status`. */
clf_status error_within(clf_error *err, clf_status status, const char *prefix);

/* Describes a usage error as "`what` 'word'". The message goes on to suggest the closest of
 * `names`, or to list them all if none is close. */
void error_unknown(clf_error *err, const char *what, const char *word, const char *const *names,
                   size_t count);

/* The host's callback for warnings or for notes. With no callback, messages are dropped. */
typedef struct warnings {
    void (*callback)(void *user, const char *message);
    void *user;
} warnings;

/* Formats a message and hands it to the callback. */
CLF_PRINTF(2, 3) void warn(const warnings *sink, const char *format, ...);

/* Works as warn does, with a va_list, and puts "`subject`: " before the message. */
void warn_about(const warnings *sink, const char *subject, const char *format, va_list args);

/* ---- Memory (memory.c) -------------------------------------------------------------------- */

/* Copies a public struct whose first field is its size. The caller may have been built against
 * another release, so the fields that it lacks become zero. A size of 0 means
 * `first_release_size`, and a NULL `from` gives all zeros. */
void copy_versioned(void *to, size_t to_size, const void *from, size_t first_release_size);

/* This is the size of a struct up to and including one field. */
#define SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

/* An arena owns many allocations, which are all freed at once. A zeroed arena is empty. */
typedef struct arena {
    struct arena_block *blocks;
    size_t bytes; /* that were asked for so far */
} arena;

/* Returns zeroed memory for `count` items, or NULL if out of memory. */
void *arena_allocate(arena *pool, size_t count, size_t size);

/* Copies `length` characters and adds a zero byte. Returns NULL if out of memory. */
char *arena_string(arena *pool, const char *string, size_t length);

/* Frees all of the arena's memory, and leaves it empty. */
void arena_free(arena *pool);

/* A list is a growing array. A zeroed list is empty, and free(list.at) disposes of one. Setting
 * `count` to 0 empties a list but keeps its memory. */
#define LIST(type)                                                                                 \
    struct {                                                                                       \
        type *at;                                                                                  \
        size_t count, capacity;                                                                    \
    }

/* Makes room for `wanted` items in the array that `items_pointer` points to, as in
 * list_reserve(&list.at, &list.capacity, ...). Returns false if out of memory. */
bool list_reserve(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size);

/* Appends an item to a list. The expression is false if out of memory. */
#define LIST_PUSH(list, item)                                                                      \
    (list_reserve(&(list).at, &(list).capacity, (list).count + 1,                                  \
                  sizeof(__typeof__(*(list).at))) &&                                               \
     ((list).at[(list).count++] = (item), true))

/* ---- Text (text.c). None of this depends on the host program's locale. -------------------- */

/* A text is a growing string, which free(text.chars) disposes of. Once memory has run out it stays
 * `failed` and ignores further appends, so a writer needs to check only at the end. */
typedef struct text {
    char *chars;
    size_t length, capacity;
    bool failed;
} text;

/* Appends `length` characters, which may include zero bytes. */
void text_append(text *out, const char *chars, size_t length);

/* Appends what printf would print. */
CLF_PRINTF(2, 3) void text_format(text *out, const char *format, ...);

/* Some editors put these bytes at the start of a UTF-8 file. */
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* Returns whether two strings are equal, if the case of ASCII letters is ignored. */
bool same_name(const char *a, const char *b);

/* Returns whether `needle` occurs in `haystack`, if the case of ASCII letters is ignored. */
bool contains_name(const char *haystack, const char *needle);

/* Returns whether `name`, which may be NULL, could name a variable in C. */
bool is_identifier(const char *name);

/* Returns whether `c` is a space, a tab or a line break. */
bool is_blank(char c);

/* Takes the next item from a list such as "a|b|c", and moves `*rest` past it. The item is not
 * followed by a zero byte. Returns false when no item is left. */
bool next_item(const char **rest, char separator, const char **item, size_t *length);

/* Returns the 64-bit FNV-1a hash, which detects accidents but not attacks. */
uint64_t hash_bytes(const void *data, size_t bytes);

#endif
