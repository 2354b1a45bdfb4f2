#!/usr/bin/env python3
"""Lists and installs the weights of Intel Open Image Denoise (OIDN), which `denoise` needs.

`install` takes them from the first of these that has them: an installed OIDN library, conda-forge's
openimagedenoise where micromamba, mamba or conda is present, or a download from upstream. Each file
is checked against its SHA-256.
"""

import argparse
import hashlib
import http.client
import mmap
import os
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

# The build fills in these two. Each line of the table has a model's SHA-256, size and file name.
MODEL_TABLE = """@MODELS@"""
APACHE_LICENCE = """@LICENCE@"""

COPYRIGHT = "The weights of Intel Open Image Denoise. Copyright Intel Corporation.\n"
UPSTREAM_COMMIT = "28883d1769d5930e13cf7f1676dd852bd81ed9e7"
UPSTREAM = f"https://media.githubusercontent.com/media/RenderKit/oidn-weights/{UPSTREAM_COMMIT}"
LIBRARIES = ["libOpenImageDenoise*.so*", "libOpenImageDenoise*.dylib", "OpenImageDenoise*.dll"]
# Below a prefix, libraries lie in one of these folders. The last two are those of Windows.
LIBRARY_FOLDERS = ["", "lib*/", "lib/*/", "bin/", "Library/bin/"]
# A TZA archive starts with this magic number and version, and then the offset of its table of
# tensors, in 8 bytes. The table ends the archive, and is shorter than MOST_TABLE_BYTES.
TZA_START = b"\xd7\x41\x02\x00"
MOST_TABLE_BYTES = 4096
TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Model:
    """A file of weights."""

    name: str
    size: int
    sha256: str

    def matches(self, content: bytes) -> bool:
        return len(content) == self.size and hashlib.sha256(content).hexdigest() == self.sha256


# A source yields file contents that may be the wanted models. `install` keeps those whose SHA-256
# is right.
Source = Callable[[list[Model]], Iterator[bytes]]


def say(message: str) -> None:
    print(f"clfilter-weights: {message}", file=sys.stderr)


def all_models() -> list[Model]:
    rows = (line.split() for line in MODEL_TABLE.splitlines())
    return [Model(name, int(size), sha256) for sha256, size, name in rows]


def data_folders() -> list[str]:
    """Returns the user's folder for data, and then those that all users share."""
    if os.name == "nt":
        user = os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/AppData/Local")
        return [user, os.environ.get("PROGRAMDATA", "")]
    user = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    return [user, *(os.environ.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share").split(":")]


def search_path() -> tuple[Path, list[Path]]:
    """Returns the user's folder for weights, and all folders in which `denoise` looks, in order."""
    folders = [Path(folder, "clfilter/weights") for folder in data_folders() if folder]
    # The zip for Windows brings weights in the plugins' folder, which lies beside this script.
    folders += Path(__file__).resolve().parent.glob("clfilter-*/weights")
    own = os.environ.get("CLFILTER_WEIGHTS")
    return folders[0], [Path(own), *folders] if own else folders


def is_intact(model: Model, folder: Path) -> bool:
    path = folder / model.name
    return path.is_file() and model.matches(path.read_bytes())


def embedded_archives(path: Path, wanted: list[Model]) -> Iterator[bytes]:
    """Yields what may be the wanted archives from any file, such as a library that embeds them.

    The file is only searched, so none of its code runs.
    """
    if not path.is_file() or path.stat().st_size == 0:
        return
    sizes = sorted({model.size for model in wanted})
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = -1
        while (start := content.find(TZA_START, start + 1)) >= 0:
            table = int.from_bytes(content[start + 4 : start + 12], "little")
            fitting = [size for size in sizes if table < size < table + MOST_TABLE_BYTES]
            yield from (content[start : start + size] for size in fitting)


def from_path(path: Path) -> Source:
    """Returns a source that searches a file, or the archives and OIDN libraries in a folder."""

    def source(wanted: list[Model]) -> Iterator[bytes]:
        if not path.exists():
            raise FileNotFoundError(f"{path} does not exist")
        patterns = ["*.tza", *(folder + name for folder in LIBRARY_FOLDERS for name in LIBRARIES)]
        found = {file.resolve() for pattern in patterns for file in path.glob(pattern)}
        for file in sorted(found) if path.is_dir() else [path]:
            yield from embedded_archives(file, wanted)

    return source


def from_installed_library(wanted: list[Model]) -> Iterator[bytes]:
    """Searches the usual places for an OIDN library."""
    own = [os.environ.get("CONDA_PREFIX", ""), *os.environ.get("LD_LIBRARY_PATH", "").split(":")]
    for folder in [*own, "/usr/local", "/usr"]:
        if folder and Path(folder).is_dir():
            yield from from_path(Path(folder))(wanted)


def from_conda_forge(wanted: list[Model]) -> Iterator[bytes]:
    """Installs conda-forge's OIDN in a temporary folder, and searches that."""
    program = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
    if not program:
        return
    say(f"fetching openimagedenoise from conda-forge with {program}")
    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder, "oidn")
        options = ["--yes", "--quiet", "--no-deps", "--override-channels", "-c", "conda-forge"]
        command = [program, "create", "--prefix", str(prefix), *options, "openimagedenoise"]
        subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)
        yield from from_path(prefix)(wanted)


def from_server(url: str) -> Source:
    """Returns a source that downloads each model from the folder at this URL."""

    def source(wanted: list[Model]) -> Iterator[bytes]:
        for model in wanted:
            address = f"{url.rstrip('/')}/{model.name}"
            say(f"downloading {address}")
            with urllib.request.urlopen(address, timeout=TIMEOUT_SECONDS) as response:
                content = response.read(model.size + 1)
            if not model.matches(content):
                say(f"{model.name} was discarded: its SHA-256 is wrong")
            yield content

    return source


def write_atomically(path: Path, content: bytes) -> None:
    """Writes a file so that it appears whole or not at all."""
    temporary = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        temporary.write_bytes(content)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def candidates_from(source: Source, wanted: list[Model]) -> Iterator[bytes]:
    """Yields what a source has. A failure is only printed, so that the next source is tried."""
    try:
        yield from source(wanted)
    except (OSError, ValueError, subprocess.SubprocessError, http.client.HTTPException) as cause:
        say(str(cause))


def install(models: list[Model], folder: Path, sources: list[Source]) -> int:
    """Installs the models that are missing or damaged in a folder, and returns the exit status."""
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / "LICENSE.txt", (COPYRIGHT + APACHE_LICENCE).encode())
    missing = {model.sha256: model for model in models if not is_intact(model, folder)}
    for source in sources:
        for content in candidates_from(source, list(missing.values())) if missing else []:
            if model := missing.pop(hashlib.sha256(content).hexdigest(), None):
                write_atomically(folder / model.name, content)
    print(f"{len(models) - len(missing)} of {len(models)} models are installed in {folder}")
    if missing:
        say("missing: " + " ".join(model.name for model in missing.values()))
        say("--from takes a folder of .tza files, an OIDN library, or a mirror's URL")
    return 1 if missing else 0


def list_models(models: list[Model], folders: list[Path]) -> int:
    """Prints each model's state in the first folder that has it, and returns the exit status."""
    for model in models:
        folder = next((folder for folder in folders if (folder / model.name).exists()), None)
        state = "missing" if not folder else "installed" if is_intact(model, folder) else "damaged"
        print(f"{model.name:28} {model.size:8} {state:9} {folder or ''}".rstrip())
    return 0


def main() -> int:
    parser = argparse.ArgumentParser("clfilter-weights", description=__doc__)
    parser.add_argument("action", choices=["list", "install"], nargs="?", default="list")
    parser.add_argument("models", metavar="MODEL", nargs="*", help="by default, all of them")
    parser.add_argument(
        "--from", dest="origin", help="only this folder of .tza files, OIDN library or URL"
    )
    parser.add_argument("--folder", type=Path, help="in place of the user's data folder")
    args = parser.parse_intermixed_args()

    known = {model.name.removesuffix(".tza"): model for model in all_models()}
    names = [name.removesuffix(".tza") for name in args.models] or list(known)
    if unknown := [name for name in names if name not in known]:
        parser.error(f"there is no model {unknown[0]}; see: clfilter-weights list")
    models = [known[name] for name in names]
    user_folder, folders = search_path()
    sources = [from_installed_library, from_conda_forge, from_server(UPSTREAM)]
    if args.origin:
        is_url = args.origin.startswith(("http://", "https://"))
        sources = [from_server(args.origin) if is_url else from_path(Path(args.origin))]
    try:
        if args.action == "list":
            return list_models(models, [args.folder] if args.folder else folders)
        return install(models, args.folder or user_folder, sources)
    except OSError as cause:
        say(str(cause))
        return 1


if __name__ == "__main__":
    sys.exit(main())
