"""The shell commands that make a page's numbers again, from an empty data folder."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence

from sqlalchemy.orm import Session

from gazelens.attribution.models.hub import IN_MEMORY, is_plain_name
from gazelens.catalogue.entries import CATALOGUE
from gazelens.features.report.view.origin import Origin, parameters_of
from gazelens.formats.reading import REMEMBERED
from gazelens.jobs.fields import describe_fields
from gazelens.registry import job_kinds
from gazelens.store.corpora.corpus import Corpus
from gazelens.store.imports.datasets import import_rows
from gazelens.store.imports.imported_maps import IMPORTED
from gazelens.store.schema import ImportRow, JobRow, ResultRow, RunRow
from gazelens.tables import Json

_NO_FLAG = ("hints", "tables", "language")  # of an import's settings
_RUN = re.compile(r"run:([0-9a-f]{16})")


def _options(given: Json) -> Iterator[str]:
    for name, value in given.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        elif isinstance(value, dict):
            yield from (
                x for key, own in value.items() for x in (f"--{flag}", f"{key}={own or ''}")
            )
        elif value is not None:
            for each in value if isinstance(value, list) else [value]:
                yield from (f"--{flag}", str(each))


def _run(kind: str, parameters: Json) -> list[str]:
    fields = describe_fields(job_kinds()[kind].parameters)
    given = {
        f.name: parameters[f.name] for f in fields if parameters.get(f.name, f.default) != f.default
    }
    return ["gazelens", "run", kind, *_options(given)]


def _step(words: Sequence[str], job: str = "", remark: str = "", pick: str = ".id") -> Json:
    """`pick` is the filter by which jq finds the job's new id in the command's JSON."""
    return {"words": list(words), "job": job, "remark": " ".join(remark.split()), "pick": pick}


def _catalogue_name(corpus: Corpus) -> str | None:
    """A member's copy may have another name than the catalogue's."""
    own = (corpus.about.title, corpus.about.credit)
    return next((n for n, e in CATALOGUE.items() if (e.about.title, e.about.credit) == own), None)


def _of_import(session: Session, corpus: Corpus, row: ImportRow) -> Json:
    job = session.get(JobRow, row.id)
    if job is None or job.kind != "import":
        if _catalogue_name(corpus) and row.files and "kept_as" not in row.files[0]:
            return _step(["gazelens", "corpus", "add", corpus.name])
        return _step([], remark=f"Data of {corpus.name} came from no file: restore a backup.")
    if job.parameters.get("from_frame"):
        return _step([], remark=f"A map of {corpus.name} came from Python: repeat its add_map.")
    files = [(file["role"], file["name"]) for file in job.parameters["files"]]
    hints = dict(row.settings.get("hints", {}))
    hints |= {"column": hints.pop("columns", None)}
    hints["screen"] = "x".join(map(str, hints.get("screen", ()))) or None
    given: Json = {
        role: [name for own, name in files if own == role] for role in ("texts", "areas")
    }
    given |= {name: value for name, value in row.settings.items() if name not in _NO_FLAG}
    options = _options({"corpus": corpus.name, "language": corpus.about.language, **given, **hints})
    words = ["gazelens", "import", *(name for role, name in files if role == "auto"), *options]
    corrected = "tables" in row.settings or any(REMEMBERED in w for w in row.report["warnings"])
    return _step(words, remark="Its tables' columns were corrected; give those too." * corrected)


def _of_job(session: Session, job: JobRow) -> Json:
    model, parameters = str(job.parameters.get("model")), parameters_of(session, job)
    if job.kind == IMPORTED:
        pick = f"first(.jobs[] | select(.title == {json.dumps(job.title)})).id"
        return _step(["gazelens", "jobs"], job.id, pick=pick)
    if job.kind not in job_kinds() or model.startswith(IN_MEMORY):
        return _step([], remark=f"No command repeats “{job.title}”, whose id was {job.id}.")
    from_hub = is_plain_name(model) and not model.startswith("models/")
    if job.kind.endswith("ablation") and from_hub and (result := session.get(ResultRow, job.id)):
        parameters = parameters | {"revision": result.tables["summary"][0]["revision"]}
    if run := session.get(RunRow, job.id):
        pinned = {"revision": run.provenance["revision"]} if from_hub else {}
        parameters = parameters | pinned | {"label_map": run.label_map or None}
    gone = [each for each in _RUN.findall(json.dumps(parameters)) if not session.get(JobRow, each)]
    remark = f"The run {gone[0]} has been deleted, so leave that source out." if gone else ""
    return _step(_run(job.kind, parameters), job.id, remark)


def export_step(address: str, table: str) -> Json:
    """It gets its file's name when the pin has a number."""
    return _step(["gazelens", "export", "--address", address, "--table", table])


def steps(session: Session, origin: Origin) -> list[Json]:
    found = []
    for corpus in origin.corpora:
        found += [_of_import(session, corpus, row) for row in import_rows(session, corpus.id)]
        if origin.is_current(corpus):
            found.append(_step(_run("process", {"corpus": corpus.name, **corpus.recipe})))
        else:
            changed = f"{corpus.name} has changed since; its files and cleaning may have differed."
            found.append(_step([], remark=changed))
    found += [_of_job(session, job) for job in origin.jobs]
    if origin.table:
        found.append(export_step(origin.portable, origin.table))
    for corpus in origin.corpora:
        if (entry := _catalogue_name(corpus)) and corpus.name.startswith(f"{entry}-"):
            name = re.compile(rf"(?<!\w){re.escape(corpus.name)}(?!\w)")
            found = [own | {"words": [name.sub(entry, w) for w in own["words"]]} for own in found]
    return found


def _in_order(pins: Sequence[Sequence[Json]]) -> Iterator[Json]:
    """Pin by pin, each step once, but a corpus is cleaned whenever a pin had another recipe."""
    done: list[Json] = []
    recipes: dict[str, list[str]] = {}
    for number, own in enumerate(pins, 1):
        for step in own:
            match step["words"]:
                case ["gazelens", "run", "process", "--corpus", corpus, *recipe]:
                    if recipes.get(corpus, []) != recipe:
                        recipes[corpus] = recipe
                        yield step
                case ["gazelens", "export", *_]:
                    yield step | {"words": [*step["words"], "--output", f"pin-{number}.csv"]}
                case _ if step not in done:
                    done.append(step)
                    yield step


def script(pins: Sequence[Sequence[Json]]) -> str:
    """A job gets a new id, so where a later step names it, a variable of bash stands for that."""
    ordered = list(_in_order(pins))
    variables: dict[str, str] = {}
    words = [word for step in ordered for word in step["words"]]
    lines: list[str] = []

    def quoted(word: str) -> str:
        pieces = re.split(f"({'|'.join(variables)})", word) if variables else [word]
        return "".join(variables.get(p) or shlex.quote(p) for p in pieces if p) or "''"

    for step in ordered:
        lines += [f"# {step['remark']}"] * bool(step["remark"])
        line = " ".join(map(quoted, step["words"]))
        if step["job"] and any(step["job"][:8] in word for word in words):
            name = f"job{len(variables) // 2 + 1}"
            line = f"{name}=$({line} --json | jq -r {shlex.quote(step['pick'])})"
            # A trained model's name holds the start of its job's id.
            variables |= {step["job"]: f"${{{name}}}", step["job"][:8]: f"${{{name}:0:8}}"}
        lines += [line] * bool(line)
    return "\n".join(lines)
