"""The language of an import's corpus: as given, as a file states it, or as its texts show."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from gazelens.text.languages import UNDETERMINED, identify_languages, word_list

_OPTION = "Give its code, such as en or de (--language)."
_ONE = "A corpus has one language, on which its word frequencies and tags depend."


@dataclass(frozen=True)
class Settled:
    code: str = UNDETERMINED
    origin: str = ""  # how it is known, to follow the code in a sentence
    question: str | None = None


def settle_language(
    given: str | None, stated: Collection[str], texts: Sequence[str], existing: str | None
) -> Settled:
    """`texts` are those that the import adds, and `existing` is the language of its corpus."""
    if existing and existing != UNDETERMINED:
        return _in_corpus(given, stated, texts, existing)
    if given:
        return Settled(given, "as you said")
    found = sorted(stated) or identify_languages(texts)
    if len(found) == 1:
        return Settled(found[0], "as the files state" if stated else "identified from the texts")
    if found:
        return Settled(
            question=f"The texts are in several languages ({', '.join(found)}). {_ONE} Import each "
            "into a corpus of its own, or name the main one (--language)."
        )
    if texts:
        problem = "The texts are too short or too unusual to tell their language"
        return Settled(question=f"{problem}, on which word frequencies depend. {_OPTION}")
    return Settled()


def _in_corpus(
    given: str | None, stated: Collection[str], texts: Sequence[str], existing: str
) -> Settled:
    """Texts that are too short to tell are taken to be like the corpus's others."""
    found = [given] if given else sorted(stated) if stated and texts else identify_languages(texts)
    others = [code for code in found if not _are_alike(code, existing)]
    if not others:
        return Settled(existing, "as in the corpus")
    return Settled(
        existing,
        question=f"The corpus is in {existing}, and this import is in {', '.join(others)}. {_ONE} "
        f"Import into another corpus, or add it all the same (--language {existing}). If the "
        "corpus's language is wrong, correct that first (gazelens corpus language).",
    )


def _are_alike(one: str, other: str) -> bool:
    """Such as no and nb, which share their word frequencies."""
    return one == other or (word_list(one) is not None and word_list(one) == word_list(other))


def frequency_warnings(code: str) -> list[str]:
    if code == UNDETERMINED or word_list(code):
        return []
    cure = " Install wordfreq[cjk] to get them." if code in ("zh", "ja", "ko") else ""
    return [
        f"There are no word frequencies for the language {code}, so nothing can be controlled "
        f"for frequency.{cure}"
    ]
