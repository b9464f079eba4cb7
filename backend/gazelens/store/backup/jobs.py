"""Adapt arriving jobs and results to this installation."""

from collections.abc import Mapping

from gazelens.attribution.models.hub import short_name
from gazelens.store.jobs.queue import ACTIVE, CORPUS_KEYS
from gazelens.store.packing import ColumnValues
from gazelens.store.schema import now
from gazelens.tables import AnyRow, Json


def without_paths(kind: str, parameters: Json) -> Json:
    """A job's parameters without paths: nothing may make a retry read, or delete, a path that
    another machine or a stranger chose.

    An import then lacks a required parameter and fails; a catalogue corpus is downloaded.
    """
    if kind == "add-corpus":
        return {**parameters, "folder": None}
    if "vectors" in parameters and not str(parameters["vectors"]).startswith("vectors/"):
        path = parameters.get("vectors")  # only a name in the data folder's vectors/ is left
        return {**parameters, "vectors": path and f"vectors/{short_name(str(path))}"}
    if kind == "import":
        files = parameters.get("files")
        if not isinstance(files, list):
            files = []
        named = [_without_path(file) for file in files if isinstance(file, dict)]
        return {**parameters, "files": named, "upload": None}
    return parameters


def _without_path(file: Json) -> Json:
    return {key: value for key, value in file.items() if key != "path"}


def adapted(row: ColumnValues, names: Mapping[str, str]) -> ColumnValues:
    """A job's or a result's row without paths, and with its corpora renamed. `names` gives each
    corpus's name here by its name in the archive."""
    row = {**row, "parameters": without_paths(row["kind"], row["parameters"])}
    for key in CORPUS_KEYS:
        old = row["parameters"].get(key)
        if isinstance(old, list):
            new = [names.get(name, name) if isinstance(name, str) else name for name in old]
            row["parameters"] = {**row["parameters"], key: new}
        elif isinstance(old, str) and old in names:
            row["parameters"] = {**row["parameters"], key: names[old]}
            if row.get("title", "").endswith(f" {old}"):
                row["title"] = row["title"].removesuffix(old) + names[old]
    if row["kind"] == "study" and "tables" in row:  # its page links to the corpora by these
        row["tables"] = {
            table: [_with_corpus_renamed(entry, names) for entry in rows]
            for table, rows in row["tables"].items()
        }
    return row


def _with_corpus_renamed(row: AnyRow, names: Mapping[str, str]) -> AnyRow:
    return {**row, "corpus": names.get(row["corpus"], row["corpus"])}


def stopped(job: ColumnValues) -> ColumnValues:
    """A job's row, cancelled if it was active, so that nothing starts by itself."""
    job = {**job, "runner": None, "lease_until": None, "seconds_left": None}
    if job["status"] in ACTIVE:
        job |= {"status": "cancelled", "finished_at": now()}
    if job["kind"] == "import" and job["status"] != "done" and not job["error"]:
        job["error"] = "A backup does not hold the files of an unfinished import. Add them again."
    return job
