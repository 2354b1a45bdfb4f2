/* The types and constants that differ from system to system, as they are on Windows. They are
 * plain pointers, so that <windows.h> and its macros stay out of the rest of the project. */
#ifndef CLF_OS_WINDOWS_SYSTEM_H
#define CLF_OS_WINDOWS_SYSTEM_H

#define OS_PATH_LIST_SEPARATOR ';'
#define OS_MODULE_EXTENSION    ".dll"
#define OS_HOME_VARIABLE       "USERPROFILE"

/* A library's destructors run after its threads were killed, or under a lock that they need. */
#define OS_DESTRUCTORS_CAN_JOIN_THREADS 0

typedef void *os_native_file;
typedef void *os_native_thread;
typedef void *os_native_mutex;
typedef void *os_native_condition;
#define OS_NATIVE_MUTEX_INITIALIZER 0

#endif
