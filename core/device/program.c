/* Builds programs on first use, from the disk cache where it can. */
#include "device.h"

#include "registry/registry.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Without -w, some drivers print their warnings on the host's standard error. */
#define BUILD_OPTIONS          "-cl-std=CL1.2 -w"
#define EXACT_DIVISION_OPTIONS " -cl-fp32-correctly-rounded-divide-sqrt -DCLF_ROUNDS_DIVISION"

/* Mesa hands the first option to Clang, which then leaves inlining to Mesa's own compiler. Clang's
 * inliner turns arrays and struct copies into casts of raw memory, which Mesa cannot move back to
 * registers. Every kernel would then need scratch memory, and build several times more slowly.
 *
 * Older versions get neither. Mesa 22 then lets a function change its caller's struct argument, and
 * miscompiles CLF_UNROLLED_FOR. */
#define MESA_OPTIONS " -disable-llvm-passes -DCLF_MESA=1"
enum { FIRST_MESA_WITH_OPTIONS = 25 };

enum { MAX_OPTIONS_BYTES = 256 };
enum { MAX_INCLUDES = 80, MAX_PASTES = 1024 };

extern const clf_source clf_sources[]; /* The build embeds the headers of cl/ under this name. */

typedef struct included_file {
    const char *text;
    /* The file is being pasted now, or was pasted where no #if can hide it. */
    bool is_certain;
} included_file;

/* This is the state of pasting a program's included files into one text. */
typedef struct expansion {
    const clf_source *const *sources;
    included_file files[MAX_INCLUDES];
    size_t file_count, paste_count;
    int open_conditions; /* So many #if lines have not had their #endif yet. */
    /* The compiler is left to find a file, whose text the cache key thus does not cover. */
    bool has_outside_file;
    text *out;
} expansion;

/* Returns the text that an #include line asks for, or NULL to leave the line to the compiler.
 * `*plugin` is the index in `sources` of the plugin that the line came from, and is changed to that
 * of the plugin that the text comes from. */
static const char *included_text(const expansion *e, const char *line, bool is_entry, long *plugin,
                                 char name[static 128])
{
    static const char from[] = "\" from ";
    char quote = 0;
    int length = 0;
    line += strspn(line, " \t");
    if (*line != '#' || sscanf(line, "# include %c%127[^\">\n]%n", &quote, name, &length) != 2)
        return NULL;
    if (is_entry && strncmp(line + length, from, strlen(from)) == 0)
        *plugin = strtol(line + length + strlen(from), NULL, 10);
    return find_source(quote == '<' ? clf_sources : e->sources[*plugin], name);
}

/* Returns whether a line is a directive whose name starts with `prefix`. */
static bool is_directive(const char *line, const char *prefix)
{
    line += strspn(line, " \t");
    if (*line++ != '#')
        return false;
    return strncmp(line + strspn(line, " \t"), prefix, strlen(prefix)) == 0;
}

static void paste(expansion *e, long plugin, const char *name, const char *source);

/* The #line marks keep the author's own file names and line numbers in the compiler's messages. */
static void copy_lines(expansion *e, long plugin, const char *name, const char *source)
{
    const bool is_entry = e->paste_count == 0;
    text_format(e->out, "#line 1 \"%s\"\n", name);
    if (strncmp(source, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        source += strlen(BYTE_ORDER_MARK);
    const char *line;
    size_t length;
    bool may_skip_mark = false;
    for (int number = 1; next_item(&source, '\n', &line, &length); number++) {
        char inner_name[128];
        long inner_plugin = plugin;
        const char *inner = included_text(e, line, is_entry, &inner_plugin, inner_name);
        if (inner) {
            paste(e, inner_plugin, inner_name, inner);
            may_skip_mark |= e->open_conditions > 0;
        } else {
            /* One within an #if is likely to be for C, in a header that the kernels share. */
            e->has_outside_file |= e->open_conditions == 0 && is_directive(line, "include");
            text_append(e->out, line, length);
            text_append(e->out, "\n", 1);
        }
        const bool is_endif = is_directive(line, "endif");
        e->open_conditions += is_directive(line, "if") - (is_endif && e->open_conditions > 0);
        /* The compiler skips the marks in a false branch, so one is needed after the branch. */
        const bool ends_branch =
            (is_endif || is_directive(line, "el")) && !memchr(line, '\\', length);
        if (inner || (may_skip_mark && ends_branch))
            text_format(e->out, "#line %d \"%s\"\n", number + 1, name);
    }
}

/* Pastes in an included file, so that the cache key covers it. The compiler is to see each file
 * once. Only it can tell whether an #if is true, so each copy of a file stands within a guard. */
static void paste(expansion *e, long plugin, const char *name, const char *source)
{
    size_t index = 0;
    while (index < e->file_count && e->files[index].text != source)
        index++;
    if (index < e->file_count && e->files[index].is_certain)
        return;
    if (index == MAX_INCLUDES || e->paste_count == MAX_PASTES) {
        text_format(e->out, "#error too many included files\n");
        return;
    }
    const bool is_conditional = e->open_conditions > 0;
    e->paste_count++;
    e->file_count += index == e->file_count;
    e->files[index] = (included_file){source, true};
    text_format(e->out, "#ifndef CLF_INCLUDED_%zu\n#define CLF_INCLUDED_%zu\n", index, index);
    copy_lines(e, plugin, name, source);
    text_format(e->out, "#endif\n");
    e->files[index].is_certain = !is_conditional;
}

/* Writes the options of the device's compiler to `options`, and returns that. */
static const char *build_options(const device_facts *facts, char options[static MAX_OPTIONS_BYTES])
{
    /* On NVIDIA the option would slow down every division. There cl/divide.cl corrects only those
     * divisions that need it. */
    const bool rounds_division = facts->can_round_division && !facts->traits.nvidia_capability;
    const bool is_new_mesa =
        facts->is_mesa && strtol(facts->info.driver, NULL, 10) >= FIRST_MESA_WITH_OPTIONS;
    snprintf(options, MAX_OPTIONS_BYTES, "%s%s%s", BUILD_OPTIONS,
             rounds_division ? EXACT_DIVISION_OPTIONS : "", is_new_mesa ? MESA_OPTIONS : "");
    return options;
}

static cl_int ask_limits(const device *dev, built_kernel *kernel)
{
    cl_ulong local_bytes = 0;
    cl_int code =
        clGetKernelWorkGroupInfo(kernel->handle, dev->facts->id, CL_KERNEL_WORK_GROUP_SIZE,
                                 sizeof(size_t), &kernel->max_group_size, NULL);
    if (code == CL_SUCCESS)
        code = clGetKernelWorkGroupInfo(kernel->handle, dev->facts->id, CL_KERNEL_LOCAL_MEM_SIZE,
                                        sizeof local_bytes, &local_bytes, NULL);
    kernel->local_bytes = (size_t)local_bytes;
    return code;
}

static cl_int build(const device *dev, program *built, const char *function)
{
    char options[MAX_OPTIONS_BYTES];
    cl_int code = clBuildProgram(built->program, 1, &dev->facts->id,
                                 build_options(dev->facts, options), NULL, NULL);
    /* Mesa does not promise to take Clang's options, and kernels are only slower without them. */
    if (dev->facts->is_mesa &&
        (code == CL_INVALID_BUILD_OPTIONS || code == CL_BUILD_PROGRAM_FAILURE))
        code = clBuildProgram(built->program, 1, &dev->facts->id, BUILD_OPTIONS, NULL, NULL);
    if (code == CL_SUCCESS)
        built->kernel.handle = clCreateKernel(built->program, function, &code);
    if (code == CL_SUCCESS && (code = ask_limits(dev, &built->kernel)) != CL_SUCCESS)
        clReleaseKernel(built->kernel.handle);
    return code;
}

/* PoCL packs a binary from files in its own cache, and leaves out the program's code if another
 * process is replacing that file just then. Loading such a binary would end the process. */
static bool is_incomplete(const unsigned char *binary, size_t bytes)
{
    static const char magic[] = "poclbin", code[] = "/program.bc";
    if (bytes < sizeof magic || memcmp(binary, magic, sizeof magic) != 0)
        return false;
    for (size_t at = 0; at + strlen(code) <= bytes; at++)
        if (memcmp(binary + at, code, strlen(code)) == 0)
            return false;
    return true;
}

static bool load_cached(const device *dev, const text *key, const char *function, program *built)
{
    size_t bytes;
    unsigned char *binary = cache_load(dev->cache_folder, key, &bytes);
    if (!binary || is_incomplete(binary, bytes)) {
        free(binary);
        return false;
    }
    const unsigned char *binaries[] = {binary};
    built->program =
        clCreateProgramWithBinary(dev->context, 1, &dev->facts->id, &bytes, binaries, NULL, NULL);
    if (built->program && build(dev, built, function) != CL_SUCCESS) {
        clReleaseProgram(built->program);
        built->program = NULL;
    }
    free(binary);
    return built->program != NULL;
}

static void store_cached(const device *dev, const text *key, cl_program built)
{
    size_t bytes = 0;
    if (clGetProgramInfo(built, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL) || !bytes)
        return;
    unsigned char *binary = malloc(bytes);
    if (binary && !clGetProgramInfo(built, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL))
        cache_store(dev->cache_folder, key, binary, bytes);
    free(binary);
}

static clf_status compile(device *dev, const char *source, const char *function, program *built,
                          clf_error *err)
{
    cl_int code;
    built->program = clCreateProgramWithSource(dev->context, 1, &source, NULL, &code);
    CLF_TRY(opencl_check(code, "creating a program", err));
    dev->counts.builds++;
    code = build(dev, built, function);
    if (code == CL_SUCCESS)
        return CLF_OK;
    const clf_status status = code == CL_BUILD_PROGRAM_FAILURE
                                  ? report_build_log(dev, built->program, source, err)
                                  : opencl_check(code, "building a program", err);
    clReleaseProgram(built->program);
    return status;
}

/* The cache's key is the device's identity and the build options, followed by the whole source. */
static clf_status make_program(device *dev, const clf_source *const *sources, const char *entry,
                               const char *function, program *built, clf_error *err)
{
    text key = {0};
    char options[MAX_OPTIONS_BYTES];
    text_format(&key, "%s%s\n", dev->facts->identity, build_options(dev->facts, options));
    const size_t source_start = key.length;
    expansion pasted = {.sources = sources, .out = &key};
    copy_lines(&pasted, 0, "entry point", entry);
    const bool is_cached = dev->cache_folder && !pasted.has_outside_file;

    clf_status status = key.failed ? OUT_OF_MEMORY(err) : CLF_OK;
    if (!status && !(is_cached && load_cached(dev, &key, function, built))) {
        status = compile(dev, key.chars + source_start, function, built, err);
        if (!status && is_cached)
            store_cached(dev, &key, built->program);
    }
    built->kernel.hash = status ? 0 : hash_bytes(key.chars, key.length);
    free(key.chars);
    return status;
}

/* Returns a string for free() that differs for any two programs, or NULL if out of memory. It is
 * the entry point's text, and the addresses of the sources that this may include. Two filters can
 * have the same names throughout if a host has registered one in place of the other. */
static char *identify(const clf_source *const *sources, const char *entry)
{
    text identity = {0};
    text_format(&identity, "%s\n// %p", entry, (const void *)sources[0]);
    const expansion e = {.sources = sources};
    for (const char *line = entry; (line = strstr(line, "\n#include \"")); line++) {
        char name[128];
        long plugin = 0;
        text_format(&identity, " %p",
                    (const void *)included_text(&e, line + 1, true, &plugin, name));
    }
    if (!identity.failed)
        return identity.chars;
    free(identity.chars);
    return NULL;
}

clf_status device_kernel(device *dev, const clf_source *const *sources, const char *entry,
                         const char *function, built_kernel *kernel, clf_error *err)
{
    program built = {.identity = identify(sources, entry)};
    for (size_t i = 0; built.identity && i < dev->programs.count; i++) {
        const program *known = &dev->programs.at[i];
        if (strcmp(known->identity, built.identity) == 0) {
            *kernel = known->kernel;
            free(built.identity);
            return CLF_OK;
        }
    }
    const bool has_room = built.identity && list_reserve(&dev->programs.at, &dev->programs.capacity,
                                                         dev->programs.count + 1, sizeof built);
    const clf_status status =
        has_room ? make_program(dev, sources, entry, function, &built, err) : OUT_OF_MEMORY(err);
    if (status) {
        free(built.identity);
        return status;
    }
    dev->programs.at[dev->programs.count++] = built;
    *kernel = built.kernel;
    return CLF_OK;
}
