/* Builds graphs from pipeline text.
 *
 *     pipeline = chain {";" chain}
 *     chain    = step {"!" step}
 *     step     = "@" name {"@" name} | filter {name "=" value}
 *     value    = "@" name | quoted text | bare text | "$" name
 *
 * Blanks may surround every mark, and "#" starts a comment where a word could start. "$" has its
 * meaning only in a pipeline file.
 */
#include "graph.h"

#include <string.h>

/* Names are found by linear search, so this limit keeps the parsing of any text quick. */
enum { MAX_CHAINS = MAX_STAGES };

/* Word processors and web pages put these in the place of plain characters. The quotes must come
 * first, because check_characters looks for them alone. */
static const struct {
    const char *characters; /* in UTF-8 */
    const char *advice;
} lookalikes[] = {
    {"\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb", "a typographic quote; type ' or \""},
    {"\u2010\u2011\u2012\u2013\u2014\u2212", "a typographic minus or dash; type -"},
    {"\u00a0\u2007\u202f", "a no-break space; type a plain space"},
    {"\u2002\u2003\u2009\u200a\u3000", "a typographic space; type a plain space"},
    {"\u00ad\u200b\u200e\u200f\u2060\ufeff", "an invisible character; delete it"},
};

typedef struct parser {
    clf_graph *graph;
    const char *start, *at;
    const char *word, *word_end; /* An error points at this part of the text. */
    const file_arguments *file;  /* NULL unless the text is a pipeline file's */
    clf_error *err;
} parser;

/* Skips blanks and comments, and returns the next character without taking it. */
static char peek(parser *p)
{
    for (;; p->at++) {
        if (*p->at == '#')
            p->at += strcspn(p->at, "\r\n");
        if (!is_blank(*p->at))
            return *p->at;
    }
}

static bool ends_step(char c)
{
    return c == '\0' || c == '!' || c == ';';
}

/* Takes the next character if it is `mark`. */
static bool accept(parser *p, char mark)
{
    if (peek(p) != mark)
        return false;
    p->word = p->at;
    p->word_end = ++p->at;
    return true;
}

static clf_status keep_word(parser *p, const char *begin, const char *end, const char **copy)
{
    *copy = arena_string(&p->graph->memory, begin, (size_t)(end - begin));
    return *copy ? CLF_OK : OUT_OF_MEMORY(p->err);
}

/* Fails if the first character of `copy` is among the first `kinds` entries of `lookalikes`.
 * `begin` is where that character stands in the pipeline text. */
static clf_status refuse_lookalike(parser *p, const char *begin, const char *copy, size_t kinds)
{
    /* In UTF-8 the first byte tells a character's length, and all lookalikes take 2 or 3. */
    const size_t bytes = (*copy & 0xf0) == 0xe0 ? 3 : (*copy & 0xe0) == 0xc0 ? 2 : 0;
    char character[4] = "";
    strncat(character, copy, bytes);
    for (size_t i = 0; bytes && i < kinds && strlen(character) == bytes; i++) {
        if (strstr(lookalikes[i].characters, character)) {
            p->word = begin;
            p->word_end = begin + bytes;
            return CLF_FAIL(p->err, CLF_ERROR_USAGE, "this is %s", lookalikes[i].advice);
        }
    }
    return CLF_OK;
}

static clf_status refuse_lookalikes(parser *p, const char *begin, const char *copy)
{
    for (size_t i = 0; copy[i]; i++)
        if (copy[i] & 0x80)
            CLF_TRY(refuse_lookalike(p, begin + i, copy + i, CLF_COUNT(lookalikes)));
    return CLF_OK;
}

static clf_status read_name(parser *p, const char *expected, const char **name)
{
    peek(p);
    p->word = p->at;
    while (!ends_step(*p->at) && !is_blank(*p->at) && *p->at != '=')
        p->at++;
    p->word_end = p->at;
    if (p->word == p->word_end)
        return CLF_FAIL(p->err, CLF_ERROR_USAGE, "expected %s", expected);
    CLF_TRY(keep_word(p, p->word, p->word_end, name));
    CLF_TRY(refuse_lookalikes(p, p->word, *name));
    if (p->word_end - p->word > MAX_NAME_BYTES)
        return CLF_FAIL(p->err, CLF_ERROR_USAGE, "expected %s, of at most %d characters", expected,
                        MAX_NAME_BYTES);
    return CLF_OK;
}

/* An optional input of a pipeline file that is not connected gives 0, or fails if `is_needed`. */
static clf_status read_node(parser *p, bool is_needed, clf_node *node)
{
    const char *name;
    CLF_TRY(read_name(p, "an image's name after '@'", &name));
    const int port = p->file ? find_input(p->file->filter, name) : -1;
    *node = 0;
    if (port >= 0 && !p->file->types[port])
        return is_needed ? CLF_FAIL(p->err, CLF_ERROR_USAGE, "the input %s=@name is missing", name)
                         : CLF_OK;
    return clf_graph_find(p->graph, name, node, p->err);
}

/* Fails unless the node at the start of a chain is an image. */
static clf_status check_source(const parser *p, clf_node node)
{
    return check_image_node(node, p->graph->node_count, &p->graph->named, p->err);
}

static clf_status read_quoted(parser *p, const char **value)
{
    const char *closing = strchr(p->at + 1, *p->at);
    p->word = p->at;
    p->word_end = closing ? closing + 1 : p->at + 1;
    if (!closing)
        return CLF_FAIL(p->err, CLF_ERROR_USAGE, "this quote is never closed");
    p->at = p->word_end;
    return keep_word(p, p->word + 1, closing, value);
}

/* Copies a value. With `has_comments`, any comments inside it become blanks. */
static clf_status keep_value(parser *p, const char *begin, const char *end, bool has_comments,
                             const char **value)
{
    if (end == begin)
        return CLF_FAIL(p->err, CLF_ERROR_USAGE, "expected a value after '='");
    p->word = begin;
    p->word_end = end;
    CLF_TRY(keep_word(p, begin, end, value));
    for (char *comment = (char *)*value; has_comments && (comment = strchr(comment, '#'));)
        memset(comment, ' ', strcspn(comment, "\r\n"));
    return CLF_OK;
}

/* Reads a value without quotes, which ends at a blank. A list of numbers goes on past blanks and
 * comments that stand beside a comma or a slash. */
static clf_status read_bare(parser *p, bool is_list, const char **value)
{
    const char *begin = p->at, *end;
    do {
        while (!ends_step(*p->at) && !is_blank(*p->at) && !(is_list && *p->at == '#'))
            p->at++;
        end = p->at;
    } while (is_list && !ends_step(peek(p)) && (strchr(",/", end[-1]) || strchr(",/", *p->at)));
    return keep_value(p, begin, end, is_list, value);
}

/* Returns whether the next word names an argument of the filter, and is followed by '='. */
static bool starts_argument(const parser *p, const filter *used)
{
    char name[MAX_NAME_BYTES + 1] = "";
    size_t length = 0;
    for (; length < MAX_NAME_BYTES && p->at[length] != '=' && p->at[length] > ' '; length++)
        name[length] = p->at[length];
    const char *mark = p->at + length + strspn(p->at + length, " \t");
    return mark[0] == '=' && mark[1] != '=' &&
           (find_param(used, name) >= 0 || find_input(used, name) > 0);
}

static bool ends_formula(const char *at)
{
    return ends_step(*at) && strncmp(at, "!=", 2) != 0;
}

/* A shell has often taken a formula's quotes away. So a formula goes on past blanks and "!=", up to
 * the filter's next argument or the end of the step. */
static clf_status read_formula(parser *p, const filter *used, const char **value)
{
    const char *begin = p->at, *end;
    do {
        while (!ends_formula(p->at) && !is_blank(*p->at) && *p->at != '#')
            p->at++;
        end = p->at;
        peek(p);
    } while (!ends_formula(p->at) && !starts_argument(p, used));
    return keep_value(p, begin, end, true, value);
}

/* Refuses lookalikes in a value. Free text, such as a path, may hold any character, so there only
 * a typographic quote at the start is refused. */
static clf_status check_characters(parser *p, const clf_param *param, const char *value)
{
    const bool is_quoted = *p->word == '"' || *p->word == '\'';
    if (param->type != CLF_PARAM_TEXT)
        return refuse_lookalikes(p, p->word + is_quoted, value);
    return is_quoted ? CLF_OK : refuse_lookalike(p, p->word, value, 1);
}

/* Reads "$name" as a whole value. The value is handed on as it is, and never becomes text. */
static clf_status read_reference(parser *p, clf_arg *arg)
{
    const char *reference;
    p->at++;
    CLF_TRY(read_name(p, "a parameter's name after '$'", &reference));
    return file_argument(p->file, reference, arg, p->err);
}

/* Reads the value of `param`, which is NULL for an input port. */
static clf_status read_value(parser *p, const filter *used, const clf_param *param, clf_arg *arg)
{
    const bool is_formula = param && param->type == CLF_PARAM_FORMULA;
    if (accept(p, '@'))
        return read_node(p, false, &arg->image);
    if (p->file && peek(p) == '$' && !is_formula)
        return read_reference(p, arg);
    if (peek(p) == '"' || peek(p) == '\'')
        CLF_TRY(read_quoted(p, &arg->text));
    else if (is_formula)
        CLF_TRY(read_formula(p, used, &arg->text));
    else
        CLF_TRY(read_bare(p, param && param_takes_lists(param), &arg->text));
    if (param)
        CLF_TRY(check_characters(p, param, arg->text));
    if (p->file && is_formula)
        return fill_in_formula(p->file, &arg->text, &p->graph->memory, p->err);
    if (p->file && param && param->type != CLF_PARAM_TEXT && strchr(arg->text, '$'))
        return refuse_partial_reference(param->name, p->err);
    return CLF_OK;
}

static clf_status parse_argument(parser *p, call *use)
{
    clf_arg arg = {0};
    CLF_TRY(read_name(p, "a parameter's name", &arg.name));
    const filter *used = use->filter;
    const int index = find_param(used, arg.name);
    if (peek(p) != '=' && index < 0 && find_input(used, arg.name) <= 0) {
        if (arg.name[0] == '@' || registry_lookup(p->graph->filters, arg.name))
            return CLF_FAIL(p->err, CLF_ERROR_USAGE, "put '!' before '%s'", arg.name);
        if (!is_identifier(arg.name))
            return CLF_FAIL(p->err, CLF_ERROR_USAGE, "expected name=value, not '%.40s'", arg.name);
    }
    CLF_TRY(call_check_name(used, arg.name, p->err));
    if (!accept(p, '='))
        return CLF_FAIL(p->err, CLF_ERROR_USAGE, "%s needs '=' and a value", arg.name);

    CLF_TRY(read_value(p, used, index >= 0 ? &used->about.params[index] : NULL, &arg));
    const bool is_left_out = !arg.text && !arg.numbers && !arg.image;
    if (is_left_out)
        return CLF_OK;
    return call_set(use, &arg, &p->graph->named, &p->graph->memory, p->err);
}

static clf_status parse_arguments(parser *p, call *use)
{
    const char *name = p->word, *name_end = p->word_end;
    while (!ends_step(peek(p)))
        CLF_TRY(parse_argument(p, use));
    p->word = name;
    p->word_end = name_end;
    return call_finish(use, &p->graph->memory, p->err);
}

/* Parses a filter with its arguments. `*node` is the source, or 0 for @in, and becomes the result.
 */
static clf_status parse_stage(parser *p, clf_node *node, int *output_count)
{
    const char *name;
    const filter *used;
    call use;
    CLF_TRY(read_name(p, "a filter", &name));
    const size_t offset = (size_t)(p->word - p->start);
    const filter *asker = p->file ? p->file->filter : NULL;
    CLF_TRY(registry_find(p->graph->filters, asker, name, &used, p->err));
    if (!*node)
        CLF_TRY(clf_graph_find(p->graph, "in", node, p->err));
    CLF_TRY(check_source(p, *node));
    CLF_TRY(call_begin(&use, used, *node, &p->graph->memory, p->err));
    CLF_TRY(error_within(p->err, parse_arguments(p, &use), used->about.name));
    use.text_offset = offset;
    *output_count = used->output_count;
    return graph_append(p->graph, use, node, p->err);
}

/* Names the outputs of the stage before, in order. The first '@' has been read. */
static clf_status parse_labels(parser *p, clf_node first, int output_count)
{
    int labelled = 0;
    do {
        const char *name;
        CLF_TRY(read_name(p, "a name after '@'", &name));
        CLF_TRY(graph_label(p->graph, name, first + labelled++, p->err));
    } while (labelled < output_count && accept(p, '@'));
    return CLF_OK;
}

static clf_status parse_chain(parser *p, clf_node *node)
{
    int output_count = 1;
    *node = 0;
    do {
        if (!accept(p, '@'))
            CLF_TRY(parse_stage(p, node, &output_count));
        else if (*node)
            CLF_TRY(parse_labels(p, *node, output_count));
        else
            CLF_TRY(read_node(p, true, node));
        CLF_TRY(check_source(p, *node));
    } while (accept(p, '!'));
    if (ends_step(peek(p)))
        return CLF_OK;
    const char *stray;
    CLF_TRY(read_name(p, "'!' or ';'", &stray));
    return CLF_FAIL(p->err, CLF_ERROR_USAGE, "put '!' or ';' before '%.40s'", stray);
}

static clf_status parse_pipeline(parser *p, clf_node *result)
{
    *result = 0;
    for (int chains = 0; peek(p);) {
        if (accept(p, ';'))
            continue;
        if (chains++ == MAX_CHAINS)
            return CLF_FAIL(p->err, CLF_ERROR_USAGE, "a pipeline has at most %d chains",
                            MAX_CHAINS);
        CLF_TRY(parse_chain(p, result));
    }
    return *result ? CLF_OK : clf_graph_find(p->graph, "in", result, p->err);
}

static clf_status parse(clf_graph *graph, const char *pipeline, const file_arguments *file,
                        clf_node *result, clf_error *err)
{
    parser p = {.graph = graph, .start = pipeline, .at = pipeline, .file = file, .err = err};
    if (strncmp(pipeline, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        p.at += strlen(BYTE_ORDER_MARK);
    const clf_status status = parse_pipeline(&p, result);
    if (status && err && p.word) {
        err->text_offset = (size_t)(p.word - p.start);
        err->text_length = (size_t)clf_max(p.word_end - p.word, 1);
    }
    return status;
}

clf_status clf_graph_parse(clf_graph *graph, const char *pipeline, clf_node *result, clf_error *err)
{
    if (!pipeline)
        return CLF_FAIL(err, CLF_ERROR_USAGE, "the pipeline text is NULL");
    return parse(graph, pipeline, NULL, result, err);
}

clf_status graph_parse_file(clf_graph *graph, const file_arguments *given, clf_node *result,
                            clf_error *err)
{
    return parse(graph, given->filter->file->contents, given, result, err);
}
