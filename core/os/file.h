/* Paths, files and folders. A function that fails sets errno. */
#ifndef CLF_OS_FILE_H
#define CLF_OS_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* ---- Paths (path.c) ----------------------------------------------------------------------- */

/* The longest path that the system takes, with its zero byte. */
enum { OS_PATH_BYTES = 4096 };

/* This character separates the folders in a variable such as PATH. */
#define OS_PATH_LIST_SEPARATOR ':'

/* Makes the path of an existing file absolute, and resolves all links in it. */
bool os_resolve_path(const char *path, char resolved[OS_PATH_BYTES]);

typedef enum os_user_folder { OS_CACHE_FOLDER, OS_CONFIG_FOLDER } os_user_folder;

/* Gives the path of `name` in one of the user's own folders, which need not exist yet. Returns
 * false if the user has no home. */
bool os_user_path(os_user_folder folder, const char *name, char path[OS_PATH_BYTES]);

/* Returns the folder for temporary files. */
const char *os_temporary_folder(void);

/* ---- Files (file.c) ----------------------------------------------------------------------- */

/* Works as fopen does, except that child processes do not inherit the file. */
FILE *os_open(const char *path, const char *mode);

/* Creates a file for writing that only this user can open. `path` must end in "XXXXXX", which
 * is replaced so that the name is new. */
FILE *os_create_unique(char *path);

/* Writes out what is buffered, and waits until the disk has it. */
bool os_sync(FILE *file);

/* Moves a file in one step, and replaces any file that is at `to`. */
bool os_rename(const char *from, const char *to);

bool os_remove(const char *path);

typedef struct os_file_info {
    bool is_regular, is_folder;
    uint64_t bytes;
    uint64_t volume, number; /* Together these tell one file from all others. */
    int64_t changed; /* The file or its attributes last changed at this os_calendar_nanoseconds. */
} os_file_info;

/* These describe a file by its path, following links, or by a stream that is open on it. */
bool os_describe_path(const char *path, os_file_info *info);
bool os_describe_file(FILE *file, os_file_info *info);

bool os_exists(const char *path);

/* ---- Folders (folder.c) ------------------------------------------------------------------- */

/* Calls `visit` with each name in a folder, in the order of strcmp, until it returns false. The
 * names "." and ".." are left out. Returns false only if the folder cannot be read. */
bool os_list_folder(const char *folder, bool (*visit)(void *user, const char *name), void *user);

/* Creates the folders that lead to a file, for this user alone. A failure shows when the file is
 * opened. */
void os_make_parent_folders(const char *path);

/* Returns whether this user may create files in a folder. */
bool os_can_write_in(const char *folder);

/* Finds or creates a folder among the temporary files, whose name starts with `prefix`. Returns
 * false unless this user owns it and no one else can write in it. */
bool os_private_temporary_folder(const char *prefix, char folder[OS_PATH_BYTES]);

typedef struct os_folder_lock {
    int descriptor;
} os_folder_lock;

/* Waits until no other process holds the lock of the folder that `path` lies in, and takes it. The
 * lock keeps out only those who ask for it too. */
bool os_lock_parent_folder(const char *path, os_folder_lock *lock);
void os_unlock_folder(os_folder_lock *lock);

#endif
