#!/usr/bin/env python3
"""Writes the folder NAME, with a small working filter called NAME for you to change."""

import argparse
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

# The build fills in the words between @ signs, so that the installed script needs no other file.
TEMPLATES = {
    "NAME.c": r"""@C@""",
    "NAME.cl": r"""@KERNEL@""",
    "meson.build": r"""@BUILD@""",
}
LIBDIR_FROM_BINDIR = os.path.relpath(r"""@LIBDIR@""", r"""@BINDIR@""")

LONGEST_NAME = 63


def write_folder(folder: Path) -> None:
    """Writes the template into a new folder, which it removes again if a write fails."""
    folder.mkdir()
    try:
        for name, text in TEMPLATES.items():
            path = folder / name.replace("NAME", folder.name)
            path.write_text(re.sub(r"\bNAME\b", folder.name, text))
    except OSError:
        shutil.rmtree(folder)
        raise


def search_options() -> list[str]:
    """Returns the options that let Meson find this clfilter, if pkg-config finds none."""
    here = Path(__file__).resolve().parent
    asking = ["pkg-config", "--exists", "clfilter-plugin"]
    if shutil.which(asking[0]) and subprocess.run(asking).returncode == 0:
        return []
    folders = [here.parent / "meson-uninstalled", here / LIBDIR_FROM_BINDIR / "pkgconfig"]
    return [f"--pkg-config-path={folder.resolve()}" for folder in folders if folder.is_dir()]


def main() -> None:
    parser = argparse.ArgumentParser(prog="clfilter-new", description=__doc__)
    parser.add_argument("folder", metavar="NAME", type=Path, help="the filter's name, or a path")
    folder = parser.parse_args().folder
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", folder.name) or len(folder.name) > LONGEST_NAME:
        parser.error(
            f"{folder.name!r} cannot name a filter: use up to {LONGEST_NAME} letters, digits and "
            "underscores, and no digit first"
        )
    try:
        write_folder(folder)
    except OSError as cause:
        parser.exit(1, f"clfilter-new: cannot write {folder}: {cause.strerror}\n")
    build = str(folder / "build")
    print(f"Wrote {folder}/. To build and check it:\n")
    for command in [
        ["meson", "setup", build, str(folder), *search_options()],
        ["meson", "compile", "-C", build],
        ["clfilter-check", "--plugin-path", build, folder.name],
    ]:
        print("   ", shlex.join(command))


if __name__ == "__main__":
    main()
