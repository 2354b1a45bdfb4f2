/* Threads, mutexes and conditions, on POSIX threads. */
#include "os/thread.h"

#include <unistd.h>

static void *start_work(void *argument)
{
    const os_thread *thread = argument;
    thread->work(thread->argument);
    return NULL;
}

bool os_thread_start(os_thread *thread, void (*work)(void *argument), void *argument)
{
    thread->work = work;
    thread->argument = argument;
    thread->is_started = pthread_create(&thread->handle, NULL, start_work, thread) == 0;
    return thread->is_started;
}

void os_thread_join(os_thread *thread)
{
    if (thread->is_started)
        pthread_join(thread->handle, NULL);
    thread->is_started = false;
}

int os_processor_count(void)
{
    const long count = sysconf(_SC_NPROCESSORS_ONLN);
    return count > 1 ? (int)count : 1;
}

void os_mutex_init(os_mutex *mutex)
{
    pthread_mutex_init(&mutex->handle, NULL);
}

void os_mutex_destroy(os_mutex *mutex)
{
    pthread_mutex_destroy(&mutex->handle);
}

void os_mutex_lock(os_mutex *mutex)
{
    pthread_mutex_lock(&mutex->handle);
}

void os_mutex_unlock(os_mutex *mutex)
{
    pthread_mutex_unlock(&mutex->handle);
}

void os_condition_init(os_condition *condition)
{
    pthread_cond_init(&condition->handle, NULL);
}

void os_condition_destroy(os_condition *condition)
{
    pthread_cond_destroy(&condition->handle);
}

void os_condition_wait(os_condition *condition, os_mutex *mutex)
{
    pthread_cond_wait(&condition->handle, &mutex->handle);
}

void os_condition_broadcast(os_condition *condition)
{
    pthread_cond_broadcast(&condition->handle);
}
