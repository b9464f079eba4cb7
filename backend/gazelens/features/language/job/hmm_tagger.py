"""Part-of-speech induction with gaze: levels, feature groups, classes and dictionary sizes."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np

from gazelens.features.language.job.fits import Fits, Outcome
from gazelens.features.language.job.induction import Induction
from gazelens.features.language.job.setting import Setting, set_up
from gazelens.features.language.params import HmmTagger
from gazelens.features.language.view import SYSTEMS, Report, accuracy_limits, points
from gazelens.gaze.features import FEATURES
from gazelens.jobs.context import Context
from gazelens.saliency.findings.significance import with_holm
from gazelens.stats.systems import Scores
from gazelens.store.jobs.results import Result
from gazelens.tables import Json
from gazelens.text.lexical import LEXICAL
from gazelens.text.word_tables import WordTable

_NO_GAZE = {"length": "length and frequency", "frequency": "length and frequency"}


def _five(fits: Fits, induction: Induction, label: str = "") -> dict[str, list[Outcome]]:
    return fits.by_seed(
        {name: title + label for name, title in SYSTEMS.items()},
        lambda system, seed: induction.fit(induction.setting.extra(system, seed), seed),
    )


def _scores(setting: Setting, outcomes: dict[str, list[Outcome]]) -> dict[str, Scores]:
    return {name: setting.scores(own) for name, own in outcomes.items()}


def induce_tags(parameters: HmmTagger, context: Context) -> Result:
    parameters.prepare(context)
    report, names = Report(), (parameters.corpus, parameters.treebank, parameters.dictionary)
    setting = set_up(context, report, names, "tags", parameters.condition)
    report.describe_features(setting.lexicon.columns)
    text, is_read = setting.forms(setting.train), parameters.treebank in (None, parameters.corpus)
    whole = len(setting.dictionary.most_frequent(len(text), text).entries)
    sizes = sorted({size for size in parameters.dictionary_size if 0 < size < whole})
    groups = [FEATURES[name].group for name in setting.lexicon.columns]
    groups += [_NO_GAZE.get(name, "neighbouring words") for name in LEXICAL]
    systems = len(SYSTEMS) * (1 + len(sizes)) + 3 * is_read + 2 * len(set(groups)) + 1
    fits = Fits(context, parameters.seed, systems, [*setting.inputs, report.inputs])
    induction = Induction(
        setting, setting.dictionary, parameters.iterations, parameters.max_tokens, fits.tick
    )
    outcomes = _five(fits, induction)
    scores = _scores(setting, outcomes)
    report.compare("Accuracy with each type's gaze", scores)
    if is_read:
        _token_level(report, fits, induction, scores)
    else:
        report.fact("Token level", "not run: nobody read this treebank's own tokens")
    _by_class(report, induction, outcomes)
    for name, own in outcomes.items():
        for number, (plain, penalised) in enumerate(own[0]["curve"].tolist()):
            row = {"system": name, "iteration": number, "log_likelihood": plain}
            report.add("likelihood", row | {"with_prior": penalised})
    _by_group(report, fits, induction, groups, scores["none"])
    for size in sizes:
        cut = replace(induction, dictionary=setting.dictionary.most_frequent(size, text))
        _curve_point(report, size, _scores(setting, _five(fits, cut, f", {size} entries")))
    _curve_point(report, len(setting.dictionary.entries), scores)
    return report.result()


def _token_level(
    report: Report, fits: Fits, induction: Induction, by_type: dict[str, Scores]
) -> None:
    setting = replace(induction.setting, level="token")
    outcomes = fits.by_seed(
        {name: f"{SYSTEMS[name]}, by token" for name in ("gaze", "both", "shuffled")},
        lambda system, seed: induction.fit(setting.extra(system, seed), seed),
    )
    scores, title = by_type | _scores(setting, outcomes), "Accuracy with each token's gaze"
    report.compare(title, scores)
    found = report.contrast(title, "Gaze by token minus by type", scores["gaze"], by_type["gaze"])
    report.conclude(
        lambda: (
            f"Each token's own gaze differs from its type's by {points(found)}. It also covers "
            "the test words that no training text has."
        )
    )


def _change(first: Scores, second: Scores) -> Json:
    return dict(zip(("change", "low", "high", "p"), (first - second).interval(), strict=True))


def _by_class(report: Report, induction: Induction, outcomes: dict[str, list[Outcome]]) -> None:
    rows = []
    for tag, size in Counter(induction.gold).most_common():
        counted = np.array(induction.gold) == tag
        own = {n: induction.setting.scores(o, counted=counted) for n, o in outcomes.items()}
        row = {"class": tag, "tokens": size} | {n: s.mean for n, s in own.items()}
        rows.append(row | _change(own["both"], own["lexical"]))
    report.add("classes", *with_holm(rows))


def _by_group(
    report: Report, fits: Fits, induction: Induction, groups: list[str], none: Scores
) -> None:
    """Each group alone against no features, and all groups without it against all."""
    setting = induction.setting
    lexical = setting.tokens.lexical(setting.train)
    # By type like the gaze, and from the training text, so that no test token describes another.
    around = WordTable(
        "features", "", list(LEXICAL)[2:], setting.forms(setting.train), lexical[setting.train, 2:]
    )
    every = np.hstack([setting.gaze(), setting.lexical[:, :2], setting.carried(around.by_type())])

    def score(title: str, kept: list[bool]) -> Scores:
        return setting.scores(fits.over_seeds(title, partial(induction.fit, every[:, kept])))

    full = score("All groups", [True] * len(groups))
    rows = []
    for group in dict.fromkeys(groups):
        alone = score(f"Only {group}", [own == group for own in groups])
        without = score(f"Without {group}", [own != group for own in groups])
        for use, own, other in (("alone", alone, none), ("left out", without, full)):
            rows.append({"group": group, "use": use, "accuracy": own.mean} | _change(own, other))
    report.add("groups", *with_holm(rows))


def _curve_point(report: Report, size: int, scores: dict[str, Scores]) -> None:
    for name, own in scores.items():
        row = {"entries": size, "system": name, "title": SYSTEMS[name]}
        report.add("dictionary_sizes", row | {"accuracy": own.mean, **accuracy_limits(own)})
