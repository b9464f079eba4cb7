"""The table of job kinds."""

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

# These are offered as forms and as `gazelens run KIND`.
KINDS = {
    kind.parameters.kind: kind
    for kind in (
        attribute.KIND,
        ablation.KIND,
        macro_ablation.KIND,
        micro_ablation.KIND,
        train.KIND,
        study.KIND,
        process.KIND,
        tag.KIND,
        segment.KIND,
        *language.KINDS,
        *guided.KINDS,
        *misreadings.KINDS,
        *synthetic.KINDS,
        *preference.KINDS,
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
