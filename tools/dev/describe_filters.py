#!/usr/bin/env python3
"""Rewrites the marked parts of docs/filters.md from the descriptors, and draws their pictures.

It needs NumPy, the denoiser's weights, and clfilter-run on the PATH.
"""

import json
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

DOCS = Path(__file__).resolve().parents[2] / "docs"
MARKED = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)

CLEAN, NOISY = "denoise ! tonemap", "tonemap"
# This pipeline makes an RGGB mosaic, by keeping one colour of each pixel.
MOSAIC = (
    f"{CLEAN} ! @rgb ; @rgb ! channels pick=1 ! @g ; @rgb ! channels pick=2 ! @b ; "
    "@rgb ! channels pick=0 ! expr f=x%2 + y%2 == 0 ? a : x%2 + y%2 == 1 ? b : c b=@g c=@b"
)
# Each picture has a pipeline that makes its left half from the sample render, and a further stage
# that makes its right half.
PICTURES = {
    "bilateral": (NOISY, "bilateral sigma=3 range=60"),
    "box": (CLEAN, "box radius=8,0"),
    "channels": (CLEAN, "channels pick=2,1,0"),
    "convolve": (CLEAN, "convolve kernel=0,-1,0/-1,5,-1/0,-1,0"),
    "demosaic": (MOSAIC, "demosaic method=menon"),
    "denoise": ("", "denoise"),
    "erode": (CLEAN, "erode radius=5 shape=ball"),
    "expr": (CLEAN, "expr f=a*(1.2-2*hypot(x/width-0.5,y/height-0.5))"),
    "gaussian": (CLEAN, "gaussian sigma=3"),
    "gradient": (CLEAN, "gradient sigma=1 ! convert type=u8 scale=8"),
    "rotate": (CLEAN, "rotate degrees=20 border=mirror"),
    "tonemap": ("denoise", "tonemap exposure=1.5"),
    "unsharp": (CLEAN, "unsharp sigma=3 amount=1.5"),
}


def run(*words: str | Path) -> str:
    return subprocess.check_output(["clfilter-run", *words], text=True)


def cell(text: str) -> str:
    """Escapes text for a cell of a Markdown table."""
    return text.replace("|", r"\|")


def param_row(param: dict[str, Any]) -> str:
    takes = ", ".join(f"`{choice}`" for choice in param.get("choices", [])) or param["type"]
    if "min" in param:
        takes += f", {param['min']:.10g} to {param['max']:.10g}"
    default = f"`{param['default']}`" if "default" in param else "required" * param["required"]
    return f"| `{param['name']}` | {takes} | {default} | {cell(param['help'])} |"


def port_row(port: dict[str, Any]) -> str:
    return f"| `{port['name']}` | `@image` | {'required' * port['required']} | {port['help']} |"


def section(about: dict[str, Any], filters: dict[str, Any]) -> str:
    """Returns a filter's entry, with its marks, from its description in JSON."""
    name, names = about["name"], [param["name"] for param in about["parameters"]]
    # The page's first section explains the border parameters, so the tables leave them out.
    common = ["border", "value"] if "border" in names else []
    rows = [param_row(param) for param in about["parameters"] if param["name"] not in common]
    rows += [port_row(port) for port in about["inputs"][1:] if port["name"] not in names]
    head = ["| Parameter | Takes | Default | Meaning |", "|---|---|---|---|"]
    table = "\n".join(head + rows) if rows else ""
    if name != "erode" and about["parameters"] == filters["erode"]["parameters"]:
        table = "It has the parameters of [`erode`](#erode)."
    parts = [
        f"### `{name}`",
        f"{about['summary']}." + " It takes a [border](#common-rules)." * bool(common),
        f"![Before and after](samples/{name}.jpg)<br>`{PICTURES[name][1]}`"
        if name in PICTURES
        else "",
        table,
        about.get("notes", "").replace("*", r"\*"),
    ]
    return f"<!-- {name} -->\n" + "\n\n".join(filter(None, parts)) + "\n<!-- end -->"


def rewritten(page: str, filters: list[dict[str, Any]]) -> str:
    """Returns the page with every marked entry generated anew."""
    by_name = {about["name"]: about for about in filters}
    if missing := by_name.keys() - set(MARKED.findall(page)):
        raise SystemExit(f"docs/filters.md has no marks for {', '.join(sorted(missing))}")
    return MARKED.sub(lambda match: section(by_name[match[1]], by_name), page)


def as_shown(stages: list[str], scratch: Path) -> Any:
    """Runs the stages on the sample render, and returns the result as 8-bit RGB."""
    pipeline = " ! ".join(filter(None, stages))
    is_linear = "tonemap" not in pipeline
    pipeline = " ! ".join(filter(None, [pipeline, "tonemap" * is_linear]))
    run("-i", DOCS / "samples/room.exr", "-o", scratch, pipeline)
    image = np.atleast_3d(np.load(scratch))
    return np.broadcast_to(image, (*image.shape[:2], 3))


def main() -> None:
    page = DOCS / "filters.md"
    page.write_text(rewritten(page.read_text(), json.loads(run("--list", "--json"))))
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder, "picture.npy")
        for name, (before, stage) in PICTURES.items():
            halves = [as_shown([before], scratch), as_shown([before, stage], scratch)]
            np.save(scratch, np.hstack(halves))
            run("-i", scratch, "-o", DOCS / f"samples/{name}.jpg")


if __name__ == "__main__":
    main()
