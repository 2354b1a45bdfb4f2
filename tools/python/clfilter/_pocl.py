"""Gives PoCL a folder to compile in, if it cannot write under the user's home.

The C library does the same, but only in a process with a single thread, and NumPy starts several.
"""

import os
import stat
from pathlib import Path


def can_use_default_folder() -> bool:
    cache, home = (Path(os.environ.get(name, "")) for name in ["XDG_CACHE_HOME", "HOME"])
    folder = (cache if cache.is_absolute() else home / ".cache") / "pocl"
    # PoCL creates missing folders, for which it must be able to write in the last that exists.
    existing = next(each for each in [folder, *folder.parents] if os.path.exists(each))
    return folder.is_absolute() and os.access(existing, os.W_OK | os.X_OK)


def give_pocl_a_folder() -> None:
    if os.name != "posix" or "POCL_CACHE_DIR" in os.environ or can_use_default_folder():
        return
    parent = Path(os.environ.get("TMPDIR", ""))
    folder = (parent if parent.is_absolute() else Path("/tmp")) / f"clfilter-pocl-{os.geteuid()}"
    try:
        folder.mkdir(stat.S_IRWXU, exist_ok=True)
        found = folder.lstat()
    except OSError:
        return  # If PoCL then offers no device, the library's message names the variable.
    # PoCL runs the code that it finds in its folder, so no one else may write there.
    is_private = found.st_uid == os.geteuid() and not found.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    if stat.S_ISDIR(found.st_mode) and is_private:
        os.environ["POCL_CACHE_DIR"] = str(folder)
