/* Paths, files and folders. A function that fails sets errno. */
#ifndef CLF_OS_FILE_H
#define CLF_OS_FILE_H

#include "system.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* ---- Paths (path.c) ----------------------------------------------------------------------- */

/* The longest path that the system takes, with its zero byte. */
enum { OS_PATH_BYTES = 4096 };

/* Returns whether a character separates the names in a path. "/" does so on every system. */
bool os_is_separator(char c);

/* Returns the length of the root that a path starts with, such as "/" or "C:\", or else 0. */
size_t os_root_length(const char *path);

/* Compares two paths as strcmp does, but ignores what the system ignores in their spelling. On
 * Windows, that is their case and the kind of their slashes. It only looks at the text. */
int os_compare_paths(const char *a, const char *b);

/* Makes the path of an existing file absolute, and resolves all links in it. */
bool os_resolve_path(const char *path, char resolved[OS_PATH_BYTES]);

/* Gives the path at which a file would be created by writing to `path`, where none exists yet. That
 * is another path if `path` is a symbolic link. Windows gives `path` itself. */
bool os_follow_dangling_link(const char *path, char target[OS_PATH_BYTES]);

/* Gives the folder that `path` lies in, which is "." for a bare name. It only looks at the text. */
void os_parent_folder(const char *path, char folder[OS_PATH_BYTES]);

/* Returns the part of `path` after its last separator, which is all of a bare name. */
const char *os_base_name(const char *path);

typedef enum os_user_folder { OS_CACHE_FOLDER, OS_CONFIG_FOLDER, OS_DATA_FOLDER } os_user_folder;

/* Gives the path of `name` in one of the user's own folders, which need not exist yet. Returns
 * false if the user has no home. */
bool os_user_path(os_user_folder folder, const char *name, char path[OS_PATH_BYTES]);

/* Returns the folders that hold data for all users, with OS_PATH_LIST_SEPARATOR between them. */
const char *os_shared_data_folders(void);

/* Returns the folder for temporary files. */
const char *os_temporary_folder(void);

/* ---- Files (file.c) ----------------------------------------------------------------------- */

/* Works as fopen does, except that child processes do not inherit the file. */
FILE *os_open(const char *path, const char *mode);

/* Creates a file for writing that only this user can open. `path` must end in "XXXXXX", which
 * is replaced so that the name is new. */
FILE *os_create_unique(char *path);

/* Creates a file for reading and writing in the temporary folder, which disappears when it is
 * closed. `path` receives the name that was tried, which starts with `prefix`, for use in messages.
 */
FILE *os_create_scratch(const char *prefix, char path[OS_PATH_BYTES]);

/* Writes out what is buffered, and waits until the disk has it. */
bool os_sync(FILE *file);

/* Moves a file in one step, and replaces any file that is at `to`. On Windows, neither file
 * may be open. */
bool os_rename(const char *from, const char *to);

/* Removes a file, but never a folder. */
bool os_remove(const char *path);

typedef struct os_file_info {
    bool is_regular, is_folder;
    uint64_t bytes;
    uint64_t volume, number; /* Together these tell one file from all others. */
    int64_t changed; /* The file or its attributes last changed at this os_calendar_nanoseconds. */
} os_file_info;

/* Describes the file or folder at `path`, and follows links to do so. */
bool os_describe_path(const char *path, os_file_info *info);

/* Describes the file that a stream is open on. */
bool os_describe_file(FILE *file, os_file_info *info);

/* Returns whether a file or folder exists at `path`, with links followed. */
bool os_exists(const char *path);

/* Returns whether this user may write to an existing file. */
bool os_can_write(const char *path);

/* Returns whether a value of errno means that a disk is full or has failed. */
bool os_is_disk_error(int cause);

/* ---- Open files (stream.c) ---------------------------------------------------------------- */

/* Works as fseek does, but for files of any size, and returns true on success. */
bool os_seek(FILE *file, int64_t offset, int origin);

/* Works as ftell does, but for files of any size. */
int64_t os_tell(FILE *file);

/* Works as getc does, but faster, because it takes no lock. No other thread may use the file. */
int os_read_byte(FILE *file);

/* Makes a standard stream pass all bytes as they are. On Windows it would change line ends. */
void os_make_binary(FILE *standard_stream);

/* Maps the first `bytes` of a file into memory for reading. Returns NULL on failure. */
const void *os_map_file(FILE *file, size_t bytes);

/* Ends a mapping that os_map_file made with the same `bytes`. */
void os_unmap_file(const void *mapped, size_t bytes);

/* Returns a new descriptor of an open file, for a library that takes no FILE, or -1 on failure. The
 * descriptor shares its position with the stream, and this call moves both to the file's start. */
int os_copy_descriptor(FILE *file);

/* Closes a descriptor, and leaves errno as it was. */
void os_close_descriptor(int descriptor);

/* ---- Atomic files (atomic_file.c) --------------------------------------------------------- */

/* An atomic file is written beside its target, and replaces the target in one step when it is
 * committed. Start with a zeroed struct, and call open, close, commit and release in that order.
 * Release may come at any point. The fields are private. */
typedef struct os_atomic_file {
    const char *target;
    char folder[OS_PATH_BYTES], hidden_name[OS_PATH_BYTES];
    bool is_open, has_hidden_name;
    int descriptor;
} os_atomic_file;

/* Creates the file, and returns a stream for writing and reading it, or NULL. If the target exists,
 * the file gets its POSIX mode, owner and group as far as that is allowed. `target` must outlive
 * the file, and should have its links resolved, because a commit would replace the link itself. */
FILE *os_atomic_open(os_atomic_file *file, const char *target);

/* Closes the stream, even on failure. If the target exists, this also waits until the disk has the
 * new data, so that a power cut cannot lose both the old and the new file. */
bool os_atomic_close(const os_atomic_file *file, FILE *stream);

/* Gives a closed file a hidden name, if it has none, so that it needs no descriptor until it is
 * committed. A process that has many such files would run out of descriptors otherwise. */
bool os_atomic_set_aside(os_atomic_file *file);

/* Puts the file in its target's place. */
bool os_atomic_commit(os_atomic_file *file);

/* Makes sure that an uncommitted file is not left behind when the process ends. Another thread may
 * be writing to the stream or closing it meanwhile, but the file must not be committed afterwards.
 */
void os_atomic_remove(os_atomic_file *file);

/* Frees what the file holds, and discards the file unless it was committed. The caller closes the
 * stream first, if it is still open. */
void os_atomic_release(os_atomic_file *file);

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
    os_native_file handle;
} os_folder_lock;

/* Waits until no other process holds the lock of the folder that `path` lies in, and takes it. The
 * lock keeps out only those who ask for it too. */
bool os_lock_parent_folder(const char *path, os_folder_lock *lock);

/* Releases a lock that os_lock_parent_folder took. */
void os_unlock_folder(os_folder_lock *lock);

#endif
