/* Decides whether the core has the compiler unroll all loops of a stencil's function.
 *
 * A CPU's compiler vectorises only an innermost loop, which must be the one along the row, so the
 * function's own loops have to go. But compilers put no limit on a loop that they are told to
 * unroll, and take minutes over some thousands of turns. The size of the window does not tell how
 * many turns there are, so this file also reads the source, roughly. A wrong guess costs only time.
 */
#include "internal.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_UNROLLED_TURNS = 1024,
    MAX_LOOP_BOUND = 128, /* A loop that counts further fills a histogram or the like. */
    MAX_PLAIN_DEPTH = 3,  /* That is y, x and one more. Deeper loops put a window in a window. */
    MAX_OPEN_LOOPS = 16,
    MAX_FUNCTIONS = 64,
};

/* This is a function of the source, with the depth of its loops and of those that it calls. */
typedef struct function {
    const char *name;
    size_t length;
    int depth;
} function;

typedef struct loop_scan {
    function functions[MAX_FUNCTIONS]; /* The last one is being read. */
    int function_count;
    int braces, parentheses;   /* So many are open. */
    int loops[MAX_OPEN_LOOPS]; /* These are the values of `braces` where the open loops began. */
    int loop_count;
    int depth; /* This is the greatest depth so far. */
    bool has_long_loop;
} loop_scan;

static void note_depth(loop_scan *scan, int depth)
{
    depth = (int)clf_min(depth, MAX_OPEN_LOOPS);
    function *current = &scan->functions[clf_max(scan->function_count - 1, 0)];
    current->depth = (int)clf_max(current->depth, depth);
    scan->depth = (int)clf_max(scan->depth, depth);
}

/* Opens a loop, given the text after its `for`. A loop along z adds no depth, because it has one
 * turn in a picture, and few in any window that is unrolled. */
static void open_loop(loop_scan *scan, const char *head)
{
    bool is_along_z = false;
    for (const char *at = head; *at && *at != ')'; at++) {
        is_along_z |= at[0] == '.' && at[1] == 'z';
        scan->has_long_loop |= strchr("<=", *at) && strtol(at + 1, NULL, 10) > MAX_LOOP_BOUND;
    }
    if (!is_along_z && scan->loop_count < MAX_OPEN_LOOPS)
        scan->loops[scan->loop_count++] = scan->braces;
    note_depth(scan, scan->loop_count);
}

/* Notes a word that stands before '('. It starts a loop, a function or a call. */
static void read_word(loop_scan *scan, const char *word, size_t length)
{
    if (length == strlen("for") && strncmp(word, "for", length) == 0) {
        open_loop(scan, word + length);
    } else if (scan->braces == 0) {
        if (scan->parentheses == 0 && scan->function_count < MAX_FUNCTIONS)
            scan->functions[scan->function_count++] = (function){word, length, 0};
    } else {
        for (const function *f = scan->functions; f < scan->functions + scan->function_count; f++)
            if (f->length == length && strncmp(f->name, word, length) == 0)
                note_depth(scan, scan->loop_count + f->depth);
    }
}

static void read_mark(loop_scan *scan, char mark)
{
    scan->braces += (mark == '{') - (mark == '}');
    scan->parentheses += (mark == '(') - (mark == ')');
    const bool ends_statement = (mark == ';' || mark == '}') && scan->parentheses == 0;
    while (ends_statement && scan->loop_count && scan->loops[scan->loop_count - 1] >= scan->braces)
        scan->loop_count--;
}

static void scan_loops(loop_scan *scan, const char *at)
{
    while (*at) {
        const size_t length = strspn(at, NAME_CHARACTERS);
        if (strncmp(at, "//", 2) == 0) {
            at += strcspn(at, "\n");
        } else if (strncmp(at, "/*", 2) == 0) {
            const char *end = strstr(at + 2, "*/");
            at = end ? end + 2 : at + strlen(at);
        } else if (length) {
            if (at[length + strspn(at + length, " \t")] == '(')
                read_word(scan, at, length);
            at += length;
        } else {
            read_mark(scan, *at++);
        }
    }
}

/* Two requests to unroll one loop are an error, and a header may hold such a request too. */
static bool may_unroll_by_itself(const char *source)
{
    static const char *const signs[] = {"pragma unroll", "pragma nounroll", "clang loop",
                                        "unroll_hint",   "_UNROLL",         "CLF_VECTORISE",
                                        "\"unroll",      "include \"",      "include <"};
    for (size_t i = 0; i < CLF_COUNT(signs); i++)
        if (strstr(source, signs[i]))
            return true;
    return false;
}

static bool can_be_unrolled(const char *source, int64_t taps)
{
    if (may_unroll_by_itself(source))
        return false;
    loop_scan scan = {0};
    scan_loops(&scan, source);
    return !scan.has_long_loop &&
           (scan.depth <= MAX_PLAIN_DEPTH || taps * taps <= MAX_UNROLLED_TURNS);
}

bool stencil_is_unrolled(const stage *s, int64_t taps)
{
    const filter *owner = s->filter;
    return taps <= MAX_UNROLLED_TURNS && (!s->generated || can_be_unrolled(s->generated, taps)) &&
           can_be_unrolled(find_source(owner->plugin->sources, owner->about.stencil), taps);
}
