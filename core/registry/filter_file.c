/* Makes a descriptor from the header of a stencil file or a pipeline file.
 *
 * The header is a run of comment lines, which start with // in a stencil and with # in a pipeline:
 *
 *     clfilter KIND: summary
 *     param NAME TYPE [default=V] [min=N] [max=N] [choices=A|B] [optional]: help
 *     input NAME [optional]: help
 *     radius: R[,R[,R]]
 *     output: TYPE
 *     border: MODE
 *     notes: text
 *     example [3d]: arguments
 *
 * It ends at the first line that is no comment, or is an empty one.
 */
#include "registry.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#define INVALID(err, ...) CLF_FAIL(err, CLF_ERROR_PLUGIN, __VA_ARGS__)

enum { MAX_EXAMPLES = 32, MAX_FILTER_NAME_BYTES = 63 };

/* This holds a header's entries, and the parts of the descriptor that they become. */
typedef struct header {
    filter_file file;
    clf_plugin_info plugin;
    clf_source sources[2];
    clf_filter about;
    clf_param params[MAX_PARAMS + 1];
    clf_port inputs[MAX_PORTS + 1];
    clf_example examples[MAX_EXAMPLES + 1];
    int param_count, input_count, example_count;
} header;

typedef struct reader {
    header *made;
    arena *memory;
    text notes;
    int line;
    char *words; /* These are the unread words before the line's colon. */
    char *value; /* This is the text after that colon. */
    char *radius;
    int radius_line;
    bool has_border, has_output;
    clf_error *err;
} reader;

/* ---- Lines and words ---------------------------------------------------------------------- */

static const char *after_blanks(const char *at)
{
    return at + strspn(at, " \t");
}

/* Returns the text of a line that is a comment, or else NULL. */
static const char *comment_in(const char *line, bool is_pipeline)
{
    const char *mark = is_pipeline ? "#" : "//";
    line = after_blanks(line);
    return strncmp(line, mark, strlen(mark)) ? NULL : after_blanks(line + strspn(line, mark));
}

/* Returns what follows `word` and any blanks, or NULL if `at` is NULL or starts otherwise. */
static const char *after_word(const char *at, const char *word)
{
    return at && strncmp(at, word, strlen(word)) == 0 ? after_blanks(at + strlen(word)) : NULL;
}

static bool starts_header(const char *line, bool is_pipeline)
{
    const char *kind = after_word(comment_in(line, is_pipeline), "clfilter");
    const char *rest = after_word(kind, is_pipeline ? "pipeline" : "stencil");
    return rest && strchr(":\r\n", *rest);
}

static const char *without_byte_order_mark(const char *contents)
{
    const size_t length = strlen(BYTE_ORDER_MARK);
    return strncmp(contents, BYTE_ORDER_MARK, length) == 0 ? contents + length : contents;
}

/* Returns the first line of the header, or NULL if there is none. */
static const char *find_header(const char *contents, bool *is_pipeline)
{
    for (const char *line = without_byte_order_mark(contents); *line;) {
        *is_pipeline = starts_header(line, true);
        if (*is_pipeline || starts_header(line, false))
            return line;
        line += strcspn(line, "\r\n");
        line += *line != '\0';
    }
    return NULL;
}

bool has_filter_header(const char *contents)
{
    bool is_pipeline;
    return find_header(contents, &is_pipeline) != NULL;
}

int filter_file_line(const filter_file *file, size_t offset)
{
    int line = 1;
    for (size_t i = 0; i < offset && file->contents[i]; i++)
        line += file->contents[i] == '\n';
    return line;
}

/* Returns a copy in which every line ends with "\n" alone, or NULL if out of memory. */
static char *with_plain_line_ends(const char *contents, arena *memory)
{
    char *copy = arena_allocate(memory, strlen(contents) + 1, 1), *to = copy;
    for (const char *from = without_byte_order_mark(contents); copy && *from; from++)
        if (*from != '\r' || from[1] != '\n')
            *to++ = (char)(*from == '\r' ? '\n' : *from);
    return copy;
}

static char *trimmed(char *string)
{
    string += strspn(string, " \t");
    for (size_t length = strlen(string); length && is_blank(string[length - 1]);)
        string[--length] = '\0';
    return string;
}

/* Returns the first of `marks` that is not between quotes, or else the end of the string. */
static char *find_unquoted(char *at, const char *marks)
{
    for (; *at && !strchr(marks, *at); at++)
        if ((*at == '"' || *at == '\'') && strchr(at + 1, *at))
            at = strchr(at + 1, *at);
    return at;
}

/* Takes the next word before the colon. It is empty if none is left. */
static char *next_word(reader *r)
{
    char *word = r->words + strspn(r->words, " \t");
    r->words = find_unquoted(word, " \t");
    if (*r->words)
        *r->words++ = '\0';
    return word;
}

static char *unquoted(char *value)
{
    const size_t length = strlen(value);
    if (length < 2 || !strchr("\"'", *value) || value[length - 1] != *value)
        return value;
    value[length - 1] = '\0';
    return value + 1;
}

/* Finds a word among `count` names, or fails with a message that suggests one. */
static clf_status choose(const reader *r, const char *what, const char *word,
                         const char *const *names, size_t count, size_t *index)
{
    for (*index = 0; *index < count; ++*index)
        if (same_name(names[*index], word))
            return CLF_OK;
    error_unknown(r->err, what, word, names, count);
    return CLF_ERROR_PLUGIN;
}

/* ---- Parameters and inputs ---------------------------------------------------------------- */

/* Returns the index of the parameter of this name, or -1. */
static int param_called(const header *h, const char *name)
{
    return find_param(&(filter){.about.params = h->params, .param_count = h->param_count}, name);
}

static clf_status check_new_name(const reader *r, const char *name)
{
    const header *h = r->made;
    const filter so_far = {.about.inputs = h->inputs, .input_count = h->input_count};
    if (!is_identifier(name) || strlen(name) > MAX_FILTER_NAME_BYTES)
        return INVALID(r->err, "'%.80s' cannot be a name: use up to %d letters, digits and '_'",
                       name, MAX_FILTER_NAME_BYTES);
    if (param_called(h, name) >= 0 || find_input(&so_far, name) >= 0)
        return INVALID(r->err, "the filter has a parameter or an input called %s already", name);
    return CLF_OK;
}

static clf_status add_param(reader *r, clf_param param)
{
    header *h = r->made;
    CLF_TRY(check_new_name(r, param.name));
    if (h->param_count == MAX_PARAMS)
        return INVALID(r->err, "a filter has at most %d parameters", MAX_PARAMS);
    h->params[h->param_count++] = param;
    const filter so_far = {.about.params = h->params, .param_count = h->param_count};
    return check_param(&so_far, h->param_count - 1, r->memory, r->err);
}

static clf_status read_limit(const reader *r, const char *name, const char *string, double *limit)
{
    clf_value value;
    const clf_param any_number = {.name = name, .type = CLF_PARAM_FLOAT};
    CLF_TRY(value_from_text(&any_number, string, r->memory, &value, r->err));
    *limit = value.number;
    return CLF_OK;
}

/* Reads what follows a parameter's type. A limit that is left out is that of the type. */
static clf_status read_settings(reader *r, clf_param *param)
{
    enum { DEFAULT, MIN, MAX, CHOICES, OPTIONAL_WORD };
    static const char *const names[] = {"default", "min", "max", "choices", "optional"};
    const double widest = param_takes_whole_numbers(param) ? (double)INT32_MAX : (double)FLT_MAX;
    double min = -widest, max = widest;
    for (char *word; *(word = next_word(r));) {
        char *equals = strchr(word, '=');
        if (equals)
            *equals = '\0';
        size_t setting;
        CLF_TRY(choose(r, "unknown setting", word, names, CLF_COUNT(names), &setting));
        if (setting == OPTIONAL_WORD && equals)
            return INVALID(r->err, "optional takes no value");
        if (setting != OPTIONAL_WORD && (!equals || !equals[1]))
            return INVALID(r->err, "write %s=VALUE, with no blanks", word);
        if (setting == OPTIONAL_WORD)
            param->optional = true;
        else if (setting == DEFAULT)
            param->fallback = unquoted(equals + 1);
        else if (setting == CHOICES)
            param->choices = unquoted(equals + 1);
        else
            CLF_TRY(read_limit(r, word, equals + 1, setting == MIN ? &min : &max));
    }
    if (min < -widest || max > widest || (min == 0 && max == 0))
        return INVALID(r->err, "%s cannot range from %.10g to %.10g", param->name, min, max);
    if (min > -widest || max < widest) {
        param->min = min;
        param->max = max;
    }
    return CLF_OK;
}

/* A stencil's parameter becomes a field in OpenCL C, so its name must be free there. */
static clf_status check_field(const reader *r, const clf_param *param)
{
    static const char reserved[] =
        "auto bool break case char const constant continue default do double else enum extern "
        "false float for generic global goto half if inline int kernel local long pipe private "
        "read_only read_write register restrict return short signed sizeof static struct switch "
        "true typedef union unsigned void volatile while write_only";
    if (!stencil_field_type(param) || param->optional)
        return INVALID(r->err,
                       "a stencil's parameter cannot be optional, text, a list or a matrix");
    const char *rest = reserved, *word;
    for (size_t length; next_item(&rest, ' ', &word, &length);)
        if (length == strlen(param->name) && strncmp(word, param->name, length) == 0)
            return INVALID(r->err, "OpenCL C reserves the word '%s'; rename the parameter",
                           param->name);
    return CLF_OK;
}

static clf_status read_param(reader *r)
{
    /* These are in the order of clf_param_type. */
    static const char *const types[] = {"float",    "int",        "bool",     "choice",
                                        "text",     "float_axes", "int_axes", "float_list",
                                        "int_list", "matrix",     "formula"};
    clf_param param = {.name = next_word(r), .help = r->value};
    const char *type_name = next_word(r);
    if (!*type_name)
        return INVALID(r->err, "write a parameter as 'param NAME TYPE default=VALUE: help'");
    size_t type;
    CLF_TRY(choose(r, "unknown type", type_name, types, CLF_COUNT(types), &type));
    param.type = (clf_param_type)(CLF_PARAM_FLOAT + type);
    param.flags = param.type == CLF_PARAM_FLOAT ? CLF_PARAM_VARIES : 0;
    CLF_TRY(read_settings(r, &param));
    if (r->made->file.is_pipeline)
        param.flags |= param.type == CLF_PARAM_TEXT ? CLF_PARAM_TAKES_DATA : 0;
    else
        CLF_TRY(check_field(r, &param));
    return add_param(r, param);
}

static clf_status read_input(reader *r)
{
    header *h = r->made;
    if (!h->file.is_pipeline)
        return INVALID(r->err, "a stencil has one input; combine images in a pipeline file");
    /* The pipeline's own stages decide which types they take. */
    clf_port port = {.name = next_word(r), .help = r->value, .types = CLF_ALL_TYPES};
    CLF_TRY(check_new_name(r, port.name));
    const char *word = next_word(r);
    port.optional = same_name(word, "optional");
    if (*word && !port.optional)
        return INVALID(r->err,
                       "write an input as 'input NAME: help' or 'input NAME optional: help'");
    if (h->input_count == MAX_PORTS)
        return INVALID(r->err, "a filter has at most %d inputs", MAX_PORTS);
    h->inputs[h->input_count++] = port;
    return CLF_OK;
}

/* Adds the parameters `border` and `value`. */
static clf_status add_border(reader *r, const char *fallback)
{
    clf_param added[] = {CLF_BORDER_PARAMS};
    added[0].fallback = fallback;
    r->has_border = true;
    CLF_TRY(add_param(r, added[0]));
    return add_param(r, added[1]);
}

/* Adds a stencil's parameter `type`. With no default, the result has the input's type. */
static clf_status add_output_type(reader *r, const char *fallback)
{
    if (r->made->file.is_pipeline)
        return INVALID(r->err, "a pipeline's last stage decides the type of its output");
    r->has_output = true;
    return add_param(r, (clf_param){.name = "type",
                                    .type = CLF_PARAM_CHOICE,
                                    .help = fallback ? "the result's type"
                                                     : "the result's type; without it, the input's",
                                    .fallback = fallback,
                                    .optional = !fallback,
                                    .choices = "u8|u16|i16|f16|f32"});
}

/* ---- A stencil's radius ------------------------------------------------------------------- */

static clf_status note_radius(reader *r)
{
    if (r->made->file.is_pipeline || r->radius)
        return INVALID(r->err, "only a stencil has a radius, and it has one");
    r->radius = r->value;
    r->radius_line = r->line;
    return CLF_OK;
}

static clf_status read_radius_term(const reader *r, const char *word, bool is_alone,
                                   radius_term *term)
{
    term->param = param_called(r->made, word);
    if (is_identifier(word)) {
        const clf_param *param = term->param < 0 ? NULL : &r->made->params[term->param];
        if (!param ||
            !(param->type == CLF_PARAM_INT || (is_alone && param->type == CLF_PARAM_INT_AXES)))
            return INVALID(r->err,
                           "the radius needs a parameter '%.80s' of type int, or of type int_axes "
                           "for all axes; or give a line such as 'radius: 1,1,0'",
                           word);
        return CLF_OK;
    }
    const clf_param limits = {
        .name = "the radius", .type = CLF_PARAM_INT, .max = MAX_STENCIL_RADIUS};
    clf_value value;
    CLF_TRY(value_from_text(&limits, word, r->memory, &value, r->err));
    term->number = (int64_t)value.number;
    return CLF_OK;
}

/* The radius may name parameters that come after it, so it is read last. */
static clf_status read_radius(reader *r)
{
    filter_file *file = &r->made->file;
    const char *rest = r->radius ? r->radius : "radius", *item;
    const bool is_alone = !strchr(rest, ',');
    r->line = r->radius_line;
    for (size_t length; next_item(&rest, ',', &item, &length); file->radius_count++) {
        if (file->radius_count == CLF_AXES)
            return INVALID(r->err, "the radius has at most three parts, for x, y and z");
        char *word = arena_string(r->memory, item, length);
        CLF_TRY(
            word ? read_radius_term(r, trimmed(word), is_alone, &file->radius[file->radius_count])
                 : OUT_OF_MEMORY(r->err));
    }
    return CLF_OK;
}

/* ---- The header --------------------------------------------------------------------------- */

static clf_status read_example(reader *r)
{
    header *h = r->made;
    const char *word = next_word(r);
    if (*word && !same_name(word, "3d"))
        return INVALID(r->err,
                       "write 'example: ARGUMENTS', or 'example 3d: ARGUMENTS' for volumes");
    if (h->example_count == MAX_EXAMPLES)
        return INVALID(r->err, "a header has at most %d examples", MAX_EXAMPLES);
    h->examples[h->example_count++] = (clf_example){.args = r->value, .rank = *word ? 3 : 0};
    return CLF_OK;
}

/* Cuts a line at its colon, into `words` and `value`. */
static clf_status split_line(reader *r, const char *comment)
{
    r->words = arena_string(r->memory, comment, strcspn(comment, "\n"));
    if (!r->words)
        return OUT_OF_MEMORY(r->err);
    char *colon = find_unquoted(r->words, ":");
    if (!*colon)
        return INVALID(r->err, "this line of the header has no ':'; if it is a plain comment, put "
                               "an empty line before it");
    *colon = '\0';
    r->value = trimmed(colon + 1);
    return CLF_OK;
}

static clf_status read_entry(reader *r)
{
    enum { PARAM, INPUT, RADIUS, OUTPUT, BORDER, NOTES, EXAMPLE };
    static const char *const keys[] = {"param",  "input", "radius", "output",
                                       "border", "notes", "example"};
    size_t key;
    CLF_TRY(choose(r, "unknown entry", next_word(r), keys, CLF_COUNT(keys), &key));
    switch (key) {
    case PARAM: CLF_TRY(read_param(r)); break;
    case INPUT: CLF_TRY(read_input(r)); break;
    case RADIUS: CLF_TRY(note_radius(r)); break;
    case OUTPUT: CLF_TRY(add_output_type(r, r->value)); break;
    case BORDER: CLF_TRY(add_border(r, r->value)); break;
    case NOTES: text_format(&r->notes, "%s%s", r->notes.length ? " " : "", r->value); break;
    default: CLF_TRY(read_example(r));
    }
    const char *stray = next_word(r);
    return *stray ? INVALID(r->err, "expected ':', not '%.80s'", stray) : CLF_OK;
}

/* Only the driver could look for another file, and it would do so in the working directory. */
static clf_status refuse_includes(reader *r)
{
    const char *rest = r->made->file.contents, *line;
    size_t length;
    for (int number = 1; next_item(&rest, '\n', &line, &length); number++) {
        if (after_word(after_word(after_word(after_blanks(line), "#"), "include"), "\"")) {
            r->line = number;
            return INVALID(r->err, "a stencil is a single file, so copy in what this includes");
        }
    }
    return CLF_OK;
}

static clf_status finish_stencil(reader *r)
{
    header *h = r->made;
    if (!strstr(h->file.contents, "stencil_params"))
        return INVALID(r->err, "the file must define 'float stencil(stencil_params p)'");
    CLF_TRY(refuse_includes(r));
    if (!r->has_border)
        CLF_TRY(
            error_within(r->err, add_border(r, "mirror"), "every stencil gets border and value"));
    if (!r->has_output)
        CLF_TRY(error_within(r->err, add_output_type(r, NULL), "every stencil gets type"));
    const size_t bytes = strlen(h->about.name) + sizeof ".cl";
    char *source_name = arena_allocate(r->memory, bytes, 1);
    if (!source_name)
        return OUT_OF_MEMORY(r->err);
    snprintf(source_name, bytes, "%s.cl", h->about.name);
    h->sources[0] = (clf_source){source_name, h->file.contents};
    h->about.stencil = source_name;
    return read_radius(r);
}

/* A filter that needs no argument can be checked without an example. */
static void add_default_example(header *h)
{
    bool needs_arguments = false;
    for (int i = 0; i < h->param_count; i++)
        needs_arguments |= !h->params[i].fallback && !h->params[i].optional;
    for (int i = 1; i < h->input_count; i++)
        needs_arguments |= !h->inputs[i].optional;
    if (h->example_count == 0 && !needs_arguments)
        h->examples[h->example_count++].args = "";
}

static clf_status read_header(reader *r)
{
    header *h = r->made;
    const char *line = find_header(h->file.contents, &h->file.is_pipeline);
    if (!line)
        return INVALID(r->err, "the first line must be '// clfilter stencil: SUMMARY' or "
                               "'# clfilter pipeline: SUMMARY'");
    const bool is_pipeline = h->file.is_pipeline;
    const int first_line = filter_file_line(&h->file, (size_t)(line - h->file.contents));
    r->line = r->radius_line = first_line;
    if (!is_identifier(h->about.name) || strlen(h->about.name) > MAX_FILTER_NAME_BYTES)
        return INVALID(r->err, "'%.80s' cannot name a filter: use up to %d letters, digits and '_'",
                       h->about.name, MAX_FILTER_NAME_BYTES);
    if (split_line(r, comment_in(line, is_pipeline)) || !*r->value)
        return r->words ? INVALID(r->err, "say after a ':' what the filter does")
                        : OUT_OF_MEMORY(r->err);
    h->about.summary = r->value;
    h->inputs[h->input_count++] =
        (clf_port){"in", "the image to filter", .types = is_pipeline ? CLF_ALL_TYPES : 0};

    while ((line = strchr(line, '\n'))) {
        const char *comment = comment_in(++line, is_pipeline);
        if (!comment || strchr("\n", *comment))
            break;
        r->line++;
        CLF_TRY(split_line(r, comment));
        CLF_TRY(read_entry(r));
    }
    r->line = first_line;
    if (r->notes.length)
        h->about.notes = arena_string(r->memory, r->notes.chars, r->notes.length);
    if (r->notes.failed || (r->notes.length && !h->about.notes))
        return OUT_OF_MEMORY(r->err);
    add_default_example(h);
    return is_pipeline ? CLF_OK : finish_stencil(r);
}

clf_status filter_file_import(const char *name, const char *path, const char *contents,
                              arena *memory, filter *imported, clf_error *err)
{
    header *h = arena_allocate(memory, 1, sizeof *h);
    if (!h)
        return OUT_OF_MEMORY(err);
    h->file.path = arena_string(memory, path, strlen(path));
    h->file.contents = with_plain_line_ends(contents, memory);
    h->about = (clf_filter){.name = arena_string(memory, name, strlen(name)),
                            .params = h->params,
                            .inputs = h->inputs,
                            .examples = h->examples};
    h->plugin = (clf_plugin_info){.filter_size = sizeof(clf_filter),
                                  .param_size = sizeof(clf_param),
                                  .port_size = sizeof(clf_port),
                                  .variant_size = sizeof(clf_variant),
                                  .tunable_size = sizeof(clf_tunable),
                                  .example_size = sizeof(clf_example),
                                  .kernel_size = sizeof(clf_kernel),
                                  .sources = h->sources};
    if (!h->file.path || !h->file.contents || !h->about.name)
        return OUT_OF_MEMORY(err);

    reader r = {.made = h, .memory = memory, .line = 1, .err = err};
    clf_status status = read_header(&r);
    free(r.notes.chars);
    imported->file = &h->file;
    if (!status)
        status = descriptor_import(&h->plugin, &h->about, memory, imported, err);
    if (!status || status == CLF_ERROR_MEMORY)
        return status;
    return CLF_FAIL(err, CLF_ERROR_PLUGIN, "%s:%d: %s", path, r.line, err ? err->message : "");
}
