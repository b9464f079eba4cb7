"""The tables of guided attention, and what they say."""

from collections.abc import Mapping, Sequence

from gazelens.features.guided.compute.presets import GUIDANCE_TITLES
from gazelens.saliency.findings.significance import clear_sign, interval_in_words
from gazelens.stats.minimum import why_untested
from gazelens.tables import Json
from gazelens.wording import count, decimal, p_value

PLAN = "plan"  # the key of a checkpoint; the others are models
UNTRAINED = "untrained"  # the weights that a seed's models start from
Tables = Mapping[str, Sequence[Json]]
MODEL_TITLES = {UNTRAINED: "Before training"} | {str(g): t for g, t in GUIDANCE_TITLES.items()}
SOURCE_TITLES = {
    **MODEL_TITLES,
    "majority": "Majority label",
    "length": "Word length",
    "rarity": "Word frequency (negated)",
}


def run_key(guidance: str, seed: int) -> str:
    return f"{guidance}-{seed}"


def progress_tables(checkpoints: Mapping[str, Json]) -> dict[str, list[Json]]:
    """Those that exist while the job runs."""
    plan, order = checkpoints[PLAN], list(GUIDANCE_TITLES)
    runs = sorted(
        (own for key, own in checkpoints.items() if key != PLAN),
        key=lambda own: (order.index(own["guidance"]), own["seed"]),
    )
    summary = {key: value for key, value in plan.items() if key not in ("counts", "recipe")}
    return {
        "models": [
            {key: value for key, value in own.items() if key not in ("curve", "by_item", UNTRAINED)}
            for own in runs
            if "model" in own
        ],
        "data": plan["counts"],
        "summary": [summary | plan["recipe"]],
        "curve": [
            {"guidance": own["guidance"], "seed": own["seed"], **point}
            for own in runs
            for point in own["curve"]
        ],
    }


def _mean(tables: Tables, measure: str, source: str) -> str:
    rows = (r for r in tables["scores"] if (r["measure"], r["source"]) == (measure, source))
    return decimal(next(rows, {"mean": None})["mean"])


def _difference(tables: Tables, measure: str, against: str) -> tuple[int | None, str]:
    """Of gaze: its sign if that is clear, else 0, None without a test; and its size in words."""
    wanted = (measure, "gaze", against)
    rows = (r for r in tables["differences"] if (r["measure"], r["source"], r["against"]) == wanted)
    row: Json = next(rows, {"mean": None, "low": None, "texts": 0})
    size = f"difference {decimal(row['mean'])}"
    if row["low"] is None:
        return None, f"{size}; {why_untested(row['texts'])}"
    reach = interval_in_words(row["low"], row["high"], row["texts"])
    return clear_sign(
        row["mean"], row["p_holm"]
    ), f"{size}, {reach}, corrected {p_value(row['p_holm'])}"


def _task_verdict(tables: Tables) -> str:
    sign, _ = _difference(tables, "accuracy", "none")
    if tables["summary"][0]["seeds"] == 1:
        return "One seed cannot tell whether gaze helped"
    if sign is None:
        return "The data cannot tell whether gaze helped"
    return {1: "Gaze helped", 0: "Gaze did not clearly help", -1: "Gaze hurt"}[sign]


def findings(tables: Tables) -> list[str]:
    """On the task, on frequency as a stand-in, and on likeness."""
    (summary,) = tables["summary"]
    than = {
        1: "better than",
        0: "not clearly better or worse than",
        -1: "worse than",
        None: "not tested against",
    }
    moved = {
        1: "more like",
        0: "not clearly more like",
        -1: "less like",
        None: "not testably more like",
    }
    to_frequency, gap = _difference(tables, "accuracy", "frequency")
    if summary["seeds"] == 1:
        to_frequency = None
    gaze, frequency, none = (_mean(tables, "accuracy", s) for s in ("gaze", "frequency", "none"))
    return [
        f"{_task_verdict(tables)} on the task: test accuracy is {gaze} with it and {none} without "
        f"guidance, over {count(summary['seeds'], 'seed')} "
        f"({_difference(tables, 'accuracy', 'none')[1]}).",
        f"Its accuracy was {than[to_frequency]} that with guidance by word frequency, which needs "
        f"no eye tracker ({frequency}; {gap}).",
        f"On {count(summary['held_out_texts'], 'held-out text')}, gaze made attention "
        f"{moved[_difference(tables, 'spearman', 'none')[0]]} the readers' {summary['measure']} "
        f"(Spearman {_mean(tables, 'spearman', 'gaze')} against "
        f"{_mean(tables, 'spearman', 'none')} without guidance and "
        f"{_mean(tables, 'spearman', UNTRAINED)} before training). That is "
        f"{than[_difference(tables, 'spearman', 'length')[0]]} word length alone "
        f"({_mean(tables, 'spearman', 'length')}).",
    ]


def message(tables: Tables) -> str:
    gaze, none = (_mean(tables, "accuracy", source) for source in ("gaze", "none"))
    return f"{_task_verdict(tables)}: accuracy {gaze}, and {none} without guidance"
