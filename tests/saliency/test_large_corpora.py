"""What a large corpus goes through, tried on small ones: parts, other processes and streams."""

import re

import pytest
from sqlalchemy import delete

from gazelens.features.upload.view import preview
from gazelens.saliency import maps
from gazelens.saliency.cache import Cache
from gazelens.store.corpora.annotations import save_tags
from gazelens.store.corpora.corpus import corpus_row, touch
from gazelens.store.corpora.items import load_items
from gazelens.store.schema import ItemRow
from gazelens.ui import downloads
from tests.features.upload.test_upload import imported, upload
from tests.importing.conftest import BOXES, asc

pytestmark = pytest.mark.both_databases
_DECIMAL = re.compile(r"-?\d+\.\d+(?:e-?\d+)?")


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch):
    """Copies of one data folder have the same ids and revisions."""
    monkeypatch.setattr(maps, "shared_cache", Cache(2**26))


def decimals(text):
    return [float(number) for number in _DECIMAL.findall(text)]


def treat_as_large(monkeypatch, items):
    monkeypatch.setattr(maps, "shared_cache", Cache(1))  # and lose each value to the next
    monkeypatch.setattr(maps, "PART_ITEMS", items)
    monkeypatch.setattr(maps, "_LARGE", 0)
    monkeypatch.setattr(downloads, "_ROWS_AT_ONCE", 2)
    monkeypatch.setattr(downloads, "_BLOCK", 100)


@pytest.mark.parametrize(("corpus", "items"), [("reviews", 3), ("story", 1)])
def test_parts_give_the_numbers_of_the_whole(client, monkeypatch, corpus, items):
    api = f"/api/v1/corpora/{corpus}"
    assert client.put(f"{api}/regions", json={"lines": "*; middle; 3-4"}).status_code == 200
    paths = [
        *("overview?condition=*", "pos", "sdpc?condition=*&performance=f1", "readers?condition=*"),
        *("texts?sort=sd&order=desc", "texts/texts.csv?q=the", "trials.csv"),
        *("contrast", "contrast/trials.csv?region=middle&spillover=9", "export"),
    ]
    whole = [client.get(f"{api}/{path}") for path in paths]
    treat_as_large(monkeypatch, items)
    for path, expected in zip(paths, whole, strict=True):
        actual = client.get(f"{api}/{path}")
        assert actual.status_code == expected.status_code == 200, path
        assert _DECIMAL.sub("", actual.text) == _DECIMAL.sub("", expected.text), path
        assert decimals(actual.text) == pytest.approx(decimals(expected.text), abs=1e-12), path


def test_another_process_s_error_reaches_the_user(client, monkeypatch):
    treat_as_large(monkeypatch, 3)
    response = client.get("/api/v1/corpora/reviews/export?source=gaze:nothing")
    assert response.status_code == 404 and "no measure" in response.text


def test_browsing_in_the_corpus_s_order_needs_no_pass_over_it(client, monkeypatch):
    client.get("/corpora/reviews/texts")  # stores the summaries
    monkeypatch.setattr(maps, "shared_cache", Cache(2**26))
    real = maps.load_outline
    monkeypatch.setattr(maps, "load_outline", lambda s, c, keys: real(s, c, list(keys)))
    assert "5 of 8" in client.get("/corpora/reviews/text?item=r3&order=desc").text
    assert "The model gets" in client.get("/corpora/reviews/texts").text


@pytest.mark.parametrize("query", ["", "&order=desc", "&sort=spearman", "&label=positive"])
def test_next_follows_the_table_over_a_deleted_item(client, filled, query):
    with filled.write() as session:
        session.execute(delete(ItemRow).filter_by(key="r2"))
        touch(session, corpus_row(session, "reviews").id)
    rows = client.get(f"/api/v1/corpora/reviews/texts?{query}").json()["tables"]["texts"]
    keys = [row["item_id"] for row in rows]
    for place, key in enumerate(keys):
        page = client.get(f"/corpora/reviews/text?item={key}{query}").text
        assert f">{place + 1} of {len(keys)}<" in page
        beside = [*keys[max(0, place - 1) : place], *keys[place + 1 : place + 2]]
        assert re.findall(r'rel="(?:prev|next)" href="[^"]*item=(\w+)', page) == beside


def test_new_tags_show_though_the_revision_stays(client, filled):
    for tag in ("NOUN", "VERB"):
        with filled.write() as session:
            corpus_id = corpus_row(session, "reviews").id
            tags = {
                item.text.key: [tag] * len(item.text) for item in load_items(session, corpus_id)
            }
            save_tags(session, corpus_id, "test", tags)
        rows = client.get("/api/v1/corpora/reviews/pos").json()["tables"]["distribution"]
        assert {row["tag"] for row in rows} == {tag}


def test_a_preview_is_read_again_only_when_something_changes(client, filled, monkeypatch):
    reads, real = [], preview.read_given
    monkeypatch.setattr(
        preview, "read_given", lambda *args, **kwargs: reads.append(1) or real(*args, **kwargs)
    )
    files = {"ana.asc": asc([50, 250]), "keeper.csv": BOXES}
    path = upload(client, **files)

    def look():
        assert client.get(f"{path.removeprefix('/api/v1')}?corpus=my study").status_code == 200
        return client.get(f"{path}?corpus=my study").json()["ready"], len(reads)

    assert look() == (True, 1)
    client.put(f"{path}/settings", json={"language": "en", "onset_message": "none"})
    assert look() == (True, 2)
    client.put(f"{path}/files?name=more.txt", content="One more text.")
    assert look() == (True, 3)
    imported(client, filled, upload(client, **files, **{"more.txt": "One more text."}))
    assert look() == (False, 4)


def test_a_large_upload_has_the_same_preview_from_another_process(client, monkeypatch):
    files = {"ana.asc": asc([50, 250]), "keeper.csv": BOXES, "empty.csv": " "}
    expected = client.get(f"{upload(client, **files)}?corpus=story").json()
    monkeypatch.setattr(preview, "SMALL_BYTES", 0)
    monkeypatch.setattr(preview, "read_given", None)  # not in this process
    path = upload(client, **files)
    assert client.get(f"{path}?corpus=story").json() == expected
    assert "it is empty" in client.get(f"{path.removeprefix('/api/v1')}?corpus=story").text
