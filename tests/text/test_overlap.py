from gazelens.text.overlap import overlapping
from gazelens.text.words import Item, Text

LONG = "Dr. Quill's ferry left the harbour before anyone woke."


def item(content, **variables):
    return Item(content, Text.split(content, content), variables=variables)


def outcome(training, gaze):
    def items(entries):
        return [item(entry) if isinstance(entry, str) else entry for entry in entries]

    overlap = overlapping(items(training), items(gaze))
    return overlap.removed.astype(int).tolist(), overlap.found


def test_only_letters_and_digits_count_and_texts_count_once():
    tokenised = "dr . QUILL 's ferry left the harbour before anyone woke"
    assert outcome([tokenised, "Other.", tokenised], [LONG, LONG]) == ([1, 0, 1], 1)
    assert outcome(["Cafe\u0301"], ["Café!"]) == ([1], 1)


def test_either_text_may_contain_the_other():
    assert outcome([f"It rained. {LONG} So."], [LONG]) == ([1], 1)
    assert outcome([LONG], [f"It rained. {LONG} So."]) == ([1], 1)


def test_a_short_text_matches_only_its_equal():
    assert outcome(["Not bad at all.", "bad", "...", "Bad luck"], ["Bad.", "?"]) == (
        [0, 1, 0, 0],
        1,
    )
    assert outcome(["Ferry."], [LONG]) == ([0], 0)


def test_a_sentence_is_found_where_it_was_cut_in_two():
    assert outcome(["One.", "He left. Dr.", LONG[4:], "Two."], [LONG]) == ([0, 1, 1, 0], 1)


def test_a_long_text_is_found_despite_a_misprint():
    text = f"{LONG} Nobody on the island saw it again until the spring."
    assert outcome([text, "Other."], [text.replace("saw", "sow")]) == ([1, 0], 1)


def test_an_article_goes_if_the_gaze_item_names_it_or_shares_a_text_with_it():
    training = [
        item(LONG, article="The Ferry"),
        item("Easy.", article="The Ferry"),
        item("B", article=7),
    ]
    assert outcome(training, [item("Else.", article="the-ferry")]) == ([1, 1, 0], 0)
    assert outcome(training, [item(LONG, article=7)]) == ([1, 1, 0], 1)
    assert outcome(training, [LONG]) == ([1, 0, 0], 1)


def test_nothing_overlaps_nothing():
    assert outcome([], [LONG]) == ([], 0)
    assert outcome([LONG], []) == ([0], 0)
