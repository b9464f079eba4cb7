"""The shell commands that make a page's numbers again, from an empty data folder."""

import re
import shlex
from collections.abc import Iterator, Sequence

from sqlalchemy.orm import Session

from gazelens.attribution.hub import IN_MEMORY, is_plain_name
from gazelens.jobs.fields import describe_fields
from gazelens.jobs.kinds import KINDS
from gazelens.store.corpora import Corpus
from gazelens.store.imports import import_rows
from gazelens.store.schema import ImportRow, JobRow, Json, RunRow
from gazelens.web.report.origin import Origin

_SERVER = "http://127.0.0.1:8765"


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
    fields = describe_fields(KINDS[kind].parameters)
    given = {
        f.name: parameters[f.name] for f in fields if parameters.get(f.name, f.default) != f.default
    }
    return ["gazelens", "run", kind, *_options(given)]


def _step(words: Sequence[str], job: str = "", remark: str = "") -> Json:
    return {"words": list(words), "job": job, "remark": " ".join(remark.split())}


def _of_import(session: Session, corpus: Corpus, row: ImportRow) -> Iterator[Json]:
    job = session.get(JobRow, row.id)
    if job is None or job.kind != "import":
        if corpus.about.credit and row.files and "kept_as" not in row.files[0]:
            yield _step(["gazelens", "corpus", "add", corpus.name])
        else:
            yield _step([], remark=f"Data of {corpus.name} came from no file: restore a backup.")
        return
    files = [(file["role"], file["name"]) for file in job.parameters["files"]]
    hints = dict(row.settings.get("hints", {}))
    hints |= {"column": hints.pop("columns", None)}
    hints["screen"] = "x".join(map(str, hints.get("screen", ()))) or None
    given: Json = {
        role: [name for own, name in files if own == role] for role in ("texts", "areas")
    }
    given |= {name: row.settings.get(name) for name in ("detection", "condition_from")}
    options = _options({"corpus": corpus.name, "language": corpus.about.language, **given, **hints})
    words = ["gazelens", "import", *(name for role, name in files if role == "auto"), *options]
    corrected = "Its tables' columns were corrected in the preview." * ("tables" in row.settings)
    yield _step(words, remark=corrected)


def _of_job(session: Session, job: JobRow) -> Json:
    model, parameters = str(job.parameters.get("model")), job.parameters
    if job.kind not in KINDS or model.startswith(IN_MEMORY):
        return _step([], remark=f"No command repeats “{job.title}”, whose id was {job.id}.")
    if run := session.get(RunRow, job.id):
        from_hub = is_plain_name(model) and not model.startswith("models/")
        pinned = {"revision": run.provenance["revision"]} if from_hub else {}
        parameters = parameters | pinned | {"label_map": run.label_map or None}
    return _step(_run(job.kind, parameters), job.id)


def steps(session: Session, origin: Origin, table: str | None) -> list[tuple[int, Json]]:
    """Each with its stage: data, cleaning, jobs, numbers."""
    found = []
    for corpus in origin.corpora:
        rows = import_rows(session, corpus.id)
        found += [(0, step) for row in rows for step in _of_import(session, corpus, row)]
        if len(words := _run("process", {"corpus": corpus.name, **corpus.recipe})) > 5:
            found.append((1, _step(words)))
    found += [(2, _of_job(session, job)) for job in origin.jobs]
    if table:
        found.append(
            (3, _step(["curl", "-OJ", _SERVER + origin.twin.replace("{table}", table, 1)]))
        )
    return found


def script(every: Sequence[tuple[int, Json]]) -> str:
    """A job gets a new id, so where a later step names it, a variable of bash stands for that."""
    ordered = list(
        {repr(step): (n, step) for n, step in sorted(every, key=lambda e: e[0])}.values()
    )
    variables: dict[str, str] = {}
    lines, text = [], " ".join(word for _, step in ordered for word in step["words"])

    def quoted(word: str) -> str:
        pieces = re.split(f"({'|'.join(variables)})", word) if variables else [word]
        return "".join(variables.get(p) or shlex.quote(p) for p in pieces if p) or "''"

    for number, (stage, step) in enumerate(ordered):
        if stage == 3 and ordered[number - 1][0] != 3:
            lines.append("# With `gazelens serve --no-demo` running:")
        lines += [f"# {step['remark']}"] * bool(step["remark"])
        line = " ".join(map(quoted, step["words"]))
        if step["job"] and step["job"][:8] in text:
            name = f"job{len(variables) // 2 + 1}"
            line = f"{name}=$({line} --json | jq -r .id)"
            # A trained model's name holds the start of its job's id.
            variables |= {step["job"]: f"${{{name}}}", step["job"][:8]: f"${{{name}:0:8}}"}
        lines += [line] * bool(line)
    return "\n".join(lines)
