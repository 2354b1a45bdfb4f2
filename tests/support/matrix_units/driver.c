/* A mock of NVIDIA's matrix units, which lets the tests run the matrix kernels without a card.
 *
 * It is loaded with LD_PRELOAD. Clang compiles each program that uses those units for the host,
 * with the file $MATRIX_INSTRUCTIONS in place of ptx.cl. The real device gets an empty kernel of
 * the same signature, and each launch of that first runs the host's version on the mapped buffers.
 * The kernel cache must be off, and only one thread may launch kernels.
 */
#include "../disguise/disguise.h"
#include "warps.h"

#include <unistd.h>

#define PTX_START   "#line 1 \"ptx.cl\"\n"
#define ENTRY_START "kernel __attribute__"
#define LAYOUT      "typedef struct { long words[6]; } clf_layout;\n"
#define COMPILER                                                                                   \
    "clang -x cl -cl-std=CL1.2 -O1 -march=native -w -fPIC -shared -Wl,-Bsymbolic -o %s -"

enum { MAX_KERNELS = 64, MAX_ARGUMENTS = 32, MAX_ARGUMENT_BYTES = 48 };

typedef struct emulated_kernel {
    cl_program program;
    cl_kernel kernel;
    kernel_function *function;
    size_t sizes[MAX_ARGUMENTS];
    _Alignas(long) char values[MAX_ARGUMENTS][MAX_ARGUMENT_BYTES];
} emulated_kernel;

static emulated_kernel kernels[MAX_KERNELS];
static size_t kernel_count;

/* Writes a function that calls the entry point with an array of pointers to its arguments. */
static void write_caller(FILE *out, const char *entry)
{
    const char *name = strstr(entry, "run_"), *at = strchr(name, '(');
    fprintf(out, "void call_entry(void **arguments) { %.*s", (int)(at - name), name);
    for (int i = 0; *at != ')'; i++) {
        const char *type = at + 1, *end = type + strcspn(type, ",)"), *type_end = end;
        while (*type_end != ' ')
            type_end--;
        fprintf(out, "%c*(%.*s *)arguments[%d]", *at, (int)(type_end - type), type, i);
        at = end;
    }
    fputs("); }\n", out);
}

static kernel_function *compile_for_host(const char *source, const char *ptx, const char *entry)
{
    char library[64], command[sizeof COMPILER + sizeof library];
    snprintf(library, sizeof library, "./matrix-%d-%zu.so", (int)getpid(), kernel_count);
    snprintf(command, sizeof command, COMPILER, library);
    unsetenv("LD_PRELOAD");
    FILE *out = popen(command, "w"); // NOLINT(cert-env33-c)
    /* Unrolled loops would only make the build slow. The #endif ends the replaced file's guard. */
    fprintf(out, "%.*s#include \"%s\"\n#undef CLF_UNROLL\n#define CLF_UNROLL\n#endif%s",
            (int)(ptx - source), source, getenv("MATRIX_INSTRUCTIONS"), strstr(ptx, "\n#line "));
    write_caller(out, entry);
    void *loaded = pclose(out) == 0 ? dlopen(library, RTLD_LAZY) : NULL;
    if (!loaded)
        abort();
    remove(library);
    kernel_function *function;
    *(void **)&function = dlsym(loaded, "call_entry");
    return function;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **texts,
                                     const size_t *lengths, cl_int *code)
{
    REAL(clCreateProgramWithSource);
    const char *ptx = strstr(texts[0], PTX_START);
    if (!ptx)
        return real(context, count, texts, lengths, code);
    if (kernel_count == MAX_KERNELS)
        abort();
    const char *entry = strstr(ptx, ENTRY_START);
    char empty[1024];
    snprintf(empty, sizeof empty, LAYOUT "%.*s {}", (int)strcspn(entry, "\n"), entry);
    emulated_kernel *k = &kernels[kernel_count++];
    k->function = compile_for_host(texts[0], ptx, entry);
    return k->program = real(context, 1, (const char *[]){empty}, NULL, code);
}

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *code)
{
    REAL(clCreateKernel);
    cl_kernel kernel = real(program, name, code);
    for (size_t i = 0; i < kernel_count; i++)
        if (kernels[i].program == program)
            kernels[i].kernel = kernel;
    return kernel;
}

static emulated_kernel *find_emulated(cl_kernel kernel)
{
    for (size_t i = 0; i < kernel_count; i++)
        if (kernels[i].kernel == kernel)
            return &kernels[i];
    return NULL;
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    REAL(clSetKernelArg);
    emulated_kernel *k = find_emulated(kernel);
    if (k)
        memcpy(k->values[index], value, k->sizes[index] = size);
    return real(kernel, index, size, value);
}

static void *map_whole(cl_command_queue queue, cl_mem memory)
{
    size_t bytes = 0;
    clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
    return clEnqueueMapBuffer(queue, memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, NULL,
                              NULL, NULL);
}

/* The matrix kernels have one-dimensional work-groups, and only their buffers take 8 bytes. */
static void emulate(cl_command_queue queue, emulated_kernel *k, const size_t *offset,
                    const size_t *items, size_t group)
{
    void *arguments[MAX_ARGUMENTS], *mapped[MAX_ARGUMENTS];
    for (size_t i = 0; i < MAX_ARGUMENTS; i++) {
        const bool is_buffer = k->sizes[i] == sizeof(cl_mem);
        mapped[i] = is_buffer ? map_whole(queue, *(cl_mem *)k->values[i]) : NULL;
        arguments[i] = is_buffer ? (void *)&mapped[i] : k->values[i];
    }
    for (size_t z = offset[2]; z < offset[2] + items[2]; z++)
        for (size_t y = offset[1]; y < offset[1] + items[1]; y++)
            for (size_t x = offset[0]; x < offset[0] + items[0]; x += group)
                run_group(k->function, arguments, (size_t[]){x / group, y, z}, group);
    for (size_t i = 0; i < MAX_ARGUMENTS; i++)
        if (mapped[i])
            clEnqueueUnmapMemObject(queue, *(cl_mem *)k->values[i], mapped[i], 0, NULL, NULL);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *items, const size_t *group,
                              cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    REAL(clEnqueueNDRangeKernel);
    emulated_kernel *k = find_emulated(kernel);
    if (k)
        emulate(queue, k, offset, items, group[0]);
    return real(queue, kernel, dimensions, offset, items, group, wait_count, wait_list, event);
}
