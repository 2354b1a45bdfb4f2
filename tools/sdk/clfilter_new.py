#!/usr/bin/env python3
"""Writes a small working filter called NAME, for you to change. NAME.cl is a stencil, which needs
no C and no build. NAME.pipeline joins other filters. A plain NAME is a folder with a plugin in C,
which launches kernels of its own."""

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
STENCIL = """\
// clfilter stencil: Takes the mean of a window
// param radius int_axes default=1 min=0 max=50: how far the window reaches
// notes: NaN and infinity spread over the whole window.
// example: radius=2

// This computes one sample. at(x, y, z) is the neighbour at that offset, up to the radius.
float stencil(stencil_params p)
{
    const int3 side = 2 * p.radius + 1;
    float result = 0;
    for (int z = -p.radius.z; z <= p.radius.z; z++)
        for (int y = -p.radius.y; y <= p.radius.y; y++)
            for (int x = -p.radius.x; x <= p.radius.x; x++)
                result += at(x, y, z);
    return result / (side.x * side.y * side.z);
}
"""
PIPELINE = """\
# clfilter pipeline: Takes the difference of two Gaussian blurs
# param fine float_axes default=1 min=0: the sigma of the first blur
# param coarse float_axes default=2 min=0: the sigma of the blur that is subtracted
# example: fine=1.5 coarse=3

gaussian sigma=$coarse type=f32 ! @background ;
@in ! gaussian sigma=$fine type=f32 ! expr f=a-b b=@background
"""
FILE_TEMPLATES = {".cl": STENCIL, ".pipeline": PIPELINE}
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


def write_file(path: Path) -> None:
    """Writes a template into a new file, which it removes again if the write fails."""
    path.touch(exist_ok=False)
    try:
        path.write_text(FILE_TEMPLATES[path.suffix])
    except OSError:
        path.unlink()
        raise


def search_options() -> list[str]:
    """Returns the options that let Meson find this clfilter, if pkg-config finds none."""
    here = Path(__file__).resolve().parent
    asking = ["pkg-config", "--exists", "clfilter-plugin"]
    if shutil.which(asking[0]) and subprocess.run(asking).returncode == 0:
        return []
    folders = [here.parent / "meson-uninstalled", here / LIBDIR_FROM_BINDIR / "pkgconfig"]
    return [f"--pkg-config-path={folder.resolve()}" for folder in folders if folder.is_dir()]


def advise(heading: str, commands: list[list[str]]) -> None:
    print(f"{heading}\n")
    for command in commands:
        print("   ", shlex.join(command))


def main() -> None:
    parser = argparse.ArgumentParser(prog="clfilter-new", description=__doc__)
    parser.add_argument(
        "path", metavar="NAME", type=Path, help="NAME.cl, NAME.pipeline or NAME, or a path to one"
    )
    path = parser.parse_args().path
    is_file = path.suffix in FILE_TEMPLATES
    name = path.stem if is_file else path.name
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or len(name) > LONGEST_NAME:
        parser.error(
            f"{name!r} cannot name a filter: use up to {LONGEST_NAME} letters, digits and "
            "underscores, and no digit first"
        )
    try:
        (write_file if is_file else write_folder)(path)
    except OSError as cause:
        parser.exit(1, f"clfilter-new: cannot write {path}: {cause.strerror}\n")
    if is_file:
        search = ["--plugin-path", str(path.parent)]
        advise(
            f"Wrote {path}, which needs no build. To see its help and check it:",
            [["clfilter-run", *search, "--describe", name], ["clfilter-check", *search, name]],
        )
        return
    build = str(path / "build")
    advise(
        f"Wrote {path}/, a plugin in C. (For a filter that only reads a window, "
        f"'clfilter-new {name}.cl' is simpler and faster.) To build and check it:",
        [
            ["meson", "setup", build, str(path), *search_options()],
            ["meson", "compile", "-C", build],
            ["clfilter-check", "--plugin-path", build, name],
        ],
    )


if __name__ == "__main__":
    main()
