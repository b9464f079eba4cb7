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
from gazelens.jobs.kinds.train.data import default_data
from gazelens.store import queue
from gazelens.store.corpora import corpus_rows
from gazelens.store.models import offered_models, shelved_vectors
from gazelens.store.outputs import has_references
from gazelens.store.schema import Json
from gazelens.views.maps import Maps, open_corpus
from gazelens.views.recipe import common_messages
from gazelens.views.writings import has_writers, step_titles, writing_runs
from gazelens.web.dependencies import Reading
from gazelens.web.offers import OFFERS, Offer, corpora_where, training_data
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


def _with_given(offers: dict[str, Offer], fields: Sequence[FieldInfo], start: Json) -> Json:
    """A name that fits nothing is shown, and refused with a reason, not dropped."""
    for field in (f for f in fields if f.widget in offers and start.get(f.name)):
        names = start[field.name] if field.type == "array" else [start[field.name]]
        own = offers[field.widget or ""]
        own |= {name: name for name in names if name not in own}
    return offers


def _study_form(session: Session, given: Json) -> Json:
    corpora = corpora_where(session, lambda corpus: corpus.measures)
    start = {
        "corpus": [name for name in corpora if default_data(session, name)],
        "architecture": [] if given.get("model") else ENCODERS,
        **given,
    }
    offers = {"corpora": dict(corpora), "training-data": training_data(session)}
    return {"start": start, "offers": offers, "corpora": list(corpora)}


def _corpus_form(session: Session, kind: str, given: Json, names: Sequence[str]) -> Json:
    maps = Maps(session, open_corpus(session, given.get("corpus") or names[0]), [])
    used = [run.row.model for run in reversed(maps.runs) if run.has_model]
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
    widgets = {field.widget for field in describe_fields(KINDS[kind].parameters)}
    if "sources" in widgets:
        start["source"] = start.get("source") or list(map(str, usual))
    if kind == Train.kind:
        start["data"] = start.get("data") or default_data(session, maps.corpus.name)
    offers = {widget: offer(maps) for widget, offer in OFFERS.items() if widget in widgets}
    form: Json = {"start": start, "models": models, "sources": sources, "offers": offers}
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
    values: Json = {"kind": kind, "about": KINDS[kind], "corpora": names, "fields": fields}
    values["offers"] = {}
    values["suggestions"] = {"vectors": vectors} if vectors else {}
    if kind == Study.kind:
        values |= _study_form(session, given)
    elif names:
        values |= _corpus_form(session, kind, given, names)
    values["offers"] = _with_given(values["offers"], fields, values.get("start", {}))
    return render(request, "launch.html", values)
