"""Simulated scanpaths as a new corpus, and how they compare with the source's people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from gazelens.arrays import Ints
from gazelens.catalogue.entries import About
from gazelens.features.scanpaths.compute.realism import (
    Measures,
    Readings,
    fixations_along,
    path_measures,
    realism_tables,
)
from gazelens.gaze.trials import POINTER, Layout, Trial
from gazelens.importing.dataset import Dataset
from gazelens.store.corpora.annotations import load_tags, save_tags
from gazelens.store.corpora.corpus import Corpus
from gazelens.store.corpora.trials import load_trials
from gazelens.store.imports.datasets import create_corpus
from gazelens.store.schema import CorpusRow
from gazelens.tables import Json
from gazelens.text.words import Item

# Also their condition, so that people who are imported into the copy later are never pooled in.
SIMULATED = "simulated"


@dataclass(frozen=True, eq=False)
class Simulation:
    source: Corpus
    items: Sequence[Item]
    met: frozenset[str]  # the keys of the texts that the model learned from or was tuned on
    trials: dict[str, list[Trial]]  # by item

    def add(self, item: Item, paths: Sequence[Ints]) -> None:
        text = item.text
        self.trials[item.key] = [
            Trial(
                item.key,
                f"simulated-{number:0{len(str(len(paths)))}}",
                path_measures(path, text),
                condition=SIMULATED,
                variables={"seen_in_training": text.key in self.met},
                layout=Layout(text.spans),
                fixations=fixations_along(path, text),
            )
            for number, path in enumerate(paths, 1)
            if len(path)
        ]

    def store(self, session: Session, name: str, note: Json, warnings: list[str]) -> CorpusRow:
        own = self.source.about
        about = About(
            f"{own.title}, simulated readers",
            f"The texts of {self.source.name}, read by {note['family']}.",
            own.language,
            own.credit and f"Texts: {own.credit}",
            own.licence,
            caveats=(
                "No person read here. These readers are a model's guesses at where those of "
                f"{note['corpus']} would look. They have no durations and saw no question.",
                *warnings,
            ),
        )
        trials = [trial for each in self.trials.values() for trial in each]
        dataset = Dataset(list(self.items), trials, simulated=True)
        corpus = create_corpus(session, name, about, dataset)
        for layer in ("pos", "sentence", "edu"):
            by_annotator: dict[str, dict[str, list[str]]] = {}
            for key, (annotator, tags) in load_tags(session, self.source.id, layer=layer).items():
                by_annotator.setdefault(annotator, {})[key] = tags
            for annotator, each in by_annotator.items():
                save_tags(session, corpus.id, annotator, each, layer)
        return corpus

    def against_people(self, session: Session) -> Mapping[str, list[Json]]:
        """For each condition's first readings, on the texts that the model has not met."""
        texts = {item.key: item.text for item in self.items if item.text.key not in self.met}
        people: dict[str, dict[str, tuple[str, list[Measures]]]] = {}
        for trial in () if self.source.simulated else load_trials(session, self.source.id):
            is_first = trial.repetition == self.source.repetitions[0] and trial.condition != POINTER
            if is_first and trial.has_words and trial.item in texts and self.trials[trial.item]:
                own = people.setdefault(trial.condition, {})
                own.setdefault(texts[trial.item].key, (trial.item, []))[1].append(trial.measures)
        tables: dict[str, list[Json]] = {"rates": [], "likeness": []}
        for condition, own in sorted(people.items()):
            readings = [
                Readings(texts[item], measures, [trial.measures for trial in self.trials[item]])
                for item, measures in own.values()
            ]
            for name, rows in realism_tables(readings).items():
                tables[name] += [{"condition": condition, **row} for row in rows]
        return tables
