/* The types and constants that differ from system to system, as they are on POSIX. */
#ifndef CLF_OS_POSIX_SYSTEM_H
#define CLF_OS_POSIX_SYSTEM_H

#include <pthread.h>

#define OS_PATH_LIST_SEPARATOR ':'
#define OS_HOME_VARIABLE       "HOME"

/* This is the extension that Meson gives to a module. */
#ifdef __APPLE__
#define OS_MODULE_EXTENSION ".dylib"
#else
#define OS_MODULE_EXTENSION ".so"
#endif

#define OS_DESTRUCTORS_CAN_JOIN_THREADS 1

typedef int os_native_file;
typedef pthread_t os_native_thread;
typedef pthread_mutex_t os_native_mutex;
typedef pthread_cond_t os_native_condition;
#define OS_NATIVE_MUTEX_INITIALIZER PTHREAD_MUTEX_INITIALIZER

#endif
