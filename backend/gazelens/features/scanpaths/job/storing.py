"""Simulated scanpaths as a new corpus, and how they compare with the source's people."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from sqlalchemy.orm import Session

from gazelens.arrays import Ints
from gazelens.catalogue.entries import About
from gazelens.features.scanpaths.compute.realism import (
    Readings,
    RealismTables,
    fixations_along,
    path_measures,
    realism_tables,
)
from gazelens.features.scanpaths.view.tables import ModelNote
from gazelens.gaze.trials import POINTER, Layout, Trial
from gazelens.importing.dataset import Dataset
from gazelens.store.corpora.annotations import load_tags, save_tags
from gazelens.store.corpora.corpus import Corpus
from gazelens.store.corpora.trials import load_trials
from gazelens.store.imports.datasets import create_corpus
from gazelens.store.schema import CorpusRow
from gazelens.text.words import Item

# The simulated trials' condition, so that people who are later imported are never pooled in.
_CONDITION = "simulated"


@dataclass(frozen=True, eq=False)
class Simulation:
    """Simulated trials on the items of a `source` corpus."""

    source: Corpus
    items: Sequence[Item]
    seen_texts: frozenset[str]  # the keys of the model's training and development texts
    trials: dict[str, list[Trial]] = field(default_factory=dict)  # by item

    def add_trials(self, item: Item, paths: Sequence[Ints]) -> None:
        """One for each reader's scanpath, with its measures. An item without words gets none."""
        text, digits = item.text, len(str(len(paths)))
        self.trials[item.key] = [
            Trial(
                item.key,
                f"simulated-{number:0{digits}}",
                path_measures(path, text),
                condition=_CONDITION,
                variables={"seen_in_training": text.key in self.seen_texts},
                layout=Layout(text.spans),
                fixations=fixations_along(path, text),
            )
            for number, path in enumerate(paths, 1)
            if len(path)
        ]

    def all_trials(self) -> list[Trial]:
        return [trial for trials in self.trials.values() for trial in trials]

    def store(
        self, session: Session, name: str, note: ModelNote, warnings: Sequence[str]
    ) -> CorpusRow:
        """A new corpus with the source's items and tags, and only the simulated trials."""
        original = self.source.about
        about = About(
            f"{original.title}, simulated readers",
            f"The texts of {self.source.name}, read by {note['family']}.",
            original.language,
            f"Texts: {original.credit}" if original.credit else "",
            original.licence,
            caveats=(
                "No person read here. These readers are a model's guesses at where those of "
                f"{note['corpus']} would look. They have no durations and saw no question.",
                *warnings,
            ),
        )
        dataset = Dataset(list(self.items), self.all_trials(), simulated=True)
        corpus = create_corpus(session, name, about, dataset)
        _copy_tags(session, self.source.id, corpus.id)
        return corpus

    def realism_by_condition(self, session: Session) -> dict[str, RealismTables]:
        """Against the people of each condition, on the texts that are new to the model."""
        new_texts = {
            item.key: item.text for item in self.items if item.text.key not in self.seen_texts
        }
        people: dict[str, dict[str, list[Trial]]] = {}  # by condition, then by text
        for trial in self._first_readings(session):
            if trial.item in new_texts and self.trials[trial.item]:
                by_text = people.setdefault(trial.condition, {})
                by_text.setdefault(new_texts[trial.item].key, []).append(trial)

        def readings(trials: Sequence[Trial]) -> Readings:
            item = trials[0].item  # all items of a text have the same simulated scanpaths
            simulated = [trial.measures for trial in self.trials[item]]
            return Readings(new_texts[item], [trial.measures for trial in trials], simulated)

        return {
            condition: realism_tables([readings(trials) for trials in by_text.values()])
            for condition, by_text in sorted(people.items())
        }

    def _first_readings(self, session: Session) -> Iterator[Trial]:
        """Of the source's people, without pointer data. None if the source is itself simulated."""
        if self.source.simulated:
            return
        for trial in load_trials(session, self.source.id):
            is_first = trial.repetition == self.source.repetitions[0]
            if is_first and trial.condition != POINTER and trial.has_words:
                yield trial


def _copy_tags(session: Session, source_id: str, copy_id: str) -> None:
    for layer in ("pos", "sentence", "edu"):
        by_annotator: dict[str, dict[str, list[str]]] = {}
        for text, (annotator, tags) in load_tags(session, source_id, layer=layer).items():
            by_annotator.setdefault(annotator, {})[text] = tags
        for annotator, tags_by_text in by_annotator.items():
            save_tags(session, copy_id, annotator, tags_by_text, layer)
