/* A mock of other OpenCL devices. Loaded with LD_PRELOAD, it changes what the real device reports,
 * enforces the reported limits, and behaves as other drivers may. harness.disguise() sets the
 * variables that control it, and the comment at the top of each file lists that file's own.
 */
#ifndef DISGUISE_H
#define DISGUISE_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_ext.h>

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Declares `real`, a pointer to the OpenCL library's own function of this name. */
#define REAL(name)                                                                                 \
    __typeof__(&(name)) real;                                                                      \
    *(void **)&real = dlsym(RTLD_NEXT, #name)

/* These are the limits of DISGUISE_SMALL_GPU. */
enum { SMALL_LOCAL_BYTES = 16 << 10, SMALL_CONSTANT_BYTES = 64 << 10, SMALL_DEPTH = 64 };
enum { SMALL_ALLOCATION = 128 << 20 };

/* Returns the value of an environment variable, or 0 if it is not set. */
static inline size_t number(const char *variable)
{
    const char *value = getenv(variable);
    return value ? strtoull(value, NULL, 10) : 0;
}

/* The other files add to these counts, which traffic.c prints. */
extern _Atomic size_t bytes_uploaded, bytes_downloaded, bytes_lent;

/* Works as clCreateBuffer does, with the behaviours of host_memory.c. */
cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *code);

/* Answers a question about the device, and returns whether it has (external_memory.c). */
bool answer_about_imports(cl_device_info name, size_t size, void *value);

/* Returns whether the program's source contains the text of an environment variable. A program
 * that comes from the kernel cache has no source (compiler.c). */
bool source_holds(cl_program program, const char *variable);

#endif
