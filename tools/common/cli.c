/* Reads options, prints warnings and chooses the exit status, in the same way for every tool. */
#include "cli.h"

#include "text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OPTIONS = 32 };

static clf_status unknown_option(const char *word, const struct option *options, clf_error *err)
{
    const char *names[MAX_OPTIONS];
    size_t count = 0;
    for (; count < MAX_OPTIONS && options[count].name; count++)
        names[count] = options[count].name;
    char name[64];
    const char *start = word + strspn(word, "-");
    snprintf(name, sizeof name, "%.*s", (int)strcspn(start, "="), start);
    const char *closest = clf_closest_name(name, names, count);
    if (closest)
        return WRONG_COMMAND(err, "unknown option '%s'; did you mean '--%s'?", word, closest);
    return WRONG_COMMAND(err, "unknown option '%s'; see --help", word);
}

clf_status next_option(int argc, char **argv, const char *letters, const struct option *options,
                       int *found, const char **value, clf_error *err)
{
    while (optind < argc && strcmp(argv[optind], "--") == 0)
        optind++;
    *found = NO_MORE_WORDS;
    if (optind >= argc)
        return CLF_OK;
    const char *word = argv[optind];
    const bool is_option = word[0] == '-' && (word[1] == '-' || isalpha((unsigned char)word[1]));
    if (!is_option) {
        *found = PLAIN_WORD;
        *value = argv[optind++];
        return CLF_OK;
    }
    /* "+" keeps getopt_long from reordering the words, and ":" from printing its own messages. */
    char short_options[MAX_OPTIONS];
    snprintf(short_options, sizeof short_options, "+:%s", letters);
    *found = getopt_long(argc, argv, short_options, options, NULL);
    *value = optarg;
    if (*found == ':')
        return WRONG_COMMAND(err, "%s needs a value", word);
    return *found == '?' ? unknown_option(word, options, err) : CLF_OK;
}

clf_status parse_count(const char *option, const char *value, int64_t max, int64_t *count,
                       clf_error *err)
{
    char *end;
    *count = strtoll(value, &end, 10);
    if (*end || *count < 1 || *count > max)
        return WRONG_COMMAND(err, "%s takes a whole number from 1 to %" PRId64 ", not '%s'", option,
                             max, value);
    return CLF_OK;
}

clf_status parse_size(const char *option, const char *value, uint64_t *bytes, clf_error *err)
{
    static const char prefixes[] = "KMGT";
    char *unit;
    double size = strtod(value, &unit);
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    if (prefix) {
        size = ldexp(size, 10 * (int)(prefix - prefixes + 1));
        unit += 1 + (unit[1] == 'i');
    }
    if ((*unit && !text_equal_ignoring_case(unit, "B")) || !(size >= 1 && size < 0x1p63))
        return WRONG_COMMAND(err, "%s takes a size such as 4M or 2G, not '%s'", option, value);
    *bytes = (uint64_t)size;
    return CLF_OK;
}

clf_status append_path(char **path, const char *folder, clf_error *err)
{
    char *longer = text_printf("%s%c%s", *path ? *path : "", OS_PATH_LIST_SEPARATOR, folder);
    if (!longer)
        return OUT_OF_MEMORY(err);
    free(*path);
    *path = longer;
    return CLF_OK;
}

size_t device_count(clf_context *ctx)
{
    size_t count = 0;
    while (clf_context_device_at(ctx, count, NULL))
        count++;
    return count;
}

void print_warning(void *user, const char *message)
{
    (void)user;
    os_print(stderr, "%s: warning: %s\n", os_program_name(), message);
}

int finish(clf_status status, const clf_error *err)
{
    const bool lost_output = fflush(stdout) || ferror(stdout);
    if (status || lost_output)
        os_print(stderr, "%s: %s\n", os_program_name(),
                 status ? err->message : "could not write to standard output");
    if (status == CLF_ERROR_USAGE)
        return EXIT_WRONG_COMMAND;
    return status || lost_output ? EXIT_FAILURE : EXIT_SUCCESS;
}
