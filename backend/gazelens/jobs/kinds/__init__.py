"""The table of job kinds."""

from dataclasses import replace
from typing import Literal

from gazelens.errors import NotFound
from gazelens.jobs.kind import JobKind
from gazelens.jobs.kinds import (
    ablation,
    add_corpus,
    attribute,
    demo,
    guided,
    import_files,
    language,
    macro_ablation,
    micro_ablation,
    misreadings,
    preference,
    process,
    segment,
    study,
    synthetic,
    tag,
    train,
)
from gazelens.papers import GAZE_AND_LANGUAGE, READING_STUDY


def _listed(page: Literal["language", "train"], paper: str, *kinds: JobKind) -> list[JobKind]:
    return [replace(kind, listed=page, paper=paper) for kind in kinds]


# These are offered as forms and as `gazelens run KIND`.
KINDS = {
    kind.parameters.kind: kind
    for kind in (
        attribute.KIND,
        ablation.KIND,
        macro_ablation.KIND,
        micro_ablation.KIND,
        *_listed("train", READING_STUDY, train.KIND, study.KIND),
        process.KIND,
        tag.KIND,
        segment.KIND,
        *_listed("language", GAZE_AND_LANGUAGE, *language.KINDS),
        *_listed("train", GAZE_AND_LANGUAGE, *guided.KINDS, *misreadings.KINDS),
        *_listed("train", "Deng et al. 2023", *synthetic.KINDS),
        *_listed("train", "Kiegeland et al. 2024", *preference.KINDS),
    )
}
# These have a button or a command of their own, or only other jobs start them.
_OWN_WAY = {
    kind.parameters.kind: kind
    for kind in (add_corpus.KIND, import_files.KIND, demo.KIND, demo.EXTRAS, attribute.PART)
}


def find_kind(name: str) -> JobKind:
    if kind := KINDS.get(name) or _OWN_WAY.get(name):
        return kind
    raise NotFound(f"There is no job kind {name!r}. Choose from: {', '.join(KINDS)}.")
