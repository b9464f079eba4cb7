"""Coverage-guided fuzzing of the whole way in: any bytes give a dataset or a clear error.

    pip install atheris
    python -m tests.fuzz FOLDER_OF_SEED_FILES -max_total_time=300 -max_len=8000

A form feed parts one input into several files, so that their linking is fuzzed too.
"""

import json
import sys

import atheris

with atheris.instrument_imports(include=["gazelens"]):
    from gazelens.errors import GazelensError
    from gazelens.formats.contents import Hints
    from gazelens.formats.files import InputFile
    from gazelens.formats.reading import ImportSettings, ReadFile, read_file
    from gazelens.importing.assembly import assemble
    from gazelens.importing.existing import ExistingCorpus
    from gazelens.importing.preparing import prepare
    from gazelens.store.imports.reports import report_on
    from gazelens.ui.scanpath import draw_scanpath


def import_bytes(data):
    try:
        files = [
            ReadFile("keeper", n, str(n), read_file(InputFile.of("keeper.txt", part), Hints()))
            for n, part in enumerate(data.split(b"\f")[:3])
        ]
        dataset = assemble(prepare(files, ImportSettings(), "new"), ExistingCorpus()).dataset
    except GazelensError:
        return
    json.dumps(report_on(dataset), allow_nan=False, ensure_ascii=False).encode()
    texts = {item.key: item.text for item in dataset.items}
    for trial in dataset.trials:
        json.dumps([dict(trial.variables), trial.messages], allow_nan=False)
        assert all(len(values) == len(texts[trial.item]) for values in trial.measures.values())
        draw_scanpath(trial, texts[trial.item])


if __name__ == "__main__":
    atheris.Setup(sys.argv, import_bytes)
    atheris.Fuzz()
