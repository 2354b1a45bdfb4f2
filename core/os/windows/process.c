/* The process's arguments, console, resources and Ctrl-C, on Windows. */
#include "os/process.h"

#include "internal.h"

#include <shellapi.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

static char program_name[MAX_PATH] = "clfilter";
static void (*termination_clean_up)(void);

/* The console belongs to the shell too, so it gets its settings back when the program ends. */
static UINT original_code_page;
static DWORD original_mode;
static bool has_changed_mode;

static void restore_console(void)
{
    if (original_code_page)
        SetConsoleOutputCP(original_code_page);
    if (has_changed_mode)
        SetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), original_mode);
}

/* Windows calls this on a new thread, for Ctrl-C, Ctrl-Break and a console that is closed. */
static BOOL WINAPI terminate(DWORD event)
{
    (void)event;
    if (termination_clean_up)
        termination_clean_up();
    restore_console();
    /* ExitProcess would run the clean-up of each DLL, and a driver's may wait for work to end. */
    return TerminateProcess(GetCurrentProcess(), STATUS_CONTROL_C_EXIT);
}

/* Makes the console understand UTF-8, and the codes with which the progress bar is drawn. */
static void prepare_console(void)
{
    original_code_page = GetConsoleOutputCP();
    SetConsoleOutputCP(CP_UTF8);
    HANDLE errors = GetStdHandle(STD_ERROR_HANDLE);
    has_changed_mode = GetConsoleMode(errors, &original_mode) &&
                       SetConsoleMode(errors, original_mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    atexit(restore_console);
    SetConsoleCtrlHandler(terminate, TRUE);
}

/* The C library gives `main` its arguments in a legacy code page, which lacks most letters. The new
 * arguments last as long as the process. */
static bool read_arguments(int *argc, char ***argv)
{
    wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), argc);
    *argv = wide ? calloc((size_t)*argc + 1, sizeof **argv) : NULL;
    bool has_memory = *argv != NULL;
    for (int i = 0; has_memory && i < *argc; i++) {
        (*argv)[i] = narrow_copy(wide[i]);
        has_memory = (*argv)[i] != NULL;
    }
    LocalFree(wide);
    return has_memory;
}

void os_start_program(int *argc, char ***argv)
{
    if (!read_arguments(argc, argv)) {
        fprintf(stderr, "%s: out of host memory\n", program_name);
        exit(EXIT_FAILURE);
    }
    if ((*argv)[0])
        snprintf(program_name, sizeof program_name, "%s", os_base_name((*argv)[0]));
    char *extension = strrchr(program_name, '.');
    if (extension && _stricmp(extension, ".exe") == 0)
        *extension = '\0';
    prepare_console();
}

const char *os_program_name(void)
{
    return program_name;
}

/* _isatty would take the device NUL for a terminal too. */
bool os_is_terminal(FILE *stream)
{
    DWORD mode;
    return GetConsoleMode(handle_of(stream), &mode);
}

/* Returns false, with nothing written, unless the stream is a console and the text is short. */
static bool print_on_console(FILE *stream, const char *format, va_list args)
{
    char text[OS_PATH_BYTES];
    wide_text wide;
    DWORD written;
    return os_is_terminal(stream) && vsnprintf(text, sizeof text, format, args) < OS_PATH_BYTES &&
           widen(text, &wide) && fflush(stream) == 0 &&
           WriteConsoleW(handle_of(stream), wide.chars, (DWORD)wcslen(wide.chars), &written, NULL);
}

void os_print(FILE *stream, const char *format, ...)
{
    va_list args, again;
    va_start(args, format);
    va_copy(again, args);
    if (!print_on_console(stream, format, args))
        vfprintf(stream, format, again);
    va_end(again);
    va_end(args);
}

void os_lock_stream(FILE *stream)
{
    _lock_file(stream);
}

void os_unlock_stream(FILE *stream)
{
    _unlock_file(stream);
}

int os_usable_processor_count(void)
{
    /* The mask is empty if the process spans several groups of 64 processors. */
    DWORD_PTR allowed, all;
    return GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all) && allowed
               ? __builtin_popcountll(allowed)
               : os_processor_count();
}

uint64_t os_physical_memory(void)
{
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    GlobalMemoryStatusEx(&status);
    return status.ullTotalPhys;
}

void os_on_termination(void (*clean_up)(void))
{
    termination_clean_up = clean_up;
}

/* On Windows, such writes always fail with an error. */
void os_survive_failed_writes(void)
{
}
