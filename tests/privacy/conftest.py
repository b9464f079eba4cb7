import json

import pytest
from sqlalchemy import update

from gazelens.attribution.models.hub import TRAINING_KEY
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.jobs.results import Result, record
from gazelens.store.runs import trained_models
from gazelens.store.schema import Base, CorpusRow, JobRow, new_id
from tests.features.upload.test_upload import upload
from tests.importing.conftest import BOXES, asc
from tests.lab.conftest import People
from tests.lab.test_every_route import NOTE
from tests.support import drain

SVG = '<svg xmlns="http://www.w3.org/2000/svg"><text>{}</text></svg>'


@pytest.fixture
def lab(store):
    """story and reviews are ada's, and private. No model has run, which keeps this quick."""
    people = People(store)
    with store.write() as session:
        session.execute(update(CorpusRow).values(owner_id=people.ids["ada"]))
    return people


def share(client, corpus="reviews", shared=True):
    return client.put(f"/api/v1/corpora/{corpus}/sharing", json={"shared": shared})


def import_readers(lab, client, corpus, *readers):
    files = {f"{name}.asc": asc([50, 250, 150, 10 * n + 10]) for n, name in enumerate(readers)}
    path = upload(client, **files, **{"keeper.csv": BOXES})
    job = client.post(f"{path}/import", json={"corpus": corpus}).json()
    drain(lab.store)
    assert client.get(f"/api/v1/jobs/{job['id']}").json()["status"] == "done"
    return job["id"]


def add_result(lab, owner, kind, corpora, tables, **parameters):
    with lab.store.write() as session:
        inputs = {row.id: row.revision for row in (corpus_row(session, n) for n in corpora)}
        job_parameters = {"corpus": corpora[0], **parameters}
        job = JobRow(
            id=new_id(), kind=kind, title=kind, parameters=job_parameters, owner_id=lab.ids[owner]
        )
        record(session, job, Result(tables, inputs))
        trained_models.inherit_privacy(session, job.id, job_parameters)
        return job.id


def add_model(lab, owner, *corpora, base="", **note):
    """What a training leaves, without the weights."""
    job_id = add_result(lab, owner, "train", corpora, {}, base=base)
    name = trained_models.trained_name(corpora[-1], "cnn", job_id, 1)
    (folder := trained_models.folder_of(lab.store.settings, name)).mkdir(parents=True)
    note = {**NOTE, "job": job_id, "owner": lab.ids[owner], "started_from": base, **note}
    (folder / "config.json").write_text(json.dumps({TRAINING_KEY: note}))
    return name


def files_holding(needle, *folders):
    """As `grep -rl` would, so SQLite's free pages and its write-ahead log count too."""
    paths = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return [path for path in paths if needle.encode() in path.read_bytes()]


def tables_holding(needle, store):
    with store.read() as session:
        tables = Base.metadata.sorted_tables
        return [t.name for t in tables if needle in repr(session.execute(t.select()).all())]
