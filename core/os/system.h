/* Chooses the types and constants of the system that the project is built for:
 *
 *     OS_PATH_LIST_SEPARATOR           separates the folders in a variable such as PATH
 *     OS_MODULE_EXTENSION              ends the name of a module's file
 *     OS_HOME_VARIABLE                 names the variable that holds the user's home folder
 *     OS_DESTRUCTORS_CAN_JOIN_THREADS  says whether a library may keep threads until it is unloaded
 *     os_native_*                      are private parts of the structs in this folder's headers
 */
#ifndef CLF_OS_SYSTEM_H
#define CLF_OS_SYSTEM_H

#ifdef _WIN32
#include "windows/system.h"
#else
#include "posix/system.h"
#endif

#endif
