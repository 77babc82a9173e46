"""docs/results.md, from results.template.md and the measured rows."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from results_rows import ABLATED, ABLATIONS, BEST_LONG, BETWEEN, CONFIGWM, LEWM, LONG, PLANNERS, WORLDS

from configwm_core.evaluation.report import Row, counts, markdown, percent, plot, table
from configwm_core.evaluation.runner import wilson

Rows = dict[tuple[str, str], Row]  # by world and name
MISSING = "not measured"

# Each finding of Anchored Planning says that the first row beats the second, or (False) that it is about as good.
FINDINGS = {
    "An anchor beats the final goal for CEM": ("`ap_cem`", "`cem`, 5 steps", True),
    "An anchor beats the 25-step planner of LeWM": ("`ap_cem`", "`cem`", True),
    "An anchor beats the final goal for ranking": ("`ap_rank`", "`rank`", True),
    "Ranking recorded actions beats CEM": ("`ap_rank`", "`ap_cem`", True),
    "Replay without a model does about as well as ranking": ("`direct`", "`ap_rank`", False),
    "More than one CEM iteration is needed": ("`ap_cem`", "`ap_cem`, 1 iteration", True),
    "10 iterations do about as well as 30": ("`ap_cem`, 10 iterations", "`ap_cem`", False),
    "A target 3 steps ahead beats 5": ("`ap_cem`, target offset 3", "`ap_cem`", True),
    "A target 5 steps ahead beats 1": ("`ap_cem`", "`ap_cem`, target offset 1", True),
    "The recorded target beats a transported one": ("`ap_cem`", "`ap_cem`, transported target", True),
    "The recorded target beats a learned one for CEM": ("`ap_cem`", "`ap_cem`, learned target", True),
    "A tenth of the memory does about as well as all": ("`ap_rank`, 10% of the memory", "`ap_rank`", False),
    "The span must shrink": ("`ap_rank`", "`ap_rank`, span held fixed", True),
}


def pooled(rows: Sequence[Row]) -> Row:
    count = sum(row["episodes"] for row in rows)
    row: Row = {"episodes": count}
    for key in ("success", "settled", "false_reached"):
        hits = round(sum(row[key] * row["episodes"] for row in rows))
        row |= {key: hits / count, f"{key}_interval": wilson(hits, count)}
    return row


def verdict(first: Row, second: Row, beats: bool, published: float) -> tuple[str, float]:
    """By the 95% interval of the difference (Newcombe's, from the two Wilson intervals). "About" is 10 points."""
    gap = first["success"] - second["success"]
    ours, theirs = (np.subtract(row["success_interval"], row["success"]) for row in (first, second))
    low, high = gap - np.hypot(ours[0], theirs[1]), gap + np.hypot(ours[1], theirs[0])
    enough, too_little = (0, max(published / 100, 0)) if beats else (-0.1, -0.1)
    return "holds" if low > enough else "fails" if high < too_little else "unclear", 100 * gap


def findings(rows: Rows) -> tuple[str, str]:
    paper = {name: figures for name, (_, _, figures) in (PLANNERS | ABLATIONS).items() if figures}
    lines, summary = [], dict[str, list[str]](holds=[], fails=[], unclear=[])
    for claim, (first, second, beats) in FINDINGS.items():
        worlds = [world for world in WORLDS if (world, first) in rows and (world, second) in rows]
        if not worlds:
            continue
        gaps = dict(zip(WORLDS, np.subtract(paper[first], paper[second]), strict=True))
        gaps["all"] = np.mean([gaps[world] for world in worlds])
        cells = {
            where: verdict(*(pooled([rows[w, name] for w in group]) for name in (first, second)), beats, gaps[where])
            for where, group in ({world: [world] for world in worlds} | {"all": worlds}).items()
        }
        shown = {where: f"{word} {gap:+.0f} [{gaps[where]:+.0f}]" for where, (word, gap) in cells.items()}
        lines.append([claim, *(shown.get(where, "") for where in gaps)])
        summary[cells["all"][0]].append(claim[0].lower() + claim[1:])
    heads = {"holds": "Holds here", "fails": "Does not hold here", "unclear": "Not shown either way"}
    text = "\n".join(f"- **{heads[word]}:** {'; '.join(claims) or 'none'}." for word, claims in summary.items())
    return text, markdown(["Finding", *WORLDS.values(), "Together"], lines)


def sections(rows: Rows) -> Iterator[tuple[str, str]]:
    def line(title: str, name: str, cell: Callable[[Row], str] = percent) -> list[str]:
        return [title, *(cell(rows[world, name]) if (world, name) in rows else MISSING for world in WORLDS)]

    def quoted(title: str, figures: Sequence[float]) -> list[str]:
        return [f"*{title}*", *(f"*{figure}*" for figure in figures), *[""] * (len(WORLDS) - len(figures))]

    def share(key: str) -> Callable[[Row], str]:
        return lambda row: f"{100 * row[key]:.1f}"

    def stopping(title: str, name: str) -> list[list[str]]:
        return [line(f"{title}, {key.replace('_', ' ')}", name, share(key)) for key in ("settled", "false_reached")]

    def beside(name: str, world: str) -> str:
        figures = (PLANNERS | ABLATIONS)[name][2]
        ours = percent(rows[world, name]) if (world, name) in rows else MISSING
        return ours + (f" [{figures[list(WORLDS).index(world)]}]" if figures else "")

    header = ["", *WORLDS.values()]
    free = [line("**Settled**", "free", lambda row: percent(row, "settled")), line("Success", "free")]
    free += [line("False reached", "free", share("false_reached")), line("`random`, success", "free random")]
    yield "free", markdown(header, free)

    for world in WORLDS:
        if all((world, f"d{level}") in rows for level in range(9)):
            rows[world, "mean"] = pooled([rows[world, f"d{level}"] for level in range(9)])
    short = [
        line("**Mean of d0 to d8**", "mean", share("success")),
        *(line(f"d{level}", f"d{level}") for level in range(9)),
    ]
    short += [*stopping("d0", "d0")[:1], *stopping("d8", "d8")[:1], *stopping("Mean", "mean")]
    short += [line("`random`", "random"), line("`still`", "still")]
    short += [quoted(f"ConfigWM, {name}", figures) for name, figures in CONFIGWM.items()]
    yield "short", markdown(header, [*short, quoted("LeWM, mean of d0 to d8", LEWM)])

    long = [["Offset", *map(str, LONG.values())], line("**d8**", "long d8"), line("d0", "long d0")]
    long += [*stopping("d8", "long d8"), line("`random`", "long random"), line("`still`", "long still")]
    yield "long", markdown(header, [*long, quoted("Anchored Planning, best planner", BEST_LONG)])

    robust = [line("Short goals, perturbed", "perturbed"), line("Long goals, perturbed", "long perturbed")]
    yield "robust", markdown(header, [*robust, line("Short goals, wrong query", "wrong query")])

    on_table = [row for (_, name), row in rows.items() if name.startswith("table")]
    yield "table", table(on_table, timed=False) if on_table else MISSING

    yield "planners", markdown(header, [[name, *(beside(name, world) for world in WORLDS)] for name in PLANNERS])
    named = {"`auto`": "long d0"} | {name: name for name in PLANNERS}
    yield "behaviour", markdown(header, [line(*pair, lambda row: ", ".join(counts(row))) for pair in named.items()])
    ablations = [[name, *(beside(name, world) for world in ABLATED)] for name in ABLATIONS]
    yield "ablations", markdown(["", *(WORLDS[world] for world in ABLATED)], ablations)
    yield from zip(("summary", "findings"), findings(rows), strict=True)

    def still(where: str) -> Callable[[Row], str]:
        return lambda row: f"{row['episodes'] - row[where]}/{row['episodes']}"

    absent = [line("From the frames", "absent", still("frame")), line("From the goal image", "absent", still("goal"))]
    yield "absent", markdown(header, absent)
    yield "fewer", str(min((row["episodes"] for (_, name), row in rows.items() if name in PLANNERS), default=0))


def write_page(rows: Rows, docs: Path) -> None:
    (docs / "images").mkdir(parents=True, exist_ok=True)
    curves = {
        "distractors": [*(f"d{level}" for level in range(9)), "random"],
        "offset": ["d8", *(f"offset {offset}" for offset in BETWEEN), "long d8", "random", "long random"],
    }
    for along, names in curves.items():
        if points := [row for (_, name), row in rows.items() if name in names]:
            plot(points, along, docs / "images" / f"success_by_{along}.png")
    template = Path(__file__).with_name("results.template.md").read_text()
    (docs / "results.md").write_text(template.format(**dict(sections(dict(rows)))))
