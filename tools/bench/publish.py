#!/usr/bin/env python3
"""Writes the benchmark's table, radius curve and chart into the manual.

An input is a report that clfilter-bench printed, or a .tsv file that its --save wrote. By default
the inputs are the saved files in results/. With several runs on one device, each row comes whole
from the run in which clfilter had its middle time. The everyday filters have a table of their
own, which is made from results/everyday/. The verdicts are those of clfilter-bench.
"""

import argparse
import os
import re
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

ROOT = Path(__file__).resolve().parents[2]
RESULTS = ROOT / "tools/bench/results"
BENCH = ROOT / os.environ.get("CLFILTER_BUILD", "build") / "tools/clfilter-bench"
TIMES = "\N{MULTIPLICATION SIGN}"
HEADING = re.compile(r"^(.*), driver .*$", re.MULTILINE)
# This matches a peer or a baseline, such as "NPP 1.330 (7.0x, by border, OTHER WORK)".
ENTRY = re.compile(r"([^,(]+) ([\d.]+) \([\d.]+x([^)]*)\)")
# The manual prints these signs for the report's marks.
SIGNS = {"ANSWER DIFFERS": "†", "OTHER WORK": "‡", "ON THE CPU": "§"}


@dataclass(frozen=True, order=True)
class Entry:
    """The time of a peer or of a baseline, in milliseconds."""

    time: float
    name: str
    way: str
    signs: str


@dataclass(frozen=True)
class Row:
    time: float
    with_transfers: str
    peers: list[Entry]
    baselines: list[Entry]
    target: str


@dataclass(frozen=True)
class Device:
    name: str
    description: str  # This gives the device, the number of runs, the peers and any notes.
    rows: dict[str, Row]


def report_of(path: Path) -> str:
    if path.suffix != ".tsv":
        return path.read_text()
    done = subprocess.run([BENCH, "--load", path], stdout=subprocess.PIPE, text=True)
    if done.returncode:
        raise SystemExit(f"{path} cannot be published")
    return done.stdout


def read_entries(cell: str) -> list[Entry]:
    """Returns a cell's entries, fastest first. A name that occurs twice keeps its better time."""
    entries = []
    for name, time, remarks in ENTRY.findall(cell):
        way = re.search(r", by ([^,]+)", remarks)
        signs = "".join(sign for mark, sign in SIGNS.items() if mark in remarks)
        entries.append(Entry(float(time), name.strip(), way[1] if way else "", signs))
    return sorted({entry.name: entry for entry in sorted(entries, reverse=True)}.values())


def read_device(paths: list[Path]) -> Device:
    text = "".join(map(report_of, paths))
    heading = HEADING.search(text)
    if not heading or "WRONG" in text:
        raise SystemExit(f"{paths[0]}: these must be runs of clfilter-bench with right answers")
    runs = defaultdict(list)
    for line in re.findall(r"^\| [a-z].*", text, re.MULTILINE):
        work, time, transfers, _, baselines, peers, target = map(str.strip, line.split("|")[1:8])
        row = Row(float(time), transfers, read_entries(peers), read_entries(baselines), target)
        runs[work].append(row)
    middles = {
        work: sorted(rows, key=lambda row: row.time)[len(rows) // 2] for work, rows in runs.items()
    }
    sentences = [f"{heading[0]}."]
    if len(paths) > 1:
        sentences.append(f"Each row is from the middle one of up to {len(paths)} runs.")
    sentences += dict.fromkeys(re.findall(r"^Peers: .*", text, re.MULTILINE))
    sentences += dict.fromkeys(re.findall(r"^Note: (.*)", text, re.MULTILINE))
    return Device(heading[1], "\n  ".join(sentences), middles)


def figure(value: float) -> str:
    """Formats a time with three significant digits, but with no more than three decimals."""
    decimals = sum(value < limit for limit in (1, 10, 100))
    return f"{value:.{decimals}f}"


def target_cell(target: str) -> str:
    """Puts a report's verdict into the manual's style, in which bad news is bold."""
    cell = (
        re.sub(r"(?<=\d)x", TIMES, target).replace("MISSED", "missed").replace("BEHIND", "behind")
    )
    return f"**{cell}**" if "MISSED" in target or "BEHIND" in target else cell


def others_cell(row: Row) -> str:
    peers = [
        f"{peer.name}{peer.signs} {figure(peer.time)}" + (f" ({peer.way})" if peer.way else "")
        for peer in row.peers
    ]
    return ", ".join(peers + [f"*{each.name} {figure(each.time)}*" for each in row.baselines])


def markdown(lines: list[list[str]]) -> str:
    head, *body = (re.sub(" +", " ", f"| {' | '.join(cells)} |\n") for cells in lines)
    return "".join([head, "|---" * len(lines[0]) + "|\n", *body])


def works_of(gpu: Device, cpu: Device) -> list[str]:
    """Returns the table's workloads in the benchmark's order, but with each family together."""
    works = [work for work in gpu.rows | cpu.rows if not work.startswith("curve")]
    families = [work.split("-")[0] for work in works]
    return sorted(works, key=lambda work: families.index(work.split("-")[0]))


def table(gpu: Device, cpu: Device) -> str:
    others = "Peers and *baselines*"
    lines = [["Work", "clfilter, GPU", "With transfers", f"{others}, GPU", "Target, GPU"]]
    lines[0] += ["clfilter, CPU", f"{others}, CPU", "Target, CPU"]
    for work in works_of(gpu, cpu):
        on_gpu, on_cpu = [""] * 4, [""] * 3
        if row := gpu.rows.get(work):
            transfers = figure(float(row.with_transfers)) if row.with_transfers else ""
            on_gpu = [figure(row.time), transfers, others_cell(row), target_cell(row.target)]
        if row := cpu.rows.get(work):
            on_cpu = [figure(row.time), others_cell(row), target_cell(row.target)]
        lines.append([f"`{work}`", *on_gpu, *on_cpu])
    return f"- GPU: {gpu.description}\n- CPU: {cpu.description}\n\n{markdown(lines)}"


def curve(gpu: Device, cpu: Device) -> str:
    radii = [work.split("-")[-1] for work in gpu.rows if work.startswith("curve-u8")]
    lines = [["Radius", *radii]]
    for label, device in ("GPU", gpu), ("CPU", cpu):
        for kind in "u8", "f32":
            rows = [device.rows.get(f"curve-{kind}-{radius}") for radius in radii]
            lines.append([f"{label}, `{kind}`", *(figure(row.time) if row else "" for row in rows)])
    return markdown(lines)


def draw_leads(axes: Axes, device: Device) -> None:
    """Draws a bar for each filter's lead over its fastest peer.

    A peer that gives another answer or falls back to the CPU is no fair measure, and is left out.
    """
    unfair = {SIGNS["ANSWER DIFFERS"], SIGNS["ON THE CPU"]}
    leads = {}
    for work, row in device.rows.items():
        peers = [peer for peer in row.peers if unfair.isdisjoint(peer.signs)]
        if peers and work != "copy":
            leads[work] = peers[0].time / row.time, peers[0].name + peers[0].signs
    for line, (lead, name) in enumerate(leads.values()):
        axes.barh(line, lead - 1, left=1, color="tab:blue" if lead > 1 else "tab:red")
        axes.text(1.1 * max(lead, 1), line, f"{lead:.1f}{TIMES} {name}", va="center")
    axes.set(xscale="log", xlim=(0.3, 5000), ylim=(len(leads), -1), title=device.name)
    axes.set_yticks(range(len(leads)), list(leads))
    axes.set_xticks([1, 10, 100, 1000], ["1", "10", "100", "1000"])
    axes.set_xlabel("times the speed of the fastest peer of those tried")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)


def draw(gpu: Device, cpu: Device, path: Path) -> None:
    # With a fixed salt and no date, the same figures give the same file.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "0", "font.size": 9})
    chart = Figure(figsize=(10, 6.5), layout="constrained")
    for number, device in enumerate([gpu, cpu], 1):
        draw_leads(chart.add_subplot(1, 2, number), device)
    chart.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", type=Path, nargs="+", default=sorted(RESULTS.glob("gpu*.tsv")))
    parser.add_argument("--cpu", type=Path, nargs="+", default=sorted(RESULTS.glob("cpu*.tsv")))
    parser.add_argument("--page", type=Path, default=ROOT / "docs/performance.md")
    parser.add_argument("--chart", type=Path, default=ROOT / "docs/samples/speed.svg")
    args = parser.parse_args()
    gpu, cpu = read_device(args.gpu), read_device(args.cpu)
    page = args.page.read_text()
    everyday = [
        read_device(sorted(RESULTS.glob(f"everyday/{kind}*.tsv"))) for kind in ("gpu", "cpu")
    ]
    parts = {"table": table(gpu, cpu), "curve": curve(gpu, cpu), "everyday": table(*everyday)}
    for name, part in parts.items():
        before, mark, rest = page.partition(f"<!-- {name} -->\n")
        if mark:
            page = before + mark + part + rest[rest.index("<!-- end -->") :]
    args.page.write_text(page)
    draw(gpu, cpu, args.chart)


if __name__ == "__main__":
    main()
