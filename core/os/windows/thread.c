/* Threads, mutexes and conditions, on the system's own threads and slim locks. */
#include "internal.h"

#include <process.h>

/* A thread gets as much stack as on Linux, where the code is tested most. */
enum { STACK_BYTES = 8 << 20 };

_Static_assert(sizeof(os_mutex) == sizeof(SRWLOCK), "a slim lock is one pointer");
_Static_assert(sizeof(os_condition) == sizeof(CONDITION_VARIABLE), "a condition is one pointer");

static unsigned __stdcall start_work(void *argument)
{
    const os_thread *thread = argument;
    thread->work(thread->argument);
    return 0;
}

bool os_thread_start(os_thread *thread, void (*work)(void *argument), void *argument)
{
    thread->work = work;
    thread->argument = argument;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    thread->handle = (HANDLE)_beginthreadex(NULL, STACK_BYTES, start_work, thread,
                                            STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    thread->is_started = thread->handle != NULL;
    return thread->is_started;
}

void os_thread_join(os_thread *thread)
{
    if (thread->is_started) {
        WaitForSingleObject(thread->handle, INFINITE);
        CloseHandle(thread->handle);
    }
    thread->is_started = false;
}

int os_processor_count(void)
{
    const DWORD count = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    return count > 1 ? (int)count : 1;
}

void os_mutex_init(os_mutex *mutex)
{
    InitializeSRWLock((SRWLOCK *)mutex);
}

/* Slim locks and conditions hold no resources. */
void os_mutex_destroy(os_mutex *mutex)
{
    (void)mutex;
}

void os_mutex_lock(os_mutex *mutex)
{
    AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void os_mutex_unlock(os_mutex *mutex)
{
    ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}

void os_condition_init(os_condition *condition)
{
    InitializeConditionVariable((CONDITION_VARIABLE *)condition);
}

void os_condition_destroy(os_condition *condition)
{
    (void)condition;
}

void os_condition_wait(os_condition *condition, os_mutex *mutex)
{
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)mutex, INFINITE, 0);
}

void os_condition_broadcast(os_condition *condition)
{
    WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
}
