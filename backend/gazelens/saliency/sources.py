"""Names of saliency maps: `kind:name`, then qualifiers, as in `gaze:total_time,condition=nr`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import unquote

from gazelens.errors import GazelensError

Value = TypeVar("Value")
EVERY = "*"  # as a qualifier's value: pool them all
CEILING = "ceiling"  # in tables of scores; it has a score, but no map
QUALIFIERS = {
    "gaze": ("condition", "repetition", "group", "reader", "correct", "where", "skipped", "phase"),
    "run": ("pieces", "layer", "head", "steps", "reader"),
    "baseline": ("seed", "at"),
}
_ESCAPES = str.maketrans({"%": "%25", ",": "%2C"})


@dataclass(frozen=True)
class Source:
    """The name of a saliency map. It holds no values: `Maps.get` computes them for a corpus.

    It is written the same way in addresses, options, exports and stored results:

        gaze:total_time,condition=nr    a gaze measure, as the mean over readers
        run:ID,layer=3,pieces=max       the scores that a model and a method gave
        baseline:length                 a property of the text

    A gaze source's qualifiers select trials, and say how skipped words count. A run's say which of
    its stored scores to take, and how tokens are pooled into words. `QUALIFIERS` lists them. They
    are kept in that order, so that a source has one spelling and can be the key of a cache.
    """

    kind: str  # gaze, run or baseline
    name: str  # of the measure or the baseline, or the run's id
    qualifiers: tuple[tuple[str, str], ...] = ()  # (name, value); set them with `qualified`

    @classmethod
    def parse(cls, written: str) -> "Source":
        """The reverse of `str`. It checks the form alone, and not what a corpus has."""
        head, *assignments = written.strip().split(",")
        kind, _, name = head.partition(":")
        if kind == CEILING:
            raise GazelensError(
                "The ceiling is a score and has no value for each word. It stands in every table "
                "of scores against a gaze measure, so you need not choose it."
            )
        if kind not in QUALIFIERS or not name:
            raise GazelensError(
                f"{written!r} is not a source. Write gaze:MEASURE, run:ID or baseline:NAME, such "
                "as gaze:fixation_count."
            )
        qualifiers: dict[str, str] = {}
        for assignment in assignments:
            key, equals, value = assignment.strip().partition("=")
            if not equals or key not in QUALIFIERS[kind] or key in qualifiers:
                raise GazelensError(
                    f"{written!r} has a wrong qualifier, {assignment!r}. A {kind} source takes "
                    f"each of these once, as name=value: {', '.join(QUALIFIERS[kind])}."
                )
            qualifiers[key] = unquote(value)
        return cls(kind, name).qualified(**qualifiers)

    def get(self, key: str) -> str | None:
        """A qualifier's value, or None if it is not set."""
        return dict(self.qualifiers).get(key)

    def whole_number(self, key: str, default: int) -> int:
        """A qualifier's value as an integer, or the default if it is not set."""
        try:
            return int(self.get(key) or default)
        except ValueError:
            raise GazelensError(f"In {self}, {key} must be a whole number.") from None

    def one_of(self, key: str, allowed: Sequence[Value], default: Value) -> Value:
        """The allowed value that a qualifier spells, or the default if it is not set."""
        written = self.get(key)
        if written is None:
            return default
        for value in allowed:
            if str(value) == written:
                return value
        choices = ", ".join(str(value) for value in allowed[:20])
        raise GazelensError(f"In {self}, there is no {key} {written!r}. Choose from: {choices}.")

    def qualified(self, **changes: str | int | None) -> "Source":
        """With these qualifiers set, or removed if None."""
        merged = {**dict(self.qualifiers), **changes}
        ordered = [(key, merged.get(key)) for key in QUALIFIERS[self.kind]]
        qualifiers = tuple((key, str(value)) for key, value in ordered if value is not None)
        return Source(self.kind, self.name, qualifiers)

    def __str__(self) -> str:
        qualifiers = (f",{key}={value.translate(_ESCAPES)}" for key, value in self.qualifiers)
        return f"{self.kind}:{self.name}{''.join(qualifiers)}"


def baseline(name: str) -> Source:
    """The source of the baseline with this name, such as length or frequency."""
    return Source("baseline", name)


def integration_cost(at: str = "dependent") -> Source:
    """The baseline that needs the corpus's parses. `at` says which of a dependency's two words
    bears its cost: the dependent, or the later."""
    return baseline("integration-cost").qualified(at=None if at == "dependent" else at)


# Shown beside every model's score.
STANDARD_BASELINES = tuple(map(baseline, ("uniform", "length", "frequency")))
