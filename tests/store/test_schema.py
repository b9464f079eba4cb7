from dataclasses import asdict, replace
from datetime import datetime

import numpy as np
import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import MetaData, delete, func, select, text
from sqlalchemy.exc import IntegrityError

from gazelens.errors import GazelensError
from gazelens.importing.dataset import Dataset
from gazelens.saliency.maps import open_corpus
from gazelens.settings import Settings
from gazelens.store.corpora.corpus import corpus_rows
from gazelens.store.corpora.editing import reader_rows
from gazelens.store.corpora.items import load_items
from gazelens.store.corpora.trials import load_trials
from gazelens.store.database import Store, migration_config
from gazelens.store.imports.datasets import text_columns
from gazelens.store.imports.mappings import remembered_mappings
from gazelens.store.jobs.leases import next_ready
from gazelens.store.schema import Base, CorpusRow, JobInputRow, TextRow
from gazelens.text.words import Text
from tests import made_up
from tests.support import add_corpus

pytestmark = pytest.mark.both_databases


def test_the_migrations_build_exactly_the_models(empty_store):
    with empty_store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []
        if connection.dialect.name == "sqlite":
            assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"


def test_questions_conditions_rereadings_and_screens_come_back_whole(store):
    dataset = made_up.story()
    with store.read() as session:
        corpus = open_corpus(session, "story")
        items = load_items(session, corpus.id)
        trials = list(load_trials(session, corpus.id, raw=True))
        assert session.scalar(select(func.count()).where(TextRow.corpus_id == corpus.id)) == 1
    assert (corpus.conditions, corpus.repetitions) == (("gather, slowly", "hunt"), (1, 2))
    assert corpus.simulated
    np.testing.assert_equal(list(map(asdict, items)), list(map(asdict, dataset.items)))
    np.testing.assert_equal(
        [asdict(replace(trial, id="")) for trial in trials], list(map(asdict, dataset.trials))
    )
    assert set(trials[0].layout.screen) == {0, 1}


def test_a_failed_import_leaves_nothing(empty_store):
    dataset = made_up.story()
    with pytest.raises(IntegrityError):
        add_corpus(empty_store, "twice", replace(dataset, trials=dataset.trials * 2))
    with empty_store.read() as session:
        assert corpus_rows(session) == []
        assert session.scalar(select(func.count()).select_from(TextRow)) == 0


def test_a_corpus_takes_its_data_and_scores_with_it(filled):
    with filled.write() as session:
        session.execute(delete(CorpusRow))
        tables = Base.metadata.sorted_tables
        left = {
            table.name
            for table in tables
            if session.scalar(select(func.count()).select_from(table))
        }
    assert left == {"jobs", "job_logs", "results"}


def test_a_newer_or_damaged_database_is_left_alone(empty_store, tmp_path):
    with empty_store.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(GazelensError, match="newer Gazelens"):
        Store(empty_store.settings)
    (tmp_path / "gazelens.db").write_text("not a database " * 20)
    with pytest.raises(GazelensError, match="Cannot open the database"):
        Store(Settings(home=tmp_path))


def test_the_first_schema_is_upgraded_with_its_rows(empty_store):
    engine, config, moment = empty_store.engine, migration_config(), datetime(2026, 1, 1)
    Base.metadata.drop_all(engine)
    with engine.begin() as connection:
        connection.execute(text("DROP TABLE alembic_version"))
        config.attributes["connection"] = connection
        command.upgrade(config, "0001")
        old = MetaData()
        old.reflect(connection)
        named = {"name": "study", "revision": 3, "about": {}, "recipe": {}, "created_at": moment}
        job = {"kind": "tag", "title": "", "queue": "cpu", "priority": 0, "status": "queued"}
        job |= {"progress": 0, "message": "", "crashes": 0, "created_at": moment}
        for table, row in [
            ("corpora", {"id": "c", **named}),
            (
                "readers",
                {"id": "r", "corpus_id": "c", "key": "ana", "simulated": True, "excluded": False},
            ),
            ("jobs", {"id": "j", "parameters": {"corpus": "study"}, **job}),
            ("mappings", {"signature": "header", "hints": {"time_unit": "s"}}),
        ]:
            connection.execute(old.tables[table].insert().values(row))
    with pytest.raises(GazelensError, match="older Gazelens"):
        Store(empty_store.settings, upgrade=False)
    upgraded = Store(empty_store.settings)
    with upgraded.read() as session:
        assert [(row.name, row.shared) for row in corpus_rows(session)] == [("study", False)]
        assert [row.key for row in reader_rows(session, "c")] == ["ana"]
        assert session.get(JobInputRow, ("j", "c")) and next_ready(session, ["cpu"]).id == "j"
        assert remembered_mappings(session) == {"header": {"time_unit": "s"}}
    upgraded.engine.dispose()


def test_the_versions_of_a_stored_item_are_linked_under_their_old_keys(empty_store):
    engine, config = empty_store.engine, migration_config()
    wordings = {
        "36": ("She washed the dishes.", "plausible"),
        "36 (2)": ("She washed the clouds.", "odd"),
        "36 (3)": ("Nobody knew why.", "odd"),
    }
    Base.metadata.drop_all(engine)
    with engine.begin() as connection:
        connection.execute(text("DROP TABLE alembic_version"))
        config.attributes["connection"] = connection
        command.upgrade(config, "0006")
        old = MetaData()
        old.reflect(connection)

        def insert(table, **row):
            connection.execute(old.tables[table].insert().values(row))

        defaults = {"created_at": datetime(2026, 1, 1), "about": {}, "recipe": {}}
        insert("corpora", id="c", name="study", revision=1, **defaults)
        lists = ("choices", "labels", "answer_spans", "references")
        for number, (key, (content, condition)) in enumerate(wordings.items()):
            named = {"id": str(number), "corpus_id": "c", "key": key}
            insert("texts", **text_columns(Text.split(key, content)) | named)
            variables = {"condition": condition} | ({"source_id": "36"} if number else {})
            columns = {"position": number, "revision": 1, "regions": {}, **{n: [] for n in lists}}
            insert("items", text_id=str(number), variables=variables, **named, **columns)
    upgraded = Store(empty_store.settings)
    with upgraded.read() as session:
        versions = [(item.key, item.id, item.version) for item in load_items(session, "c")]
    upgraded.engine.dispose()
    assert versions == [
        ("36", "36", "plausible"),
        ("36 (2)", "36", "odd"),
        ("36 (3)", "36 (3)", None),
    ]


def test_readers_sort_alike_and_missing_variables_are_null_in_both_databases(empty_store):
    item = made_up.reviews().items[0]
    readers = ["B", "a", "b", "s-10", "s1", "é"]
    trials = [made_up.read(item, name, [0], variables={"rt": np.nan}) for name in readers[::-1]]
    add_corpus(empty_store, "sorted", Dataset([item], trials))
    with empty_store.read() as session:
        loaded = list(load_trials(session, open_corpus(session, "sorted").id))
    assert [trial.reader for trial in loaded] == readers and loaded[0].variables == {"rt": None}
