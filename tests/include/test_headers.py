import pytest
from harness import BUILD, ROOT, call

HEADERS = sorted(path.name for path in (ROOT / "include/clfilter").iterdir())


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize("language", ["-xc -std=c11", "-xc++ -std=c++11"])
def test_a_header_compiles_alone(header, language):
    flags = f"{language} -Wall -Wextra -Wpedantic -Werror -fsyntax-only".split()
    call("cc", *flags, "-I", ROOT / "include", "-", input=f"#include <clfilter/{header}>\n")


def symbols(path, which):
    return [line.split()[-1] for line in call("nm", "-D", which, path).stdout.splitlines()]


@pytest.mark.unsanitized
def test_the_libraries_export_only_their_api():
    for library in ["core/libclfilter.so", "core/io/libclfilter-io.so"]:
        assert {name[:4] for name in symbols(BUILD / library, "--defined-only")} == {"clf_"}


@pytest.mark.unsanitized
def test_a_plugin_exports_one_constant_and_links_neither_opencl_nor_the_core():
    plugins = list((BUILD / "plugins").glob("*.so"))
    assert plugins
    for plugin in plugins:
        assert symbols(plugin, "--defined-only") == ["clf_plugin"]
        wanted = symbols(plugin, "--undefined-only")
        assert not [
            name
            for name in wanted
            if name.startswith("clf_") or name[2].isupper() and name.startswith("cl")
        ]
