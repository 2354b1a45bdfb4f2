/* Signals, the terminal and child processes, on POSIX. */
#include "process.h"
