import json

import pytest

from gazelens.saliency.maps import open_corpus
from gazelens.store.corpora.items import load_items
from gazelens.store.corpora.trials import load_trials

SENTENCE = "The old lighthouse keeper smiled."
BOXES = "word,left,top,right,bottom\n" + "".join(
    f"{word},{100 * n},80,{100 * n + 100},120\n" for n, word in enumerate(SENTENCE.split())
)


def asc(*trials, picture="keeper.png"):
    """An EyeLink file with one trial for each list of x positions."""
    lines, time = ["** CONVERTED FROM made-up.edf", "MSG\t1 DISPLAY_COORDS 0 0 799 599"], 1000
    for number, positions in enumerate(trials):
        lines += [f"MSG\t{time} TRIALID {number}", f"START\t{time + 1} \tRIGHT\tEVENTS"]
        for x in positions:
            time += 300
            duration = 100 + x // 10
            lines.append(f"EFIX R {time}\t{time + duration - 1}\t{duration}\t{x}.0\t100.0\t900")
        time += 500
        lines += [f"END\t{time} \tEVENTS", f"MSG\t{time} !V TRIAL_VAR picture {picture}"]
        lines += [
            f"MSG\t{time} !V TRIAL_VAR frame {'ab'[number % 2]}",
            f"MSG\t{time} TRIAL_RESULT 0",
        ]
    return "\n".join(lines) + "\n"


class Lab:
    """Writes files, imports them from the command line, and looks at what was stored."""

    def __init__(self, cli, store, folder):
        self.cli, self.store, self.folder = cli, store, folder

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def run(self, *arguments):
        return self.cli(self.store, *arguments)

    def add(self, *arguments, corpus="study", language="en"):
        """Most made-up texts are too short to tell their language."""
        if language and "--language" not in arguments:
            arguments = (*arguments, "--language", language)
        code, out, err = self.run("import", *arguments, "--corpus", corpus, "--json")
        assert code == 0, err
        tables = json.loads(out)["tables"]
        return {
            **tables,
            **tables["summary"][0],
            "id": json.loads(out)["id"],
            "notes": " ".join(f"{note['what']}: {note['count']}" for note in tables["notes"]),
            "warnings": " ".join(row["warning"] for row in tables["warnings"]),
        }

    def refusal(self, *arguments, corpus="study"):
        code, _, err = self.run("import", *arguments, "--corpus", corpus)
        assert code != 0
        return " ".join(err.split())

    def corpus(self, name="study"):
        with self.store.read() as session:
            corpus = open_corpus(session, name)
            items = {item.key: item for item in load_items(session, corpus.id)}
            return corpus, items, list(load_trials(session, corpus.id, raw=True))

    def counts(self):
        return [trial.measures["fixation_count"].tolist() for trial in self.corpus()[2]]

    def originals(self):
        return sorted(path.read_bytes() for path in self.store.settings.home.glob("originals/*/*"))


@pytest.fixture
def lab(cli, empty_store, tmp_path):
    return Lab(cli, empty_store, tmp_path / "files")
