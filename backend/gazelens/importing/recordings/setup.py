"""What results need to know of an experiment's setup: from the files, or else from the user."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from gazelens.errors import GazelensError
from gazelens.formats.contents import Recording
from gazelens.formats.reading import ImportSettings, ReadFile
from gazelens.gaze.detection import detect_fixations, plausible_scale
from gazelens.gaze.trials import Fixations
from gazelens.importing.recordings.onset import NO_ONSET, Period, text_period, with_period
from gazelens.wording import count, first_few


class Setup:
    """Applies an import's settings to its recordings, and collects what they leave open."""

    def __init__(self, settings: ImportSettings, notes: Counter[str]) -> None:
        self.settings, self.notes = settings, notes
        # The names of the files that lack pixels per degree, a screen's size or an index base.
        self.without_scale: list[str] = []
        self.without_screen: list[str] = []
        self.without_base: list[str] = []
        self.file_questions: dict[str, str] = {}  # by setting: those that the parsers ask
        self.onsets: Counter[str] = Counter()  # trials, by the message that starts their text
        self.periods: dict[str, tuple[str, Period]] = {}  # by origin, each with its file

    def with_fixations(self, recording: Recording, file: ReadFile) -> Recording:
        """With fixations detected from its samples, if need be. It has none while the screen's
        geometry is unknown."""
        if recording.samples is None or (recording.fixations and not self.settings.hints.samples):
            return recording
        contents, detection = file.contents, self.settings.detection
        assert contents is not None
        scale = detection.pixels_per_degree or contents.pixels_per_degree
        if scale is not None and plausible_scale(scale) is None:
            raise GazelensError(
                f"No screen has {scale:g} pixels per degree; most have 20 to 60. Give 0.0175 × "
                "viewing distance × screen width in pixels ÷ screen width "
                "(--detection pixels_per_degree=N)."
            )
        if contents.in_fractions:
            self.without_screen.append(file.name)
        if scale is None:
            self.without_scale.append(file.name)
        if scale is None or contents.in_fractions:
            no_values = np.zeros(0)  # so that it still finds its boxes, and the preview its text
            empty = Fixations(
                no_values, no_values.astype(np.int32), no_values, x=no_values, y=no_values
            )
            return replace(recording, fixations=empty)
        how = f"{detection.method}, {scale:.1f} pixels per degree"
        self.notes[f"trials whose fixations were detected from samples ({how})"] += 1
        detection = detection.model_copy(update={"pixels_per_degree": scale})
        return replace(recording, fixations=detect_fixations(recording.samples, detection))

    def with_period(self, recording: Recording, file: str, origin: str) -> Recording:
        """With the time in which its text was shown marked by messages."""
        period = text_period(recording, self.settings.onset_message)
        if period.message:
            self.onsets[period.message] += 1
            self.notes[f"trials that count from the message “{period.message}”"] += 1
        if recording.fixations:
            self.periods[origin] = (file, period)
        return with_period(recording, period)

    def questions(self, on_words: Collection[str]) -> dict[str, str]:
        """By setting, what the user must answer before the import is stored. `on_words` are the
        origins of the trials whose gaze is on words."""
        questions = dict(self.file_questions)
        if self.without_base:
            questions["index_base"] = (
                f"Nothing shows whether the word numbers in "
                f"{first_few(self.without_base, 3)} count "
                "from 0 or from 1. Say which (--index-base)."
            )
        if self.without_screen:
            questions["screen"] = (
                f"Positions are shares of the screen in "
                f"{first_few(self.without_screen, 3)}, and the "
                "screen's size is not there. Give it in pixels (--screen WIDTHxHEIGHT)."
            )
        if self.without_scale:
            questions["pixels_per_degree"] = (
                f"Fixations must be detected from the samples in "
                f"{first_few(self.without_scale, 3)}, "
                "and the screen's geometry is not there. Give the pixels per degree: 0.0175 × "
                "viewing distance × screen width in pixels ÷ screen width "
                "(--detection pixels_per_degree=N)."
            )
        if question := self._onset_question(on_words):
            questions["onset_message"] = question
        return questions

    def _periods_by_file(self, on_words: Collection[str]) -> dict[str, list[Period]]:
        """Of the trials on words. Where no trial has words yet, of all, since any may get them from
        a later import."""
        timed = [entry for origin, entry in self.periods.items() if origin in on_words]
        by_file: dict[str, list[Period]] = {}
        for file, period in timed or self.periods.values():
            by_file.setdefault(file, []).append(period)
        return by_file

    def _onset_question(self, on_words: Collection[str]) -> str | None:
        wanted, by_file = self.settings.onset_message, self._periods_by_file(on_words)
        uncertain: dict[str, list[str]] = {}  # by file: the messages that may start its texts
        for file, periods in by_file.items():
            if names := _frequent_candidates(periods):
                uncertain[file] = names
        usual = list(dict.fromkeys(name for names in uncertain.values() for name in names))
        if wanted is None and usual:
            return (
                f"The text may have appeared only at one of these messages: {first_few(usual, 8)}. "
                "Earlier fixations would count for its words. Name the message, or answer "
                f"“{NO_ONSET}” to count the whole recording (--onset-message)."
            )
        if wanted not in (None, NO_ONSET) and by_file and not self.onsets[wanted]:
            seen = [*usual, *(f"“{name}”" for name in self.onsets)]
            others = f" The trials have {first_few(seen, 8)}." if seen else ""
            return f"No gaze follows a message “{wanted}” (--onset-message).{others}"
        if usual:
            return (
                f"Many trials of {first_few(list(uncertain), 3)} lack the message “{wanted}”, and "
                f"have {first_few(usual, 8)}. Name one that all have, or import those files by "
                "themselves (--onset-message)."
            )
        return None

    def warnings(self, on_words: Collection[str]) -> list[str]:
        """About the files in which only some trials have a message for their text's onset."""
        warnings = []
        for file, periods in self._periods_by_file(on_words).items():
            lacking = sum(period.message is None for period in periods)
            if 0 < lacking < len(periods):
                warnings.append(
                    f"{file}: {count(lacking, 'trial')} without the message at which the others' "
                    "text appears. They count from the start of their recording."
                )
        return warnings


def _frequent_candidates(periods: Sequence[Period]) -> list[str]:
    """Those in a third of the trials or more, in quotation marks. An onset comes in every trial of
    its kind; a key that was pressed early does not."""
    messages = Counter(message for period in periods for message in period.candidates)
    return [f"“{name}”" for name, trials in messages.most_common() if 3 * trials >= len(periods)]
