"""Do integration cost, and a model's saliency or surprisal, predict first-pass time?"""

from collections.abc import Sequence

import numpy as np

from gazelens.arrays import Floats, Mask
from gazelens.errors import GazelensError
from gazelens.features.language.job.setting import annotated_tokens
from gazelens.features.language.view import Report
from gazelens.features.reading_times.params import IntegrationCost
from gazelens.features.reading_times.view import COVARIATES, ReadingTimes, reading_times
from gazelens.jobs.context import Context
from gazelens.saliency.findings.significance import clear_sign, interval_in_words, with_holm
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.sources import Source
from gazelens.stats.minimum import why_untested
from gazelens.stats.mixed import Fit, MixedModel, linearly_independent
from gazelens.store.jobs.results import Result
from gazelens.tables import Json
from gazelens.wording import decimal, p_value

_FEWEST_WORDS = 50
_TESTED, _LEXICAL, _EVERY = "tested", "length and frequency", "all covariates"
_INTERACTIONS = (("length", "frequency"), ("length", "landing_position"))
_TITLES = COVARIATES | {f"{a}:{b}": f"{COVARIATES[a]} × {COVARIATES[b]}" for a, b in _INTERACTIONS}


class _Test:
    """One predictor, on the first passes that have it and every covariate."""

    def __init__(self, times: ReadingTimes, values: Floats, among: Mask) -> None:
        known = among & ~np.isnan([values, *times.covariates.values()]).any(axis=0)
        self.time, self.word, self.reader = (
            times.time[known],
            times.word[known],
            times.reader[known],
        )
        self.readers = len(set(self.reader.tolist()))
        self.columns: dict[str, Floats] = {}
        if len(set(self.word.tolist())) >= _FEWEST_WORDS and np.ptp(self.time) > 0:
            own = {
                name: each[known] - each[known].mean() for name, each in times.covariates.items()
            }
            own |= {f"{a}:{b}": own[a] * own[b] for a, b in _INTERACTIONS if {a, b} <= own.keys()}
            own[_TESTED] = values[known] - values[known].mean()
            self.columns = {name: own[name] for name in linearly_independent(own)}

    def model(self, tested: Floats, slope: str = _TESTED) -> MixedModel:
        return MixedModel(
            self.time, self.columns | {_TESTED: tested}, self.word, self.reader, slope
        )

    def effect(self, model: MixedModel, fit: Fit, name: str) -> Json:
        """`name` has the model's slope. Effects are per standard deviation."""
        spread, (per_unit, low, high, p) = float(self.columns[name].std()), model.effect(fit)
        row = {"effect": per_unit * spread, "low": low * spread, "high": high * spread, "p": p}
        return row | {"per_unit": per_unit, "standard_error": fit.standard_errors[name]}

    def ladder(self, seeds: Sequence[int], context: Context) -> list[Json]:
        tested, every, rows = self.columns[_TESTED], list(self.columns)[:-1], []
        lexical = [name for name in ("length", "frequency") if name in self.columns]
        model = self.model(tested)
        for beyond, names in (("nothing", []), (_LEXICAL, lexical), (_EVERY, every)):
            found = self.effect(model, model.fit([*names, _TESTED]), _TESTED)
            rows.append({"beyond": beyond, "shuffled_with_seed": None, **found})
        words, first, word = np.unique(self.word, return_index=True, return_inverse=True)
        for seed in seeds:
            context.advance(context.status.progress)
            model = self.model(
                tested[first][np.random.default_rng(seed).permutation(len(words))][word]
            )
            found = self.effect(model, model.fit([*every, _TESTED]), _TESTED)
            rows.append({"beyond": _EVERY, "shuffled_with_seed": seed, **found})
        sizes = {"first_passes": len(self.time), "words": len(words), "readers": self.readers}
        return [row | sizes for row in rows]


def run(parameters: IntegrationCost, context: Context) -> Result:
    parameters.prepare(context)
    report, name, condition = Report(), parameters.corpus, parameters.condition
    tokens, _ = annotated_tokens(context, report, name, "tags", condition)
    with context.store.read() as session:
        maps = Maps(session, open_corpus(session, name))
        report.describe_gaze(maps.corpus, condition)
        sources = list(map(Source.parse, parameters.source)) or maps.run_sources()[-12:]
        times = reading_times(maps, tokens, condition, parameters.at, sources)
    report.fact("First passes after cleaning", f"{len(times.time):,}")
    if lacking := [title for key, title in COVARIATES.items() if key not in times.covariates]:
        report.fact("Covariates that the corpus cannot give", ", ".join(lacking))
    everywhere, costly = np.ones(len(times.time), dtype=bool), times.is_noun & (times.cost > 0)
    costs = {
        "Integration cost of all words": (times.cost, everywhere),
        "Log integration cost of nouns": (np.log(np.maximum(times.cost, 1)), costly),
    }
    predictors = costs | {title: (own, everywhere) for title, own in times.sources.items()}
    if np.isnan(times.cost).all():
        report.warn(
            f"{name} has no dependencies, so there is no integration cost. Import a CoNLL-U file "
            "of its texts, or install one of spaCy's models, name it in GAZELENS_SPACY_MODEL and "
            "tag it again."
        )
    for done, (title, (values, among)) in enumerate(predictors.items()):
        context.advance(done / len(predictors), title)
        test = _Test(times, values, among)
        if _TESTED not in test.columns:
            report.warn(f"{title}: not tested, as it has too few words or nothing of its own.")
            continue
        own = {"predictor": title, "is_model": title not in costs}
        report.add("effects", *(own | row for row in test.ladder(parameters.seed, context)))
        if title in costs:
            _coefficients(report, title, test)
    if "effects" not in report.tables:
        raise GazelensError(" ".join(row["warning"] for row in report.tables["warnings"][-3:]))
    _findings(report)
    return report.result()


def _coefficients(report: Report, title: str, test: _Test) -> None:
    """Each term comes from the full model in which that term's slope varies by reader."""
    rows, fits = [], {}
    for name in test.columns:
        model = test.model(test.columns[_TESTED], slope=name)
        fits[name] = model.fit(list(test.columns))
        term = _TITLES.get(name, title.partition(" of ")[0].lower())
        rows.append({"model": title, "term": term, **test.effect(model, fits[name], name)})
    report.add("coefficients", *with_holm(rows))
    fit = fits[_TESTED]
    row = {"model": title, "intercept": fit.coefficients["intercept"], "deviance": fit.deviance}
    report.add("spreads", row | fit.standard_deviations)


def _findings(report: Report) -> None:
    """Holm's correction runs over the costs, and apart from them over the other predictors."""
    families: dict[tuple[bool, str, bool], list[Json]] = {}
    for row in report.tables["effects"]:
        family = (row["is_model"], row["beyond"], row["shuffled_with_seed"] is not None)
        families.setdefault(family, []).append(row)
    for rows in families.values():
        for row, corrected in zip(rows, with_holm(rows), strict=True):
            row |= corrected
    for family in ((False, _EVERY, False), (True, _LEXICAL, False)):
        for row in families.get(family, ()):
            report.find(_finding(row))


def _finding(row: Json) -> str:
    sign = clear_sign(row["effect"], row["p_holm"])
    size = f"{decimal(row['effect'], 1)} ms per standard deviation"
    if sign is None:
        return (
            f"{row['predictor']} changes these readers' first passes by {size} beyond "
            f"{row['beyond']}, with {why_untested(row['readers'], 'readers')}."
        )
    claim = {1: "goes with longer", 0: "does not clearly predict", -1: "goes with shorter"}[sign]
    reach = interval_in_words(row["low"], row["high"], row["readers"], digits=1)
    return (
        f"{row['predictor']} {claim} first passes beyond {row['beyond']}: {size} ({reach}; "
        f"corrected {p_value(row['p_holm'])})."
    )
