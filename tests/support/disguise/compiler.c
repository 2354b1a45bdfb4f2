/* Gives the device a worse compiler. Only programs that are not in the kernel cache meet it.
 *
 *   DISGUISE_FAILS_TO_BUILD=TEXT  a program whose source contains TEXT does not compile
 *   DISGUISE_MISCOMPILES=OLD|NEW  the compiler reads NEW wherever the source says OLD
 *   DISGUISE_IGNORES_LINES=1      messages count the lines of the whole text, as NVIDIA's do
 *   DISGUISE_SLOPPY_DIVISION=1    quotients and square roots of floats are about 2 ulp too small,
 *                                 which OpenCL allows unless the build asks for correct rounding
 */
#include "disguise.h"

#define LOWER_CASE   "abcdefghijklmnopqrstuvwxyz"
#define NAME_CHARS   LOWER_CASE "0123456789_"
#define EXACT_OPTION "-cl-fp32-correctly-rounded-divide-sqrt"

bool source_holds(cl_program program, const char *variable)
{
    size_t bytes = 0;
    const char *words = getenv(variable);
    if (!words || clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, NULL, &bytes))
        return false;
    char *source = calloc(bytes + 1, 1);
    const bool holds = source &&
                       !clGetProgramInfo(program, CL_PROGRAM_SOURCE, bytes, source, NULL) &&
                       strstr(source, words);
    free(source);
    return holds;
}

/* The next three functions write what stands in for the source at `at`. They return how many of the
 * source's characters that replaces, or 0 if they have written nothing. */

static size_t miscompile(FILE *out, const char *at)
{
    const char *old = getenv("DISGUISE_MISCOMPILES"), *bar = old ? strchr(old, '|') : NULL;
    if (!bar || strncmp(at, old, (size_t)(bar - old)) != 0)
        return 0;
    fputs(bar + 1, out);
    return (size_t)(bar - old);
}

static size_t renumber(FILE *out, const char *source, const char *at)
{
    if (strncmp(at, "#line ", strlen("#line ")) != 0 || !number("DISGUISE_IGNORES_LINES"))
        return 0;
    int line = 1;
    for (; source < at; source++)
        line += *source == '\n';
    fprintf(out, "#line %d \"<kernel>\"", line + 1);
    return strcspn(at, "\n");
}

/* Only a division by a plain variable is changed, because the divisor's type must be asked for. */
static size_t make_sloppy(FILE *out, const char *at)
{
    static const char root[] = " sqrt(", slash[] = " / ";
    if (!number("DISGUISE_SLOPPY_DIVISION"))
        return 0;
    if (strncmp(at, root, strlen(root)) == 0) {
        fprintf(out, " SLOPPINESS *%s", root);
        return strlen(root);
    }
    if (strncmp(at, slash, strlen(slash)) != 0)
        return 0;
    const char *divisor = at + strlen(slash);
    const size_t length = strspn(divisor, NAME_CHARS);
    if (!strspn(divisor, LOWER_CASE) || !strchr(";,) ", divisor[length]))
        return 0;
    fprintf(out, " * _Generic(%.*s, float: SLOPPINESS, default: 1)%s", (int)length, divisor, slash);
    return strlen(slash);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **texts,
                                     const size_t *lengths, cl_int *code)
{
    REAL(clCreateProgramWithSource);
    char *changed = NULL;
    size_t length;
    FILE *out = count == 1 && !lengths ? open_memstream(&changed, &length) : NULL;
    if (!out)
        return real(context, count, texts, lengths, code);
    for (const char *at = texts[0]; *at;) {
        size_t replaced = miscompile(out, at);
        replaced = replaced ? replaced : renumber(out, texts[0], at);
        replaced = replaced ? replaced : make_sloppy(out, at);
        if (!replaced)
            fputc(*at++, out);
        at += replaced;
    }
    fclose(out);
    cl_program program = real(context, 1, (const char *[]){changed}, NULL, code);
    free(changed);
    return program;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                      const char *options, void(CL_CALLBACK *notify)(cl_program, void *),
                      void *user)
{
    REAL(clBuildProgram);
    if (source_holds(program, "DISGUISE_FAILS_TO_BUILD"))
        return CL_BUILD_PROGRAM_FAILURE;
    const bool is_exact = options && strstr(options, EXACT_OPTION);
    if (is_exact && number("DISGUISE_NO_EXACT_DIVISION"))
        return CL_INVALID_BUILD_OPTIONS;
    char extended[1024];
    snprintf(extended, sizeof extended, "%s -DSLOPPINESS=%s", options ? options : "",
             is_exact ? "1.0f" : "0.9999999f");
    return real(program, count, devices, number("DISGUISE_SLOPPY_DIVISION") ? extended : options,
                notify, user);
}
