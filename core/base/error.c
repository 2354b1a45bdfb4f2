/* Error messages, warnings and "did you mean". */
#include "base.h"

#include <stdio.h>
#include <string.h>

enum { MAX_COMPARED_LENGTH = 64, CASE_BIT = 'a' ^ 'A' };

void error_set_v(clf_error *err, clf_status status, const char *format, va_list args)
{
    if (!err)
        return;
    /* The arguments may include the old message, so the new one is formatted elsewhere first. */
    char message[sizeof err->message];
    vsnprintf(message, sizeof message, format, args);
    memcpy(err->message, message, strlen(message) + 1);
    err->status = status;
    err->text_offset = err->text_length = 0;
}

void clf_error_set(clf_error *err, clf_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    error_set_v(err, status, format, args);
    va_end(args);
}

clf_status error_within(clf_error *err, clf_status status, const char *prefix)
{
    if (status && err)
        clf_error_set(err, status, "%s: %s", prefix, err->message);
    return status;
}

void warn(const warnings *sink, const char *format, ...)
{
    if (!sink->callback)
        return;
    clf_error note;
    va_list args;
    va_start(args, format);
    error_set_v(&note, CLF_OK, format, args);
    va_end(args);
    sink->callback(sink->user, note.message);
}

void warn_about(const warnings *sink, const char *subject, const char *format, va_list args)
{
    clf_error note;
    error_set_v(&note, CLF_OK, format, args);
    warn(sink, "%s: %s", subject, note.message);
}

/* Counts the insertions, deletions, substitutions and swaps of neighbours that turn one word into
 * the other. Case does not count. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    uint8_t cost[MAX_COMPARED_LENGTH + 1][MAX_COMPARED_LENGTH + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            int64_t best = (int64_t)(i + j);
            if (i && j) {
                const bool differs = (a[i - 1] | CASE_BIT) != (b[j - 1] | CASE_BIT);
                best = clf_min(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = clf_min(best, cost[i - 1][j - 1] + differs);
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = clf_min(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[a_length][b_length];
}

/* Returns a word without a prefix in lower case, or NULL if it starts otherwise. */
static const char *without_prefix(const char *word, const char *prefix)
{
    for (; *prefix; word++, prefix++)
        if ((*word | CASE_BIT) != *prefix)
            return NULL;
    return word;
}

static size_t word_distance(const char *a, const char *b)
{
    return edit_distance(a, strnlen(a, MAX_COMPARED_LENGTH), b, strnlen(b, MAX_COMPARED_LENGTH));
}

/* Returns whether `a` is close to `b` only because it is that word with a prefix of the opposite
 * meaning, as "deconvolve" is to "convolve". */
static bool negates(const char *a, const char *b)
{
    static const char *const opposites[][2] = {
        {"de", ""},  {"un", ""},   {"dis", ""},    {"non", ""},    {"anti", ""},    {"in", ""},
        {"inv", ""}, {"de", "en"}, {"up", "down"}, {"min", "max"}, {"low", "high"}, {"in", "out"}};
    for (size_t i = 0; i < CLF_COUNT(opposites); i++) {
        const char *a_rest = without_prefix(a, opposites[i][0]);
        const char *b_rest = without_prefix(b, opposites[i][1]);
        if (a_rest && b_rest && !without_prefix(b, opposites[i][0]) &&
            word_distance(a_rest, b_rest) + 1 < word_distance(a, b))
            return true;
    }
    return false;
}

const char *clf_closest_name(const char *word, const char *const *names, size_t count)
{
    const size_t length = strnlen(word, MAX_COMPARED_LENGTH);
    const char *closest = NULL;
    /* A name counts as close if about two thirds of the word are right. */
    size_t least = (length + 1) / 3 + 1;
    for (size_t i = 0; i < count; i++) {
        const size_t name_length = strnlen(names[i], MAX_COMPARED_LENGTH);
        size_t distance = edit_distance(word, length, names[i], name_length);
        const size_t common = length < name_length ? length : name_length;
        /* An abbreviation, or the name with a suffix, counts as a single mistake. */
        if (common >= 3 && distance > 1 && strncmp(word, names[i], common) == 0)
            distance = 1;
        if (distance < least && !negates(word, names[i]) && !negates(names[i], word)) {
            least = distance;
            closest = names[i];
        }
    }
    return closest;
}

void error_unknown(clf_error *err, const char *what, const char *word, const char *const *names,
                   size_t count)
{
    if (!err)
        return;
    clf_error_set(err, CLF_ERROR_USAGE, "%s '%.200s'", what, word);
    const char *closest = clf_closest_name(word, names, count);
    if (closest)
        clf_error_set(err, CLF_ERROR_USAGE, "%s; did you mean '%s'?", err->message, closest);
    for (size_t i = 0; !closest && i < count; i++)
        clf_error_set(err, CLF_ERROR_USAGE, "%s%s%s", err->message, i ? ", " : "; choose from ",
                      names[i]);
}
