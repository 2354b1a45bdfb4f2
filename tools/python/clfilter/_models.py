"""Finds the files of the models that a pipeline names, because a plan keeps their weights."""

import re
from contextlib import suppress
from pathlib import Path

from ._job import Call, FileVersion

MODEL_ARGUMENT = re.compile(r"""\bmodel\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s!;]+))""", re.IGNORECASE)
DESCRIPTION_ENDINGS = (".yaml", ".yml")
PACKAGE_ENDINGS = (*DESCRIPTION_ENDINGS, ".onnx", ".data")


def model_paths(work: str | Call) -> list[str]:
    """Returns the values of all arguments that are called `model`."""
    if isinstance(work, str):
        return ["".join(spellings) for spellings in MODEL_ARGUMENT.findall(work)]
    return [value for name, value in work.arguments if name == "model" and isinstance(value, str)]


def files_of(model: Path) -> list[Path]:
    """Returns a model's file, or the description and the weights of an unpacked package."""
    folder = model.parent if model.suffix.lower() in DESCRIPTION_ENDINGS else model
    if not folder.is_dir():
        return [model]
    return sorted(path for path in folder.iterdir() if path.suffix.lower() in PACKAGE_ENDINGS)


def model_versions(work: str | Call) -> tuple[FileVersion, ...]:
    """Describes the models' files. One that cannot be read is left for the library to report."""
    versions = []
    for name in model_paths(work):
        with suppress(OSError, ValueError):
            for path in files_of(Path(name).absolute()):
                about = path.stat()
                versions.append(FileVersion(str(path), about.st_size, about.st_mtime_ns))
    return tuple(versions)
