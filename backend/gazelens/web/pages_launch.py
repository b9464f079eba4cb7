"""The forms that launch jobs."""

from collections.abc import Sequence

from fastapi import APIRouter, Request
from fastapi.responses import Response
from sqlalchemy.orm import Session

from gazelens.errors import NotFound
from gazelens.jobs.fields import FieldInfo, describe_fields
from gazelens.jobs.kinds import KINDS, demo
from gazelens.jobs.kinds.ablation import default_sources
from gazelens.jobs.kinds.macro_ablation import MacroAblation
from gazelens.jobs.kinds.micro_ablation import MicroAblation
from gazelens.jobs.kinds.process import Process
from gazelens.jobs.kinds.study.design import ENCODERS, Study
from gazelens.jobs.kinds.train import Train
from gazelens.jobs.kinds.train.data import catalogue_data, default_data
from gazelens.store import queue
from gazelens.store.corpora import corpus_rows
from gazelens.store.models import offered_models, shelved_vectors
from gazelens.store.outputs import has_references
from gazelens.store.schema import Json
from gazelens.views.maps import Maps, open_corpus
from gazelens.views.recipe import common_messages
from gazelens.views.writings import has_writers, step_titles, writing_runs
from gazelens.web.dependencies import Reading
from gazelens.web.pages_corpus import source_titles
from gazelens.web.rendering import render
from gazelens.wording import count

router = APIRouter()
SUMMARY_MODEL = "facebook/bart-large-cnn"


def _period_messages(maps: Maps) -> dict[str, dict[str, str]]:
    """By field, the values to offer, each with a remark."""
    found = common_messages(maps.session, maps.corpus.id)
    offered = {message: f"in {count(trials, 'trial')}" for message, trials in found.items()}
    return {"period_start": offered, "period_end": offered}


def _in_address(request: Request, fields: Sequence[FieldInfo]) -> Json:
    query, given = request.query_params, {}
    for field in (f for f in fields if query.get(f.name) and f.type != "object"):
        written = query[field.name]
        forms = {"array": query.getlist(field.name), "boolean": written == "true"}
        given[field.name] = forms.get(field.type, written)
    return given


def _training_offers(session: Session, start: Json) -> dict[str, dict[str, str]]:
    corpora = [open_corpus(session, row.name) for row in corpus_rows(session)]
    data = {name: f"{name} (will be fetched)" for name in catalogue_data(session)}
    data |= {each.name: each.name for each in corpora if each.labels or each.has_questions}
    return {
        "corpora": {each.name: each.name for each in corpora if each.measures},
        # A name that fits no corpus is shown, and refused with a reason, not dropped.
        "training-data": {name: name for name in start.get("data", ())} | data,
    }


def _study_form(session: Session, given: Json) -> Json:
    offers = _training_offers(session, given)
    start = {
        "corpus": [name for name in offers["corpora"] if default_data(session, name)],
        "architecture": [] if given.get("model") else ENCODERS,
        **given,
    }
    corpora = list(offers["corpora"])
    offers["corpora"] |= {name: name for name in start["corpus"]}
    return {"start": start, "offers": offers, "corpora": corpora}


def _corpus_form(session: Session, kind: str, given: Json, names: Sequence[str]) -> Json:
    maps = Maps(session, open_corpus(session, given.get("corpus") or names[0]), [])
    used = [run.row.model for run in reversed(maps.runs)]
    suitable = demo.QUESTION_MODEL if maps.corpus.has_questions else demo.SENTIMENT_MODEL
    ablation = {each.kind: each for each in (MacroAblation, MicroAblation)}.get(kind)
    is_written = has_writers(maps) or has_references(session, maps.corpus.id)
    if ablation or given.get("decoding") or (kind == "attribute" and is_written):
        used, suitable = [run.row.model for run in writing_runs(maps)[::-1]], SUMMARY_MODEL
    models = offered_models(session, [*used, suitable])
    cleaning = kind == Process.kind
    start = {
        "model": models[0] if models else "",
        **(maps.corpus.recipe if cleaning else {}),
        **given,
        "corpus": maps.corpus.name,
    }
    weights = str(start.get("random_weights"))[:12]
    seed, sources = int(weights) if weights.isdecimal() else None, source_titles(maps)
    usual = default_sources(maps, start["model"], seed)
    if ablation:
        usual = ablation.usual_sources(maps, start["model"], seed)
        sources = {"Steps": step_titles(maps)} if ablation is MicroAblation else sources
    start["source"] = start.get("source") or list(map(str, usual))
    form: Json = {"start": start, "models": models, "sources": sources}
    if kind == Train.kind:
        start["data"] = start.get("data") or default_data(session, maps.corpus.name)
        form["offers"] = _training_offers(session, start)
        form["offers"]["training-data"].pop(maps.corpus.name, None)
    return form | {"suggestions": _period_messages(maps)} if cleaning else form


@router.get("/launch/{kind}")
def launch_page(request: Request, session: Reading, kind: str, like: str = "") -> Response:
    """With `like`, the form starts from an earlier job's parameters. The query may set any."""
    if kind not in KINDS:
        raise NotFound(f"There is no form for {kind!r}. Choose from: {', '.join(KINDS)}.")
    rows = sorted(corpus_rows(session), key=lambda row: row.about.get("for_training", False))
    names, fields = [row.name for row in rows], describe_fields(KINDS[kind].parameters)
    earlier = queue.find_job(session, like) if like else None
    if earlier and earlier.kind != kind:
        raise NotFound(f"The job {like} is of another kind. Open this form from its own page.")
    given = {**(earlier.parameters if earlier else {}), **_in_address(request, fields)}
    vectors = dict.fromkeys(shelved_vectors(session.info["settings"]), "in the data folder")
    values = {"kind": kind, "about": KINDS[kind], "corpora": names, "fields": fields, "offers": {}}
    values["suggestions"] = {"vectors": vectors} if vectors else {}
    if kind == Study.kind:
        values |= _study_form(session, given)
    elif names:
        values |= _corpus_form(session, kind, given, names)
    return render(request, "launch.html", values)
