"""The page of a language experiment: a figure for each of the tables that it left."""

from collections.abc import Sequence

from gazelens.features.language.page import figures
from gazelens.features.language.view import SYSTEMS
from gazelens.gaze.features import FEATURES
from gazelens.jobs.progress import JobState
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.corpora.items import item_keys
from gazelens.tables import Json

_PER_SD = "Milliseconds per standard deviation"
_PAIR_COLUMNS = {"error_reduction": SYSTEMS["gaze"]}
_PAIR_COLUMNS |= {name: SYSTEMS[name] for name in ("lexical", "both", "shuffled")}


def _grouped(rows: Sequence[Json], key: str) -> dict[str, list[Json]]:
    groups: dict[str, list[Json]] = {}
    for row in rows:
        groups.setdefault(row[key], []).append(row)
    return groups


def _choice(progress: JobState, name: str, options: Json, usual: str = "") -> Json:
    wanted = [progress.query.get(name), usual, *options]
    return {"options": options, "chosen": next(each for each in wanted if each in options)}


def _discrimination(progress: JobState, tables: Json) -> Json:
    by_feature = _grouped(tables["distributions"], "feature")
    titles = {name: FEATURES[name].title for name in by_feature}
    feature = _choice(progress, "feature", titles, "fixation_probability")
    system = _choice(progress, "system", _PAIR_COLUMNS)
    selection = [row | {"title": FEATURES[row["feature"]].title} for row in tables["selection"]]
    return {
        "feature": feature,
        "system": system,
        "pairs": figures.pairs_figure(tables["pairs"], system["chosen"]),
        "distributions": figures.distribution_figure(
            by_feature[feature["chosen"]], titles[feature["chosen"]]
        ),
        "selection": figures.selection_figure(selection[:10]),
    }


def _reading_times(progress: JobState, tables: Json) -> Json:
    def titled(row: Json) -> Json:
        if row["shuffled_with_seed"] is not None:
            return row | {
                "title": f"Shuffled, seed {row['shuffled_with_seed']}",
                "kind": "baseline",
            }
        title = "Alone" if row["beyond"] == "nothing" else f"Beyond {row['beyond']}"
        return row | {"title": title, "kind": "run" if row["is_model"] else "gaze"}

    def figure(rows: Sequence[Json]) -> Json | None:
        return figures.effects_figure(rows, "effect", _PER_SD)

    terms = [row | {"title": row["term"].capitalize()} for row in tables.get("coefficients", ())]
    effects = _grouped(list(map(titled, tables["effects"])), "predictor")
    corpus = corpus_row(progress.session, progress.job.parameters["corpus"])
    return {
        "example": item_keys(progress.session, corpus.id)[:1],
        "coefficients": {name: figure(own) for name, own in _grouped(terms, "model").items()},
        "effects": {name: (own, figure(own)) for name, own in effects.items()},
    }


def _hmm(progress: JobState, tables: Json) -> Json:
    def changes(rows: Sequence[Json], key: str, title: str) -> Json | None:
        titled = [row | {"title": row[key][:1].upper() + row[key][1:]} for row in rows]
        return figures.effects_figure(titled, "change", title, ".1~%")

    groups = _grouped(tables["groups"], "use")
    return {
        "alone": changes(groups["alone"], "group", "Accuracy, minus no extra features"),
        "left_out": changes(groups["left out"], "group", "Accuracy, minus all groups"),
        "classes": changes(tables["classes"], "class", "Change when gaze is added"),
        "dictionary": figures.dictionary_figure(tables["dictionary_sizes"]),
    }


def _transfer(progress: JobState, tables: Json) -> Json:
    return {"similarity": figures.similarity_figure(tables["similarity"])}


def _spaces(progress: JobState, tables: Json) -> Json:
    maps = _grouped(tables["map"], "space")
    space = _choice(progress, "space", {name: name for name in maps})
    return {
        "space": space,
        "map": figures.map_figure(maps[space["chosen"]]),
        "neighbours": _grouped(tables.get("neighbours", ()), "space").get(space["chosen"], []),
    }


# By the table that each needs.
_PARTS = {
    "pairs": _discrimination,
    "effects": _reading_times,
    "groups": _hmm,
    "similarity": _transfer,
    "map": _spaces,
}


def experiment_page(progress: JobState) -> Json:
    if not (tables := progress.tables):
        return {}
    contrasts = _grouped(tables.get("contrasts", ()), "comparison")
    shown: Json = {}
    shown["comparisons"] = [
        {"title": title, "figure": figures.systems_figure(rows), "systems": rows}
        | {"contrasts": contrasts.get(title, [])}
        for title, rows in _grouped(tables.get("systems", ()), "comparison").items()
    ]
    for table, part in _PARTS.items():
        shown |= part(progress, tables) if table in tables else {}
    return shown
