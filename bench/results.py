"""What `compare` makes of its timings: a table, a list of anomalies, and plots."""

import math
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

# (row, placement of the cores) to contender to nanoseconds
Times = dict[tuple[str, str], dict[str, list[float]]]
Points = list[tuple[int, float]]

# Rows of one run differ by up to this factor for no reason.
NOISE = 1.25

COLOURS = ["#000000", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]


@dataclass
class Row:
    family: str
    size: int
    place: str
    times: dict[str, float]
    is_partial: bool  # a contender was timed only in the other placement

    @property
    def label(self) -> str:
        return f"{self.family}/{self.size}"

    @property
    def speedup(self) -> float | None:
        """The best peer's time over Hawser's."""
        peers = [time for name, time in self.times.items() if name != "hawser"]
        return min(peers) / self.times["hawser"] if peers and "hawser" in self.times else None


def medians(times: Times, names: list[str]) -> list[Row]:
    """Each row in that placement of Hawser's for which all contenders have the most samples."""
    rows = []
    for label in dict.fromkeys(label for label, _ in times):
        places = [place for other, place in times if other == label]
        place = max(
            places,
            key=lambda p: (
                "hawser" in times[label, p],
                sorted(len(times[label, p].get(n, [])) for n in names),
            ),
        )
        family, _, size = label.partition("/")
        found = {n: statistics.median(t) for n, t in times[label, place].items()}
        is_partial = any(name not in found for p in places for name in times[label, p])
        rows.append(Row(family, int(size), place, found, is_partial))
    return rows


def print_table(rows: list[Row], names: list[str]) -> None:
    print(f"{'ns per operation':34}{'cores':>6}", *(f"{n:>12}" for n in names), " speed-up")
    for row in rows:
        times = (f"{row.times[n]:12.1f}" if n in row.times else f"{'-':>12}" for n in names)
        speedup = f"{row.speedup:8.2f}x" if row.speedup else f"{'-':>9}"
        print(f"{row.label:34}{row.place:>6}", *times, speedup + " ?" * row.is_partial)
    if any(row.is_partial for row in rows):
        print("? a contender never had the cores so placed: add --rounds, or give --cores")


def should_not_beat(other: Row, row: Row) -> bool:
    if other.family == f"{row.family}.composed":
        return other.size == row.size
    if other.family != row.family:
        return False
    return other.size < row.size if row.family.startswith("idle.") else other.size > row.size


def print_anomalies(rows: list[Row]) -> None:
    """Name each of Hawser's rows that is slower than one which asks for more."""
    ours = [row for row in rows if "hawser" in row.times]
    for row in ours:
        rivals = [r for r in ours if r.place == row.place and should_not_beat(r, row)]
        best = min(rivals, key=lambda r: r.times["hawser"], default=row)
        ratio = row.times["hawser"] / best.times["hawser"]
        if ratio > NOISE:
            print(f"anomaly: {row.label} takes {ratio:.2f} times as long as {best.label}")


def panel(title: str, unit: str, curves: dict[str, Points], names: list[str]) -> list[str]:
    """Commands for gnuplot. A contender has the same colour in every panel."""
    curves = {name: points for name, points in curves.items() if points}
    if not curves:
        return ["set multiplot next"]
    styles = (
        f"'-' with linespoints lc '{COLOURS[names.index(name) % len(COLOURS)]}' "
        f"pt {4 + names.index(name)} ps 0.5 lw {1.2 + 1.3 * (name == 'hawser')} title '{name}'"
        for name in curves
    )
    script = [f"set title '{title}'; set ylabel '{unit}'", "plot " + ", ".join(styles)]
    for points in curves.values():
        script += [*(f"{size} {value}" for size, value in points), "e"]
    return script


def time_panel(rows: list[Row], names: list[str]) -> list[str]:
    curves = {n: [(r.size, r.times[n]) for r in rows if n in r.times] for n in names}
    axis = "set logscale y 10; set autoscale y; set format y '%.0s%c'; set key; unset arrow"
    sizes = f"set xrange [{rows[0].size}:{rows[-1].size}]"
    return [sizes, axis, *panel(rows[0].family, "nanoseconds", curves, names)]


def speedup_panel(rows: list[Row], names: list[str]) -> list[str]:
    """Times span so many decades that a factor of two is hard to see among them."""
    ours = [row for row in rows if "hawser" in row.times]
    curves = {
        name: [(r.size, r.times[name] / r.times["hawser"]) for r in ours if name in r.times]
        for name in names
        if name != "hawser"
    }
    ratios = [0.5, 2, *(ratio for points in curves.values() for _, ratio in points)]
    axis = [
        f"set logscale y 2; set yrange [{min(ratios) / 1.1}:{max(ratios) * 1.1}]",
        "set format y '%gx'; unset key",
        "set arrow from graph 0, first 1 to graph 1, first 1 nohead lw 1.5",
    ]
    return [*axis, *panel(f"{rows[0].family}: speed-up", "peer / hawser", curves, names)]


def plot(rows: list[Row], names: list[str], path: Path) -> None:
    """Draw each family that has several sizes: its times, and Hawser's speed-up over each peer."""
    families: dict[str, list[Row]] = {}
    for row in sorted(rows, key=lambda r: r.size):
        families.setdefault(row.family, []).append(row)
    drawn = [members for _, members in sorted(families.items()) if len(members) > 1]
    kinds = [time_panel, speedup_panel] if len(names) > 1 else [time_panel]
    columns = 4
    lines = max(1, math.ceil(len(drawn) * len(kinds) / columns))
    script = [
        f"set terminal svg size {380 * columns},{270 * lines} noenhanced background 'white'",
        "set logscale x; set format x '%.0s%c'; set xlabel 'size'",
        "set grid; set key top left reverse Left samplen 2",
        f"set multiplot layout {lines},{columns}",
        *(line for members in drawn for draw in kinds for line in draw(members, names)),
        "unset multiplot",
    ]
    with path.open("w") as svg:
        subprocess.run(["gnuplot"], input="\n".join(script), text=True, stdout=svg, check=True)
