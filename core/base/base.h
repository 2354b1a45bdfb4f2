/* Small services for the whole core: errors, memory and text. */
#ifndef CLF_BASE_H
#define CLF_BASE_H

#include "os/os.h"

#include <clfilter/clfilter.h>
#include <clfilter/plugin.h>

#include <stdarg.h>

#define OUT_OF_MEMORY(err) CLF_FAIL(err, CLF_ERROR_MEMORY, "out of host memory")

void error_set_v(clf_error *err, clf_status status, const char *format, va_list args);

/* Puts "`prefix`: " before the message of a failure, and returns `status`. */
clf_status error_within(clf_error *err, clf_status status, const char *prefix);

/* Fails with "`what` 'word'", then the closest of `names`, or all of them if none is close. */
void error_unknown(clf_error *err, const char *what, const char *word, const char *const *names,
                   size_t count);

typedef struct warnings {
    void (*callback)(void *user, const char *message);
    void *user;
} warnings;

CLF_PRINTF(2, 3) void warn(const warnings *sink, const char *format, ...);

/* Copies a public struct that starts with its size, which another release may have set. */
void copy_versioned(void *to, size_t to_size, const void *from, size_t first_release_size);
#define SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

/* Zeroed allocations that are all freed at once. */
typedef struct arena {
    struct arena_block *blocks;
} arena;

void *arena_allocate(arena *pool, size_t count, size_t size);
char *arena_string(arena *pool, const char *string, size_t length);
void arena_free(arena *pool);

/* A growing array. Setting `count` to 0 empties it and keeps its memory. */
#define LIST(type)                                                                                 \
    struct {                                                                                       \
        type *at;                                                                                  \
        size_t count, capacity;                                                                    \
    }

bool list_reserve(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size);

/* False if out of memory. */
#define LIST_PUSH(list, item)                                                                      \
    (list_reserve(&(list).at, &(list).capacity, (list).count + 1,                                  \
                  sizeof(__typeof__(*(list).at))) &&                                               \
     ((list).at[(list).count++] = (item), true))

/* A growing string. After running out of memory it stays `failed`, and appends do nothing. */
typedef struct text {
    char *chars;
    size_t length, capacity;
    bool failed;
} text;

void text_append(text *out, const char *chars, size_t length);
CLF_PRINTF(2, 3) void text_format(text *out, const char *format, ...);

/* What some editors put at the start of a UTF-8 file. */
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* These ignore the host program's locale. */
bool same_name(const char *a, const char *b);
bool contains_name(const char *haystack, const char *needle);
bool is_identifier(const char *name);
bool is_blank(char c);

/* Takes the next item of a list such as "a|b|c" and moves `*rest` on; false after the last. */
bool next_item(const char **rest, char separator, const char **item, size_t *length);

uint64_t hash_bytes(const void *data, size_t bytes);

#endif
