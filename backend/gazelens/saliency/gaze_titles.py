"""What a gaze source is called. The title also says when it is not a reader's eyes."""

from gazelens.gaze.measures import measure_named
from gazelens.gaze.trials import POINTER, RECORDED_WITH, TARGET_LANGUAGE
from gazelens.saliency.sources import EVERY, Source
from gazelens.store.corpora.loading import Corpus

_PHASES = {"reading": "before the first keystroke", "writing": "from the first keystroke"}


def gaze_marks(corpus: Corpus, source: Source | None = None) -> list[str]:
    condition = source and source.get("condition")
    if source and condition is None:
        condition = corpus.implied_condition
    where = ((source and source.get("where")) or "").split(";")
    marks = ["simulated"] * corpus.simulated
    if corpus.has_pointer_data:
        only = condition == POINTER or corpus.conditions == (POINTER,)
        if only or f"{RECORDED_WITH}={POINTER}" in where:
            marks.append("pointer data")
        elif condition in (None, EVERY) or POINTER not in corpus.conditions:
            marks.append("includes pointer data")
    untranslated = {f"{TARGET_LANGUAGE}={corpus.about.language}", "task=copying"}
    if corpus.translations and condition != POINTER and not untranslated.intersection(where):
        some = corpus.about.language in corpus.levels(TARGET_LANGUAGE)
        marks.append("includes " * some + "translation gaze")
    return marks


def gaze_title(corpus: Corpus, source: Source, name: str | None = None) -> str:
    name = name or measure_named(source.name).title
    details = [
        f"all {key}s" if value == EVERY else f"{key} {value or 'unnamed'}"
        for key, value in source.qualifiers
        if key not in ("skipped", "where", "correct", "phase")
        if (key, value) != ("condition", POINTER) or not corpus.has_pointer_data
    ]
    if where := source.get("where"):
        details += where.replace("=", " ").split(";")
    if correct := source.get("correct"):
        details.append(f"readers' {'right' if correct == 'true' else 'wrong'} answers")
    if len(corpus.repetitions) > 1 and source.get("repetition") is None:
        details.append(f"repetition {corpus.repetitions[0]}")
    details += ["skipped words left out"] * (source.get("skipped") == "omit")
    details += [_PHASES[phase]] if (phase := source.get("phase")) else []
    return ", ".join([name[0].upper() + name[1:], *details, *gaze_marks(corpus, source)])


def is_pointer_data(corpus: Corpus, source: Source) -> bool:
    return source.kind == "gaze" and any(POINTER in mark for mark in gaze_marks(corpus, source))
