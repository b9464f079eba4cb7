"""The first page: a real heatmap, the ways in, the demo's progress and the user's corpora."""

import math
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query, Request
from fastapi.responses import Response
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from gazelens.catalogue.entries import CATALOGUE
from gazelens.features.catalogue.params import AddCorpus
from gazelens.features.demo.params import CORPUS, Demo, has_slow_methods
from gazelens.features.texts.view.versions import size_in_words
from gazelens.saliency.maps import open_corpus
from gazelens.store.accounts.access import access_of
from gazelens.store.accounts.sharing import Sharing, sharing_of
from gazelens.store.corpora.corpus import Corpus, corpus_rows
from gazelens.store.jobs import queue
from gazelens.store.schema import CorpusRow, RunRow
from gazelens.ui.dependencies import ReadSession
from gazelens.ui.rendering import render
from gazelens.web.pages.showcase import find_showcase

router = APIRouter()
CORPORA_PER_PAGE = 30


class _Card(NamedTuple):
    corpus: Corpus
    section: int
    sharing: Sharing
    runs: int


def _section(row: CorpusRow) -> int:
    """0 for a corpus to explore, 1 for training data, and 2 for a treebank or dictionary."""
    if row.about.get("language_data"):
        return 2
    return 1 if row.about.get("for_training") else 0


def _run_counts(session: Session) -> dict[str, int]:
    """By corpus id, the finished runs that the user would see on it."""
    query = select(RunRow.corpus_id, func.count()).where(RunRow.finished, access_of(session).runs())
    return dict(session.execute(query.group_by(RunRow.corpus_id)).all())


@router.get("/")
def home(request: Request, session: ReadSession, page: Annotated[int, Query(ge=1)] = 1) -> Response:
    """It opens only the corpora on this page of the list, and a few for the heatmap."""
    rows, runs = corpus_rows(session), _run_counts(session)
    pages = max(1, math.ceil(len(rows) / CORPORA_PER_PAGE))
    page = min(page, pages)
    newest_first = sorted(rows, key=lambda row: (-_section(row), row.created_at), reverse=True)
    cards = [
        _Card(
            open_corpus(session, row.name),
            _section(row),
            sharing_of(session, row),
            runs.get(row.id, 0),
        )
        for row in newest_first[(page - 1) * CORPORA_PER_PAGE : page * CORPORA_PER_PAGE]
    ]
    active = queue.jobs_with_status(session, queue.ACTIVE)
    demo = queue.latest_job(session, Demo.kind)
    offers_slow_methods = (
        demo is not None
        and access_of(session).manages(demo)
        and any(row.name == CORPUS for row in rows)
        and not has_slow_methods(session, demo)
    )
    values = {
        "showcase": find_showcase(session, rows, runs.keys(), active) if page == 1 else None,
        "cards": cards,
        "sizes": {card.corpus.name: size_in_words(session, card.corpus) for card in cards},
        "page": page,
        "pages": pages,
        "adding": [job for job in active if job.kind == AddCorpus.kind and not job.parent_id],
        "demo": queue.family(session, demo) if demo else [],
        "demo_about": CATALOGUE[CORPUS].about,
        "offers_slow_methods": offers_slow_methods,
    }
    return render(request, "web/home.html", values)
