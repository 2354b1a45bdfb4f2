/* What a command-line program needs of its process: signals, the terminal and child processes. */
#ifndef CLF_OS_PROCESS_H
#define CLF_OS_PROCESS_H

#include "file.h"

#endif
