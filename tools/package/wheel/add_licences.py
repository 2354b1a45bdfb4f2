"""Adds the licences of the libraries that auditwheel bundled to an unpacked wheel.

Its argument is the wheel's .dist-info folder. The licences are those of the Debian packages that
the libraries came from.
"""

import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

# Debian's copyright files only refer to the texts of the usual licences, which lie here.
COMMON_LICENCES = Path("/usr/share/common-licenses")


def ask_dpkg(*words: str) -> list[str]:
    return subprocess.check_output(["dpkg-query", *words], text=True).splitlines()


def packages_of(libraries: Iterable[Path]) -> set[str]:
    """Returns the packages that installed these libraries. It fails if one belongs to none."""
    # auditwheel has put a hash before the first dot of each name.
    names = [re.sub(r"-[0-9a-f]{8}\.", ".", library.name, count=1) for library in libraries]
    found = ask_dpkg("--search", *(f"*/lib/*-linux-gnu*/{name}" for name in names))
    return {line.split(": ")[0] for line in found}


def main() -> None:
    info = Path(sys.argv[1])
    folder = info / "licenses/bundled"
    folder.mkdir()
    packages = packages_of(info.parent.glob("clfilter.libs/*"))
    fields = "--showformat=${Package} ${source:Package} ${source:Version}\n"
    for package, source, version in map(str.split, ask_dpkg("--show", fields, *packages)):
        notice = Path("/usr/share/doc", package, "copyright").read_bytes()
        heading = f"Built from the source package {source} {version}.\n\n"
        (folder / f"{package}.txt").write_bytes(heading.encode() + notice)
        for licence in COMMON_LICENCES.iterdir():
            if re.search(re.escape(bytes(licence)) + rb"(?![\w-]|\.\d)", notice):
                (folder / f"{licence.name}.txt").write_bytes(licence.read_bytes())

    # This field speaks for the whole wheel, which is no longer under clfilter's licence alone.
    metadata = info / "METADATA"
    metadata.write_bytes(re.sub(rb"(?m)^License-Expression: .*\n", b"", metadata.read_bytes()))


if __name__ == "__main__":
    main()
