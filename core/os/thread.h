/* Threads, and the means to make them wait for each other. */
#ifndef CLF_OS_THREAD_H
#define CLF_OS_THREAD_H

#include "system.h"

#include <stdbool.h>

/* A zeroed os_thread has not been started. It must stay at one address while it runs. */
typedef struct os_thread {
    os_native_thread handle;
    bool is_started;
    void (*work)(void *argument);
    void *argument;
} os_thread;

/* Calls `work(argument)` on a new thread. Returns false if the system has no thread to give. */
bool os_thread_start(os_thread *thread, void (*work)(void *argument), void *argument);

/* Waits until the thread has ended. It does nothing for a thread that is not started. */
void os_thread_join(os_thread *thread);

/* Returns the number of processors that are online, which is at least 1. */
int os_processor_count(void);

/* A thread must not lock a mutex that it holds already. */
typedef struct os_mutex {
    os_native_mutex handle;
} os_mutex;

/* This initialises a static mutex, which then needs neither os_mutex_init nor os_mutex_destroy. */
// clang-format off
#define OS_MUTEX_INITIALIZER {OS_NATIVE_MUTEX_INITIALIZER}
// clang-format on

void os_mutex_init(os_mutex *mutex);
void os_mutex_destroy(os_mutex *mutex);
void os_mutex_lock(os_mutex *mutex);
void os_mutex_unlock(os_mutex *mutex);

typedef struct os_condition {
    os_native_condition handle;
} os_condition;

void os_condition_init(os_condition *condition);
void os_condition_destroy(os_condition *condition);

/* Unlocks the mutex, sleeps until a broadcast, and locks the mutex again. It may also wake for no
 * reason, so call it in a loop that tests what you wait for. */
void os_condition_wait(os_condition *condition, os_mutex *mutex);

/* Wakes all threads that wait on the condition. */
void os_condition_broadcast(os_condition *condition);

#endif
