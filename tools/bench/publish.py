#!/usr/bin/env python3
"""Turns what clfilter-bench printed into the manual's table, radius curve and chart.

Of several runs on one device, each row comes whole from the run with our middle time.
"""

import argparse
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parents[2] / "docs"
TIMES = "\N{MULTIPLICATION SIGN}"
HEADING = re.compile(r"^(.*), driver .*$", re.MULTILINE)
PEER = re.compile(r"([^,(]+) ([\d.]+) \([\d.]+x(, ANSWER DIFFERS)?\)")
# These are compared with floors of our own, and not with other libraries.
WITHOUT_RIVALS = ("copy", "fused", "stream")


@dataclass(frozen=True, order=True)
class Peer:
    time: float
    name: str
    agrees: bool = True


@dataclass(frozen=True)
class Row:
    time: float
    with_transfers: str
    peers: list[Peer]
    naive: list[Peer]
    target: str


@dataclass(frozen=True)
class Device:
    name: str
    heading: str
    rows: dict[str, Row]


def read_device(reports: list[Path]) -> Device:
    text = "".join(report.read_text() for report in reports)
    heading = HEADING.search(text)
    if not heading or "WRONG" in text:
        raise SystemExit(f"{reports[0]}: these must be runs of clfilter-bench with right answers")
    runs = defaultdict(list)
    for line in re.findall(r"^\| [a-z].*", text, re.MULTILINE):
        work, time, moved, _, naive, peers, target = map(str.strip, line.split("|")[1:8])
        found = [Peer(float(t), name.strip(), not wrong) for name, t, wrong in PEER.findall(peers)]
        simple = [Peer(float(naive), "naive")] if naive else []
        runs[work].append(Row(float(time), moved, sorted(found), simple, target))
    middles = {
        work: sorted(rows, key=lambda row: row.time)[len(rows) // 2] for work, rows in runs.items()
    }
    return Device(heading[1], heading[0], middles)


def figure(value: float) -> str:
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2 if value >= 1 else 3}f}"


def cells_of(row: Row | None, with_transfers: bool) -> list[str]:
    if row is None:
        return [""] * (3 + with_transfers)
    fastest = {peer.name: peer for peer in reversed(row.peers + row.naive)}
    peers = [
        f"{p.name}{'' if p.agrees else '†'} {figure(p.time)}" for p in sorted(fastest.values())
    ]
    target = re.sub(r"(?<=\d)x", TIMES, row.target).replace("cost a sample", "cost")
    target = re.sub(" the best peer| the first stage alone", "", target)
    if "MISSED" in target or "BEHIND" in target:
        target = f"**{target.replace('MISSED', 'missed').replace('BEHIND', 'behind')}**"
    moved = [row.with_transfers and figure(float(row.with_transfers))] * with_transfers
    return [figure(row.time), *moved, ", ".join(peers), target]


def markdown(lines: list[list[str]]) -> str:
    head, *body = (re.sub(" +", " ", f"| {' | '.join(cells)} |\n") for cells in lines)
    return "".join([head, "|---" * len(lines[0]) + "|\n", *body])


def works_of(gpu: Device, cpu: Device) -> list[str]:
    """In the benchmark's order, with each family together."""
    works = [work for work in gpu.rows | cpu.rows if not work.startswith("curve")]
    families = [work.split("-")[0] for work in works]
    return sorted(works, key=lambda work: families.index(work.split("-")[0]))


def table(gpu: Device, cpu: Device) -> str:
    lines = [["Work", "GPU", "With transfers", "Peers", "Target", "CPU", "Peers", "Target"]]
    for work in works_of(gpu, cpu):
        cells = cells_of(gpu.rows.get(work), True) + cells_of(cpu.rows.get(work), False)
        lines.append([f"`{work}`", *cells])
    return f"- GPU: {gpu.heading}\n- CPU: {cpu.heading}\n\n{markdown(lines)}"


def curve(gpu: Device, cpu: Device) -> str:
    radii = [work.split("-")[-1] for work in gpu.rows if work.startswith("curve-u8")]
    lines = [["Radius", *radii]]
    for label, device in ("GPU", gpu), ("CPU", cpu):
        for kind in "u8", "f32":
            rows = [device.rows.get(f"curve-{kind}-{radius}") for radius in radii]
            lines.append([f"{label}, `{kind}`", *(figure(row.time) if row else "" for row in rows)])
    return markdown(lines)


def draw_leads(axes: Axes, device: Device) -> None:
    leads = {
        work: (rivals[0].time / row.time, rivals[0].name)
        for work, row in device.rows.items()
        if (rivals := [peer for peer in row.peers if peer.agrees])
        and not work.startswith(WITHOUT_RIVALS)
    }
    for line, (lead, name) in enumerate(leads.values()):
        axes.barh(line, lead - 1, left=1, color="tab:blue" if lead > 1 else "tab:red")
        axes.text(1.1 * max(lead, 1), line, f"{lead:.1f}{TIMES} {name}", va="center")
    axes.set(xscale="log", xlim=(0.3, 5000), ylim=(len(leads), -1), title=device.name)
    axes.set_yticks(range(len(leads)), list(leads))
    axes.set_xticks([1, 10, 100, 1000], ["1", "10", "100", "1000"])
    axes.set_xlabel("times the speed of the fastest peer")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)


def draw(gpu: Device, cpu: Device, path: Path) -> None:
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "0", "font.size": 9})
    chart = Figure(figsize=(10, 6.5), layout="constrained")
    for number, device in enumerate([gpu, cpu], 1):
        draw_leads(chart.add_subplot(1, 2, number), device)
    chart.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", type=Path, nargs="+", required=True)
    parser.add_argument("--cpu", type=Path, nargs="+", required=True)
    parser.add_argument("--page", type=Path, default=DOCS / "performance.md")
    parser.add_argument("--chart", type=Path, default=DOCS / "samples/speed.svg")
    args = parser.parse_args()
    gpu, cpu = read_device(args.gpu), read_device(args.cpu)
    page = args.page.read_text()
    for name, part in ("table", table(gpu, cpu)), ("curve", curve(gpu, cpu)):
        before, mark, rest = page.partition(f"<!-- {name} -->\n")
        page = before + mark + part + rest[rest.index("<!-- end -->") :]
    args.page.write_text(page)
    draw(gpu, cpu, args.chart)


if __name__ == "__main__":
    main()
