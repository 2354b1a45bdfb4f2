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

# The build fills in these two.
MODEL_TABLE = """@MODELS@"""
APACHE_LICENCE = """@LICENCE@"""

COPYRIGHT = "The weights of Intel Open Image Denoise. Copyright Intel Corporation.\n"
UPSTREAM_COMMIT = "28883d1769d5930e13cf7f1676dd852bd81ed9e7"
UPSTREAM = f"https://media.githubusercontent.com/media/RenderKit/oidn-weights/{UPSTREAM_COMMIT}"
LIBRARY = "libOpenImageDenoise*.so*"
TZA_START = b"\xd7\x41\x02\x00"
TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Model:
    name: str
    size: int
    sha256: str

    def matches(self, content: bytes) -> bool:
        return len(content) == self.size and hashlib.sha256(content).hexdigest() == self.sha256


# A source gives candidates for the models that it is asked for. They are checked afterwards.
Source = Callable[[list[Model]], Iterator[bytes]]


def say(message: str) -> None:
    print(f"clfilter-weights: {message}", file=sys.stderr)


def all_models() -> list[Model]:
    rows = (line.split() for line in MODEL_TABLE.splitlines())
    return [Model(name, int(size), sha256) for sha256, size, name in rows]


def search_path() -> tuple[Path, list[Path]]:
    """The user's folder, and all the folders in which `denoise` looks, in order."""
    user = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    system = (os.environ.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share").split(":")
    folders = [Path(folder, "clfilter/weights") for folder in [user, *system] if folder]
    own = os.environ.get("CLFILTER_WEIGHTS")
    return folders[0], [Path(own), *folders] if own else folders


def is_intact(model: Model, folder: Path) -> bool:
    path = folder / model.name
    return path.is_file() and model.matches(path.read_bytes())


def carve(path: Path, wanted: list[Model]) -> Iterator[bytes]:
    """Cuts archives out of any file that embeds them, without running any of its code."""
    if not path.is_file() or path.stat().st_size == 0:
        return
    sizes = sorted({model.size for model in wanted})
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = -1
        while (start := content.find(TZA_START, start + 1)) >= 0:
            table = int.from_bytes(content[start + 4 : start + 12], "little")
            # The table of tensors ends an archive, and is a few kilobytes long.
            yield from (content[start : start + n] for n in sizes if table < n < table + 4096)


def from_path(path: Path) -> Source:
    def source(wanted: list[Model]) -> Iterator[bytes]:
        if not path.exists():
            raise FileNotFoundError(f"{path} does not exist")
        patterns = ["*.tza", LIBRARY, f"lib*/{LIBRARY}", f"lib/*/{LIBRARY}"]
        found = {file.resolve() for pattern in patterns for file in path.glob(pattern)}
        for file in sorted(found) if path.is_dir() else [path]:
            yield from carve(file, wanted)

    return source


def from_installed_library(wanted: list[Model]) -> Iterator[bytes]:
    own = [os.environ.get("CONDA_PREFIX", ""), *os.environ.get("LD_LIBRARY_PATH", "").split(":")]
    for folder in [*own, "/usr/local", "/usr"]:
        if folder and Path(folder).is_dir():
            yield from from_path(Path(folder))(wanted)


def from_conda_forge(wanted: list[Model]) -> Iterator[bytes]:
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


def write_whole(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def offers(source: Source, wanted: list[Model]) -> Iterator[bytes]:
    """A source that fails is named, and the next gets its turn."""
    try:
        yield from source(wanted)
    except (OSError, ValueError, subprocess.SubprocessError, http.client.HTTPException) as cause:
        say(str(cause))


def install(models: list[Model], folder: Path, sources: list[Source]) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / "LICENSE.txt", (COPYRIGHT + APACHE_LICENCE).encode())
    missing = {model.sha256: model for model in models if not is_intact(model, folder)}
    for source in sources:
        for content in offers(source, list(missing.values())) if missing else []:
            if model := missing.pop(hashlib.sha256(content).hexdigest(), None):
                write_whole(folder / model.name, content)
    print(f"{len(models) - len(missing)} of {len(models)} models are installed in {folder}")
    if missing:
        say("missing: " + " ".join(model.name for model in missing.values()))
        say("--from takes a folder of .tza files, an OIDN library, or a mirror's URL")
    return 1 if missing else 0


def list_models(models: list[Model], folders: list[Path]) -> int:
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
