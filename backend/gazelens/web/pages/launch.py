"""The forms that launch jobs."""

import json
from collections.abc import Sequence
from contextlib import suppress

from fastapi import APIRouter, Request
from fastapi.responses import Response

from gazelens.errors import NotFound
from gazelens.jobs.fields import FieldInfo, describe_fields
from gazelens.jobs.forms import LaunchForm
from gazelens.registry import job_kinds
from gazelens.saliency.source_titles import source_titles
from gazelens.store.accounts.allowed_models import local_vectors
from gazelens.store.corpora.corpus import corpus_rows
from gazelens.store.jobs import queue
from gazelens.ui.dependencies import ReadSession
from gazelens.ui.rendering import render

router = APIRouter()
_MAX_NAME_LENGTH = 1000


def _parameters_in_address(request: Request, fields: Sequence[FieldInfo]) -> dict[str, object]:
    query = request.query_params
    values: dict[str, object] = {}
    for field in fields:
        text = query.get(field.name)
        if text is None:
            continue
        if field.type == "array":
            values[field.name] = [value for value in query.getlist(field.name) if value]
        elif not text:
            if field.default is None and not field.required:
                values[field.name] = None  # it was emptied
        elif field.type == "object":
            with suppress(ValueError, TypeError, RecursionError):
                values[field.name] = {**json.loads(text)}
        elif field.type == "boolean":
            values[field.name] = text.lower() == "true"
        else:
            values[field.name] = text
    return values


def _start_on_corpus(form: LaunchForm) -> None:
    maps = form.maps
    form.start["corpus"] = maps.corpus.name
    form.sources = source_titles(maps)
    if any(field.widget == "model" for field in form.fields):
        form.offer_models(maps.runs, form.usual_model)


def _offer_given(form: LaunchForm) -> None:
    """Offer each name that the form starts with, so that a wrong one is refused and not dropped."""
    for field in form.fields:
        value = form.start.get(field.name)
        if value and field.widget in form.offers:
            for name in value if field.type == "array" else [value]:
                form.offers[field.widget].setdefault(name, name)


@router.get("/launch/{kind}")
def launch_page(
    request: Request, session: ReadSession, kind: str, like: str = "", suggested_model: str = ""
) -> Response:
    """With `like`, the form starts from an earlier job's parameters. The query may set any.

    Unlike `model`, `suggested_model` gives way to another if it cannot serve.
    """
    kinds = job_kinds()
    if kind not in kinds:
        raise NotFound(f"There is no form for {kind!r}. Choose from: {', '.join(kinds)}.")
    earlier = queue.find_job(session, like) if like else None
    if earlier and earlier.kind != kind:
        raise NotFound(f"The job {like} is of another kind. Open this form from its own page.")
    fields = describe_fields(kinds[kind].parameters)
    given = {**(earlier.parameters if earlier else {}), **_parameters_in_address(request, fields)}
    rows = sorted(corpus_rows(session), key=lambda row: row.about.get("for_training", False))
    form = LaunchForm(session, fields, given, [row.name for row in rows], start=dict(given))
    form.suggested_model = suggested_model[:_MAX_NAME_LENGTH]
    if vectors := local_vectors(session.info["settings"]):
        form.suggestions["vectors"] = dict.fromkeys(vectors, "in the data folder")
    takes_several = any(field.widget == "corpora" for field in fields)
    if form.corpora and not takes_several:
        _start_on_corpus(form)
    if form.corpora and (fill_in := kinds[kind].form):
        fill_in(form)
    _offer_given(form)
    templates = [kinds[kind].template_of("form"), "web/launch.html"]
    return render(request, templates, {"kind": kind, "about": kinds[kind], **vars(form)})
