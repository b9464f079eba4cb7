"""An import's counts as a sentence."""

from gazelens.tables import AnyRow
from gazelens.wording import count


def describe_annotations(counts: AnyRow) -> list[str]:
    """Phrases for what is neither a text nor a recording, from a report's or a file's counts."""
    phrases = []
    if tokens := counts.get("tokens"):
        texts = counts.get("annotated_texts")
        phrases.append(count(tokens, "annotated token"))
        if texts and texts != counts["texts"]:
            phrases[-1] += f" on {count(texts, 'text')}"
    if words := counts.get("dictionary_words"):
        phrases.append(f"a tag dictionary of {count(words, 'word')}")
    if words := counts.get("feature_words"):
        phrases.append(f"{count(counts['features'], 'feature')} of {count(words, 'word')}")
    if readings := counts.get("labelled_readings"):
        misread = count(counts.get("misread_words", 0), "misread word")
        phrases.append(f"{misread} in {count(readings, 'reading')}")
    if maps := counts.get("maps"):
        phrases.append(f"{count(maps, 'map')} made elsewhere")
    return phrases


def describe_import(counts: AnyRow) -> str:
    """Such as "3 items, 2 readers, 6 trials", from a report's counts. Empty if it adds nothing."""
    nouns = ("item", "reader", "trial", "fixation", "keystroke")
    sizes = [count(counts[f"{noun}s"], noun) for noun in nouns if counts.get(f"{noun}s")]
    return ", ".join([*sizes, *describe_annotations(counts)])
