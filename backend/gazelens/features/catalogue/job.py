"""Add a corpus from the catalogue."""

from sqlalchemy.orm import Session

from gazelens.catalogue.entries import find_entry
from gazelens.catalogue.fetch import download, read_folder
from gazelens.catalogue.origins import Extract
from gazelens.errors import GazelensError
from gazelens.features.annotate.job.tagging import tag_texts
from gazelens.features.catalogue.params import AddCorpus
from gazelens.importing.summary import describe_annotations
from gazelens.jobs.context import Context
from gazelens.store.corpora.annotations import save_tagged
from gazelens.store.corpora.corpus import find_corpus
from gazelens.store.imports.datasets import create_corpus, import_rows
from gazelens.store.jobs.results import Result
from gazelens.store.schema import CorpusRow
from gazelens.wording import count


def run(parameters: AddCorpus, context: Context) -> Result:
    name, entry = parameters.corpus, find_entry(parameters.entry or parameters.corpus)
    with context.store.read() as session:
        if corpus := find_corpus(session, name):
            if corpus.about["credit"] != entry.about.credit or not import_rows(session, corpus.id):
                raise GazelensError(
                    f"You have another corpus named {name}. Delete it to add the catalogue's."
                )
            return _result(session, corpus, "Already here, unchanged: ")
    if parameters.folder:
        files = read_folder(entry.files, parameters.folder)
    else:
        context.say("Downloading")
        files = download(
            entry.files,
            context.store.settings,
            lambda share: context.advance(share / 2),
            context.say,
        )
    context.say("Reading and aligning")
    dataset = entry.read(files)
    untagged = {
        item.text.key: item.text for item in dataset.items if item.text.key not in dataset.tags
    }
    tagged = None
    if dataset.trials:  # tags serve analyses of gaze, and would take minutes here
        try:
            tagged = tag_texts(list(untagged.values()), entry.about.language, context, start=0.6)
        except GazelensError as error:  # only one page needs tags, and it offers to make them
            dataset.warnings.append(f"The words were not tagged. {error}")
    context.say("Storing")
    with context.write() as session:
        if (corpus := find_corpus(session, name, changing=False)) is None:
            pinned = [
                {"name": pin.name.format("*"), "sha256": pin.sha256}
                for pin in entry.files
                if pin.name in files or not isinstance(pin, Extract)
            ]
            corpus = create_corpus(session, name, entry.about, dataset, pinned)
            corpus.shared = parameters.shared
            if tagged:
                save_tagged(session, corpus.id, *tagged)
        return _result(session, corpus)


def _result(session: Session, corpus: CorpusRow, opening: str = "") -> Result:
    report = import_rows(session, corpus.id)[0].report
    counts = report["counts"]
    sizes = ", ".join(count(counts[f"{noun}s"], noun) for noun in ("item", "reader", "trial"))
    message = f"{sizes}; {count(counts['unaligned_words'], 'word')} not aligned"
    if not counts["trials"]:
        texts = f"{count(counts['items'], 'item')} on {count(counts['texts'], 'text')}"
        message = ", ".join([texts] * bool(counts["items"]) + describe_annotations(counts))
    return Result(
        {
            "summary": [counts],
            "warnings": [{"warning": each} for each in report.get("warnings", ())],
            "notes": report["notes"],
            "misalignments": report["misalignments"],
        },
        {corpus.id: corpus.revision},
        message=opening + message,
    )
