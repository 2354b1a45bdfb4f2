"""clfilter-weights, with a table of generated models and a server on this machine."""

import functools
import hashlib
import http.server
import re
import sys
import threading
from pathlib import Path

import pytest
from harness import BUILD, call, data_files
from networks import random_layer, write_tza

TOOL = BUILD / "tools/clfilter-weights"
INSTALLED = Path("data/clfilter/weights")


@pytest.fixture
def server():
    Path("served").mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory="served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


@pytest.fixture
def tool(server):
    """Returns a function that runs a copy of the tool with the models a.tza and b.tza.

    The copy downloads from the local server, and sees only folders inside the test's own.
    """
    table = ""
    for name in ["a.tza", "b.tza"]:
        write_tza(f"served/{name}", random_layer(name, 3, 4))
        content = Path("served", name).read_bytes()
        table += f"{hashlib.sha256(content).hexdigest()} {len(content)} {name}\n"
    text = re.sub(r'(?s)(MODEL_TABLE = """).*?"""', rf'\g<1>{table}"""', TOOL.read_text())
    Path("tool.py").write_text(re.sub(r"\nUPSTREAM = .*", f"\nUPSTREAM = {server!r}", text))
    Path("bin").mkdir()
    places = {
        "XDG_DATA_HOME": "data",
        "XDG_DATA_DIRS": "none",
        "CONDA_PREFIX": "conda",
        "PATH": "bin",
    }
    env = {name: Path(place).resolve() for name, place in places.items()}
    return functools.partial(call, sys.executable, "tool.py", env=env | {"no_proxy": "*"})


def embed_models(library):
    """Writes a mock of OIDN's library, which holds the models among other bytes."""
    library.parent.mkdir(parents=True)
    library.write_bytes(
        b"\xd7\x41\x02\x00 code ".join(
            [b"ELF", *map(Path.read_bytes, Path("served").iterdir()), b""]
        )
    )


def assert_installed():
    for name in ["a.tza", "b.tza"]:
        assert (INSTALLED / name).read_bytes() == Path("served", name).read_bytes()
    assert len(list(INSTALLED.iterdir())) == 3
    licence = (INSTALLED / "LICENSE.txt").read_text()
    assert "Intel" in licence and "Apache License" in licence


def test_a_download_is_checked_and_only_what_is_missing_is_fetched(tool):
    assert tool("list").stdout.count("missing") == 2
    tool("install")
    assert_installed()
    (INSTALLED / "b.tza").write_bytes(b"damaged")
    assert re.findall("installed|damaged", tool().stdout) == ["installed", "damaged"]
    assert re.findall(r"downloading .*/(.*)", tool("install").stderr) == ["b.tza"]
    assert_installed()


def test_a_wrong_or_missing_download_is_not_installed(tool, server):
    Path("served/a.tza").write_bytes(Path("served/a.tza").read_bytes()[::-1])
    Path("served/b.tza").unlink()
    message = tool("install", "--from", server, status=1).stderr
    assert "SHA-256 is wrong" in message and "404" in message and "missing: a.tza b.tza" in message
    assert [path.name for path in INSTALLED.iterdir()] == ["LICENSE.txt"]


def test_an_installed_library_comes_before_a_download(tool):
    embed_models(Path("conda/lib/libOpenImageDenoise_core.so.2.5.1"))
    assert "downloading" not in tool("install").stderr
    assert_installed()


@pytest.mark.parametrize("works", [True, False])
def test_conda_forge_comes_next_unless_it_fails(tool, works):
    embed_models(Path("package/lib/libOpenImageDenoise_core.so.2"))
    Path("bin/micromamba").write_text(
        f"#!/bin/sh\n{'/bin/cp -r package $3' if works else 'exit 1'}\n"
    )
    Path("bin/micromamba").chmod(0o755)
    assert ("downloading" not in tool("install").stderr) == works
    assert_installed()


def test_chosen_models_from_a_folder_to_a_folder(tool):
    tool("install", "b", "--from", "served", "--folder", "mine")
    assert sorted(path.name for path in Path("mine").iterdir()) == ["LICENSE.txt", "b.tza"]
    assert "no model c" in tool("install", "c", status=2).stderr


@pytest.mark.parametrize("sums", data_files("weights/SHA256SUMS"))
def test_the_real_table_has_all_23_checksums(sums):
    assert len(call(TOOL, "list").stdout.splitlines()) == 23
    for line in sums.read_text().splitlines():
        assert re.search(r"{} +\d+ {}\n".format(*line.split()), TOOL.read_text())
