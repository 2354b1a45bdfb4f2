/* Reads the command line of clfilter-run, and refuses a command that is wrong whatever the files
 * hold. */
#include "command.h"

#include "common/text.h"
#include "numbered.h"
#include "os/os.h"
#include "paths.h"
#include "spacing.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_REPEATS = 10000000, MOST_FILE_BYTES = 16 << 20 };

const char usage[] =
    "Usage: clfilter-run -i [NAME=]FILE... -o [NAME=]FILE... [OPTION]... [PIPELINE]\n"
    "\n"
    "  clfilter-run -i photo.png -o soft.png gaussian sigma=2 ! convolve "
    "kernel=0,-1,0/-1,5,-1/0,-1,0\n"
    "  clfilter-run -i 'frames/*.exr' -o 'clean/{name}.exr' denoise\n"
    "\n"
    "'!' chains stages, ';' starts another chain, and @NAME is an image. The unnamed input is "
    "@in,\n"
    "and the last chain goes to the unnamed output. Without a pipeline the input is copied.\n"
    "\n"
    "  -i, --input [NAME=]FILE   read an EXR, PNG, JPEG, PNM, PFM, NPY, TIFF, NIfTI or camera\n"
    "                            raw file, a folder of numbered slices, or - for a pipe\n"
    "  -o, --output [NAME=]FILE  write the result, or the image labelled @NAME; - is a pipe\n"
    "                            in the input's format, and -.png one in that format;\n"
    "                            slice_%04d.tif is a file for each slice or frame\n"
    "  -f, --pipeline FILE       read the pipeline from a file\n"
    "  --axes [NAME=]AXES        the axes of an array, a stack or a folder, such as zyx or yxc;\n"
    "                            tcyx,c=2 splits its pages\n"
    "  --raw [NAME=]LAYOUT       read bare samples, such as 512x512x300,u16,le\n"
    "  --select [NAME=]WHAT      one image of a file that has several; --info lists them\n"
    "  --spacing [NAME=]X,Y,Z    the voxel size in place of the file's, such as 4,4,10um\n"
    "  --ignore-space            pair the inputs' samples as they are stored, wherever they lie\n"
    "  --compress METHOD         compress TIFF and EXR outputs, such as with deflate\n"
    "  --quality N               the quality of JPEG outputs, from 1 to 100; default 90\n"
    "  --device D                an index, part of a name, cpu or gpu; or all, or indices such\n"
    "                            as 0,2, to share the work. Also CLFILTER_DEVICE\n"
    "  --memory SIZE             the device memory budget, such as 4M or 2G\n"
    "  --host-memory SIZE        larger images stream by slabs within this; default 256M\n"
    "  --tile N                  force tiles of about N samples a side\n"
    "  --tuning NAME=VALUE,...   force a kernel variant or a tunable\n"
    "  --untuned                 ignore what clfilter-tune saved\n"
    "  --unfused                 give each pointwise stage a launch of its own\n"
    "  --plugin-path DIR         search DIR first; also CLFILTER_PLUGIN_PATH\n"
    "  --repeat N                run N times on resident data, and report the median time\n"
    "  --profile                 report the time of each stage and kernel\n"
    "  --explain                 print the plan without running it\n"
    "\n"
    "An input with a wildcard makes a batch. In the other paths, {name} is each file's name.\n"
    "  --skip-existing           leave out the files whose outputs exist\n"
    "  --shard I/N               do only the Ith of N parts; I counts from 1, or from 0\n"
    "  -j, --jobs N              work on N files at once; default one a core and one a device\n"
    "\n"
    "  --list                    the installed filters\n"
    "  --describe FILTER         a filter's parameters\n"
    "  --devices                 the OpenCL devices\n"
    "  --info FILE               a file's shape and type, and its images; or the inputs,\n"
    "                            outputs, grid and halo of an ONNX or bioimage.io model\n"
    "  --json                    give any of these four as JSON\n"
    "  -h, --help; --version\n"
    "\n"
    "The exit status is 0, 1 for a failed run, or 2 for a wrong command.\n";

static const struct option options[] = {
    {"input", required_argument, NULL, 'i'},
    {"output", required_argument, NULL, 'o'},
    {"pipeline", required_argument, NULL, 'f'},
    {"skip-existing", no_argument, NULL, 's'},
    {"shard", required_argument, NULL, 'S'},
    {"jobs", required_argument, NULL, 'j'},
    {"untuned", no_argument, NULL, 'U'},
    {"axes", required_argument, NULL, 'a'},
    {"raw", required_argument, NULL, 'R'},
    {"select", required_argument, NULL, 'E'},
    {"compress", required_argument, NULL, 'C'},
    {"quality", required_argument, NULL, 'q'},
    {"host-memory", required_argument, NULL, 'H'},
    {"device", required_argument, NULL, 'd'},
    {"memory", required_argument, NULL, 'm'},
    {"tile", required_argument, NULL, 't'},
    {"tuning", required_argument, NULL, 'T'},
    {"ignore-space", no_argument, NULL, 'G'},
    {"spacing", required_argument, NULL, 'X'},
    {"unfused", no_argument, NULL, 'u'},
    {"plugin-path", required_argument, NULL, 'P'},
    {"repeat", required_argument, NULL, 'r'},
    {"profile", no_argument, NULL, 'p'},
    {"explain", no_argument, NULL, 'e'},
    {"list", no_argument, NULL, 'L'},
    {"describe", required_argument, NULL, 'F'},
    {"devices", no_argument, NULL, 'D'},
    {"info", required_argument, NULL, 'I'},
    {"json", no_argument, NULL, 'J'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

const named *find_named(const named_list *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (text_equal_ignoring_case(list->at[i].name, name))
            return &list->at[i];
    return NULL;
}

static clf_status second_unnamed(const char *option, const char *word, clf_error *err)
{
    return WRONG_COMMAND(err, "only one %s can be without a name; write %s NAME=%s", option, option,
                         word);
}

/* Adds the value of an option, which may start with NAME= or @NAME=. */
static clf_status add_named(named_list *list, const char *option, const char *word, clf_error *err)
{
    named added = {.value = word, .word = word};
    const char *name = word + (*word == '@');
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || name[length] == '_')
        length++;
    const bool is_name = length > 0 && length < MAX_NAME_BYTES && !isdigit((unsigned char)*name);
    if (is_name && name[length] == '=') {
        memcpy(added.name, name, length);
        added.value = name + length + 1;
    }
    if (!*added.value && !os_exists(word))
        return WRONG_COMMAND(err, "%s needs a value", option);
    if (!*added.name && find_named(list, ""))
        return second_unnamed(option, word, err);
    if (list->count == MAX_FILES)
        return WRONG_COMMAND(err, "%s can be given at most %d times", option, MAX_FILES);
    list->at[list->count++] = added;
    return CLF_OK;
}

static clf_status set_action(command *cmd, action chosen, const char *subject, clf_error *err)
{
    if (cmd->action != FILTER && chosen != SHOW_HELP)
        return WRONG_COMMAND(err, "give only one of --list, --describe, --devices and --info");
    cmd->action = chosen;
    cmd->subject = subject;
    return CLF_OK;
}

/* Reads I/N. Shard 0 is the same as shard N, so that a scheduler may count from 0 or from 1. */
static clf_status parse_shard(command *cmd, const char *value, clf_error *err)
{
    char *slash, *end = NULL;
    cmd->shard = strtoll(value, &slash, 10);
    cmd->shards = slash > value && *slash == '/' ? strtoll(slash + 1, &end, 10) : 0;
    if (!end || *end || cmd->shards < 1 || cmd->shard < 0 || cmd->shard > cmd->shards)
        return WRONG_COMMAND(err, "--shard takes I/N with I from 0 to N, such as 3/8, not '%s'",
                             value);
    return CLF_OK;
}

static clf_status take_option(command *cmd, int option, const char *value, clf_error *err)
{
    switch (option) {
    case 'i': return add_named(&cmd->files.inputs, "-i", value, err);
    case 'o': return add_named(&cmd->files.outputs, "-o", value, err);
    case 'a': return add_named(&cmd->axes, "--axes", value, err);
    case 'R': return add_named(&cmd->raw, "--raw", value, err);
    case 'E': return add_named(&cmd->select, "--select", value, err);
    case 'C': cmd->compress = value; break;
    case 'q': return parse_count("--quality", value, CLF_BEST_QUALITY, &cmd->quality, err);
    case 'H': return parse_size("--host-memory", value, &cmd->plan.host_memory, err);
    case 'd': cmd->device = value; break;
    case 'm': return parse_size("--memory", value, &cmd->plan.memory, err);
    case 't': return parse_count("--tile", value, CLF_MAX_EXTENT, &cmd->plan.tile, err);
    case 'T': cmd->plan.tuning = value; break;
    case 'G': cmd->plan.flags |= CLF_PLAN_IGNORES_SPACE; break;
    case 'X': return add_named(&cmd->spacing, "--spacing", value, err);
    case 'u': cmd->plan.unfused = true; break;
    case 'P': return append_path(&cmd->plugin_path, value, err);
    case 'r': return parse_count("--repeat", value, MAX_REPEATS, &cmd->repeats, err);
    case 'p': cmd->profile = true; break;
    case 'e': cmd->explain = true; break;
    case 'f': cmd->pipeline_file = value; break;
    case 's': cmd->skips_existing = true; break;
    case 'S': return parse_shard(cmd, value, err);
    case 'j': return parse_count("--jobs", value, MAX_JOBS, &cmd->jobs, err);
    case 'U': cmd->plan.untuned = true; break;
    case 'J': cmd->json = true; break;
    case 'L': return set_action(cmd, LIST_FILTERS, NULL, err);
    case 'F': return set_action(cmd, DESCRIBE_FILTER, value, err);
    case 'D': return set_action(cmd, LIST_DEVICES, NULL, err);
    case 'I': return set_action(cmd, DESCRIBE_FILE, value, err);
    case 'V': return set_action(cmd, SHOW_VERSION, NULL, err);
    default: return set_action(cmd, SHOW_HELP, NULL, err);
    }
    return CLF_OK;
}

/* Takes the options, and collects the other words in `words`, which has room for `argc`. */
static clf_status read_words(int argc, char **argv, command *cmd, const char **words,
                             size_t *word_count, clf_error *err)
{
    for (;;) {
        int option;
        const char *value;
        CLF_TRY(next_option(argc, argv, "i:o:f:j:h", options, &option, &value, err));
        if (option == NO_MORE_WORDS)
            return CLF_OK;
        if (option != PLAIN_WORD)
            CLF_TRY(take_option(cmd, option, value, err));
        else if (*value || *word_count > 0)
            words[(*word_count)++] = value;
    }
}

/* Returns a word as pipeline text, which the caller frees, or NULL if out of memory. The shell
 * takes the quotes off model="my nets/a.onnx", so a value that is an existing path gets them back.
 */
static char *with_path_quoted(const char *word)
{
    size_t length = 0;
    while (isalnum((unsigned char)word[length]) || word[length] == '_')
        length++;
    const char *value = length > 0 && word[length] == '=' ? word + length + 1 : "";
    const char quote = strchr(value, '"') ? '\'' : '"';
    if (!strpbrk(value, " \t!;") || strchr(value, quote) || !os_exists(value))
        return text_printf("%s", word);
    return text_printf("%.*s=%c%s%c", (int)length, word, quote, value, quote);
}

/* Returns the words as one pipeline text, which the caller frees, or NULL if out of memory. */
static char *join_words(const char *const *words, size_t count)
{
    char **quoted = (char **)calloc(count + 1, sizeof *quoted);
    size_t done = 0;
    while (quoted && done < count && (quoted[done] = with_path_quoted(words[done])))
        done++;
    char *text = quoted && done == count ? text_join((const char **)quoted, count) : NULL;
    while (done > 0)
        free(quoted[--done]);
    free((void *)quoted);
    return text;
}

bool is_main_input(const command *cmd, const char *name)
{
    const named_list *inputs = &cmd->files.inputs;
    if (!*name || text_equal_ignoring_case(name, MAIN_INPUT))
        return true;
    return !find_named(inputs, "") && !find_named(inputs, MAIN_INPUT) &&
           find_named(inputs, name) == inputs->at;
}

/* Checks that each name given to an option such as --axes is the name of an input. */
static clf_status check_names(const command *cmd, const named_list *list, const char *option,
                              clf_error *err)
{
    for (size_t i = 0; i < list->count; i++) {
        const char *name = list->at[i].name;
        const bool is_unnamed_input =
            text_equal_ignoring_case(name, MAIN_INPUT) && find_named(&cmd->files.inputs, "");
        if (*name && !is_unnamed_input && !find_named(&cmd->files.inputs, name))
            return WRONG_COMMAND(err, "%s: there is no input called %s", option, name);
    }
    return CLF_OK;
}

/* Checks the names as check_names does, and that no input gets two values. */
static clf_status check_one_each(const command *cmd, const named_list *list, const char *option,
                                 clf_error *err)
{
    CLF_TRY(check_names(cmd, list, option, err));
    size_t for_main = 0;
    for (size_t i = 0; i < list->count; i++) {
        const char *name = list->at[i].name;
        for_main += is_main_input(cmd, name);
        if (for_main > 1 || find_named(list, name) != &list->at[i])
            return WRONG_COMMAND(err, "%s is given twice for one input", option);
    }
    return CLF_OK;
}

static clf_status check_input_options(const command *cmd, clf_error *err)
{
    CLF_TRY(check_one_each(cmd, &cmd->select, "--select", err));
    CLF_TRY(check_one_each(cmd, &cmd->spacing, "--spacing", err));
    for (size_t i = 0; i < cmd->spacing.count; i++)
        CLF_TRY(apply_spacing(cmd->spacing.at[i].value, NULL, 0, err));
    return CLF_OK;
}

bool is_pipe(const char *path)
{
    return strcmp(path, "-") == 0 || (strncmp(path, "-.", 2) == 0 && os_base_name(path) == path);
}

static size_t count_pipes(const named_list *list)
{
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++)
        count += is_pipe(list->at[i].value);
    return count;
}

/* Reads a whole file into `text`, which has room for MOST_FILE_BYTES and a zero byte. */
static clf_status read_text(FILE *file, char *text, clf_error *err)
{
    const size_t bytes = fread(text, 1, MOST_FILE_BYTES + 1, file);
    if (ferror(file))
        return WRONG_COMMAND(err, "%s", strerror(errno));
    if (bytes > MOST_FILE_BYTES)
        return WRONG_COMMAND(err, "a pipeline file is at most %d MiB", MOST_FILE_BYTES >> 20);
    text[bytes] = '\0';
    if (strlen(text) < bytes)
        return WRONG_COMMAND(err, "this is UTF-16, or not text; save the pipeline as UTF-8");
    return CLF_OK;
}

/* Returns whether pipeline text has nothing but blanks, comments and a byte-order mark. */
static bool is_only_comments(const char *text)
{
    static const char mark[] = "\xEF\xBB\xBF";
    text += strncmp(text, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
    while (isspace((unsigned char)*text) || *text == '#')
        text += *text == '#' ? strcspn(text, "\r\n") : 1;
    return !*text;
}

static clf_status read_pipeline_file(command *cmd, clf_error *err)
{
    const char *path = cmd->pipeline_file;
    free(cmd->pipeline);
    if (!(cmd->pipeline = malloc(MOST_FILE_BYTES + 1)))
        return OUT_OF_MEMORY(err);
    FILE *file = is_pipe(path) ? stdin : os_open(path, "r");
    const clf_status status =
        file ? read_text(file, cmd->pipeline, err) : WRONG_COMMAND(err, "%s", strerror(errno));
    if (file && file != stdin)
        fclose(file);
    if (!status && is_only_comments(cmd->pipeline))
        return WRONG_COMMAND(err, "%s has no pipeline in it; to copy the input, leave out -f",
                             path);
    return status ? CLF_FAIL(err, status, "%s: %s", path, err->message) : CLF_OK;
}

/* `first_word` is the first word that is not an option, or NULL. */
static clf_status check_pipeline(command *cmd, const char *first_word, clf_error *err)
{
    const bool reads_pipe = cmd->pipeline_file && is_pipe(cmd->pipeline_file);
    if (count_pipes(&cmd->files.inputs) + reads_pipe > 1 || count_pipes(&cmd->files.outputs) > 1)
        return WRONG_COMMAND(err, "a pipe can be read once, and written once");
    /* The shell expands an unquoted wildcard, and its second match then starts the pipeline. */
    if (first_word && strpbrk(first_word, "./") && os_exists(first_word))
        return WRONG_COMMAND(err,
                             "%s is a file, not a filter. For a batch, quote the pattern, as in -i "
                             "'frames/*.exr'; a pipeline file goes after -f",
                             first_word);
    if (cmd->pipeline_file && *cmd->pipeline)
        return WRONG_COMMAND(err, "give the pipeline in words or with -f, not both");
    return cmd->pipeline_file ? read_pipeline_file(cmd, err) : CLF_OK;
}

/* Replaces a leading "~/" by the home folder, which the shell does not do in a quoted pattern.
 * The new paths go into `expanded`, which owns them. */
static clf_status expand_home(named_list *list, char **expanded, clf_error *err)
{
    const char *home = os_variable(OS_HOME_VARIABLE);
    for (size_t i = 0; home && i < list->count; i++) {
        if (list->at[i].value[0] != '~' || !os_is_separator(list->at[i].value[1]))
            continue;
        expanded[i] = text_printf("%s%s", home, list->at[i].value + 1);
        if (!expanded[i])
            return OUT_OF_MEMORY(err);
        list->at[i].value = expanded[i];
    }
    return CLF_OK;
}

/* Makes a word that was read as NAME=FILE a path without a name. */
static clf_status take_as_path(named_list *list, named *item, const char *option, clf_error *err)
{
    if (find_named(list, ""))
        return second_unnamed(option, item->word, err);
    *item = (named){.value = item->word, .word = item->word};
    return CLF_OK;
}

/* Finds the inputs and outputs whose '=' is part of their path. An input is then the main one, so
 * beside another main one only a file of that very name is taken for a path. */
static clf_status find_whole_paths(command *cmd, clf_error *err)
{
    named_list *inputs = &cmd->files.inputs, *outputs = &cmd->files.outputs;
    for (named *input = inputs->at; input < inputs->at + inputs->count; input++) {
        const bool is_used = *input->word == '@' || mentions_image(cmd->pipeline, input->name) ||
                             text_equal_ignoring_case(input->name, MAIN_INPUT) ||
                             find_named(inputs, "");
        if (*input->name && is_whole_input_path(input->word, is_used))
            CLF_TRY(take_as_path(inputs, input, "-i", err));
    }
    for (named *out = outputs->at; out < outputs->at + outputs->count; out++) {
        const bool is_known = *out->word == '@' || mentions_image(cmd->pipeline, out->name) ||
                              text_equal_ignoring_case(out->name, MAIN_INPUT) ||
                              find_named(inputs, out->name);
        if (*out->name &&
            is_whole_output_path(out->word, is_known, strchr(cmd->pipeline, '@') != NULL))
            CLF_TRY(take_as_path(outputs, out, "-o", err));
    }
    return CLF_OK;
}

static clf_status check_outputs(const named_list *outputs, clf_error *err)
{
    for (size_t i = 0; i < outputs->count; i++) {
        const char *path = outputs->at[i].value;
        CLF_TRY(check_number_fields(path, err));
        if (is_pipe(path) && count_number_fields(path))
            return WRONG_COMMAND(err, "a pipe cannot take numbered files");
        for (size_t earlier = 0; earlier < i; earlier++)
            if (os_compare_paths(path, outputs->at[earlier].value) == 0)
                return WRONG_COMMAND(err, "two outputs go to %s", path);
    }
    return CLF_OK;
}

/* Checks that the options fit together, and that none is missing. */
static clf_status check_complete(command *cmd, const char *first_word, clf_error *err)
{
    if (cmd->action == DESCRIBE_FILE)
        CLF_TRY(check_input_options(cmd, err));
    if (cmd->action != FILTER)
        return *cmd->pipeline && cmd->action != SHOW_HELP
                   ? WRONG_COMMAND(err, "unexpected '%.60s'", cmd->pipeline)
                   : CLF_OK;
    if (cmd->json)
        return WRONG_COMMAND(err, "--json goes with --list, --describe, --devices or --info");
    if (cmd->files.inputs.count == 0)
        return WRONG_COMMAND(err, "name an input with -i FILE; see --help");
    /* A pipeline may give a table, which needs no output. Only its plan can tell. */
    if (!*cmd->pipeline && !cmd->pipeline_file)
        CLF_TRY(command_check_has_output(cmd, err));
    CLF_TRY(check_pipeline(cmd, first_word, err));
    CLF_TRY(find_whole_paths(cmd, err));
    CLF_TRY(expand_home(&cmd->files.inputs, cmd->expanded, err));
    CLF_TRY(expand_home(&cmd->files.outputs, cmd->expanded + MAX_FILES, err));
    CLF_TRY(check_input_options(cmd, err));
    CLF_TRY(check_names(cmd, &cmd->axes, "--axes", err));
    CLF_TRY(check_names(cmd, &cmd->raw, "--raw", err));
    return check_outputs(&cmd->files.outputs, err);
}

clf_status command_parse(int argc, char **argv, command *cmd, clf_error *err)
{
    const char **words = (const char **)calloc((size_t)argc + 1, sizeof(char *));
    if (!words)
        return OUT_OF_MEMORY(err);
    cmd->plan.size = sizeof cmd->plan;
    cmd->plan.flags = CLF_PLAN_KEEPS_INT32;
    size_t word_count = 0;
    clf_status status = read_words(argc, argv, cmd, words, &word_count, err);
    if (!status && !(cmd->pipeline = join_words(words, word_count)))
        status = OUT_OF_MEMORY(err);
    const char *first_word = words[0];
    free((void *)words);
    CLF_TRY(status);
    return check_complete(cmd, first_word, err);
}

void command_free(command *cmd)
{
    free(cmd->pipeline);
    free(cmd->plugin_path);
    for (size_t i = 0; i < CLF_COUNT(cmd->expanded); i++)
        free(cmd->expanded[i]);
}

clf_status command_check_has_output(const command *cmd, clf_error *err)
{
    if (cmd->files.outputs.count == 0 && !cmd->explain && !cmd->profile && !cmd->repeats)
        return WRONG_COMMAND(err, "name an output with -o FILE; see --help");
    return CLF_OK;
}

size_t command_output_count(const command *cmd)
{
    return cmd->files.outputs.count ? cmd->files.outputs.count : 1;
}
