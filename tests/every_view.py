"""Files of simulated reading and writing, and a data folder from them that fills every view."""

import csv
import shutil
from functools import cache
from xml.sax.saxutils import quoteattr

import numpy as np

from gazelens.importing.paths import given_files
from gazelens.jobs.kind import parse_parameters
from gazelens.registry import find_kind
from gazelens.settings import Settings
from gazelens.store.corpora.corpus import corpus_rows
from gazelens.store.database import Store
from gazelens.store.schema import now
from gazelens.text.words import Text
from tests import made_up
from tests.support import run_job

CORPORA = ("my reviews", "essays")


def _write_csv(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(), *rows])


def _write_reading(folder):
    rng, texts, measures = np.random.default_rng(5), [], []
    for number, (content, label) in enumerate(made_up.REVIEWS):
        words = content.split()
        texts.append([f"r{number}", content, label, "How was it?", " ".join(words[1:4])])
        for reader in ("ana", "bo", "cy", "di", "eli", "flo"):
            for condition in ("fast", "slow"):
                for index, word in enumerate(words):
                    count = rng.poisson(len(word) / 4)
                    time = round(count * rng.uniform(150, 300))
                    measures.append([reader, f"r{number}", condition, index, word, count, time])
    _write_csv(folder / "texts.csv", "text_id text label question answer", texts)
    header = "reader text_id condition word_index word fixation_count total_time"
    _write_csv(folder / "ana's lab.csv", header, measures)


def _translog(text, rng):
    """The writer reads for three seconds, and goes on reading while typing some of the words."""
    picked = np.sort(rng.choice(len(text), 6, replace=False))
    written = " ".join(text.words[index] for index in picked)
    looks = [*rng.integers(len(text), size=10), *np.repeat(picked, 2)]
    events = [
        f'<Fix Time="{time}" Win="1" Cursor="{at}" X="{105 + 10 * at}" Y="60" Dur="200" />'
        for time, at in zip(range(0, 300 * len(looks), 300), text.spans[looks, 0], strict=True)
    ]
    events += [
        f'<Key Time="{3000 + 100 * at}" Cursor="{at}" Type="insert" Value={quoteattr(key)} />'
        for at, key in enumerate(written)
    ]
    boxes = "".join(
        f'<CharPos Cursor="{at}" Value={quoteattr(sign)} X="{100 + 10 * at}" Y="50" Width="10" '
        'Height="30" />'
        for at, sign in enumerate(text.content)
    )
    return (
        '<?xml version="1.0" encoding="utf-8"?><LogFile><Project><Languages source="en" '
        f'target="en" task="summarising" /></Project><Events>{"".join(events)}</Events>'
        f"<SourceTextChar>{boxes}</SourceTextChar><FinalText>{written}</FinalText></LogFile>"
    )


def _write_logs(folder):
    rng = np.random.default_rng(3)
    for number, content in enumerate(made_up.ESSAYS.values(), 1):
        for writer in range(1, 4):
            log = _translog(Text.split("", content), rng)
            (folder / f"P0{writer}_T{number}.xml").write_text(log, encoding="utf-8")


def launch(store, kind, **parameters):
    return run_job(store, parse_parameters(find_kind(kind), parameters)).id


@cache
def _made(folder, classifier, writer):
    (files := folder / "files").mkdir(parents=True)
    _write_reading(files)
    _write_logs(files)
    store, english = Store(Settings(home=folder / "home")), {"language": "en"}
    reading = given_files([files / "ana's lab.csv"], [files / "texts.csv"])
    launch(store, "import", corpus=CORPORA[0], files=reading, settings=english)
    launch(store, "tag", corpus=CORPORA[0])
    reviews = {"corpus": CORPORA[0], "model": classifier}
    for method in ("gradient", "attention-heads"):
        launch(store, "attribute", **reviews, method=method)
    launch(store, "ablation", **reviews, share=[0.2], repeats=1)
    launch(store, "attribute", **reviews, method="occlusion")
    launch(store, "ablation", **reviews, share=[0.4], repeats=1)
    logs = given_files(sorted(files.glob("*.xml")))
    launch(store, "import", corpus=CORPORA[1], files=logs, settings=english)
    launch(store, "segment", corpus=CORPORA[1], by="punctuation")
    essays = {"corpus": CORPORA[1], "model": writer}
    for method in ("gradient", "attention"):
        launch(store, "attribute", **essays, method=method, decoding="forced")
    brief = {"k": [1], "length": 3, "slack": 0, "beams": 1}
    launch(store, "macro-ablation", **essays, unit=["word", "edu"], **brief)
    store.engine.dispose()
    return folder


def copy_of_home(tmp_path_factory, classifier, writer):
    """A store of its own, and the folder of the files that were imported into it."""
    made = _made(tmp_path_factory.getbasetemp() / "every-view", classifier, writer)
    home = shutil.copytree(made / "home", tmp_path_factory.mktemp("views") / "home")
    store = Store(Settings(home=home))
    with store.write() as session:
        for corpus in corpus_rows(session):
            corpus.created_at = now()  # or the copies would share this process's cache
    return store, made / "files"


def page_of(http, view):
    """The address of a view on the first corpus that fills it."""
    corpora = reversed(CORPORA) if view in ("macro", "micro") else CORPORA
    for corpus in corpora:
        address = f"/corpora/{corpus.replace(' ', '%20')}/{view}"
        if view == "text":
            address += "?item=r1"
        if http.get(f"/api/v1{address}").status_code == 200:
            return address
    raise AssertionError(f"No corpus of tests/every_view.py fills the view {view}.")
