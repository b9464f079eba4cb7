"""Pages name controls where an import's messages name options."""

import ast
import re
from pathlib import Path

import pytest

import gazelens
from gazelens.formats.contents import Hints
from gazelens.formats.reading import ImportSettings
from gazelens.ui.import_controls import CONTROLS, naming_controls

SOURCE = Path(gazelens.__file__).parent
FLAG = re.compile(r"--[a-z]")


def messages_with_flags():
    """Every string in the code that imports; an f-string in one piece."""
    paths = [*SOURCE.glob("formats/**/*.py"), *SOURCE.glob("importing/**/*.py")]
    paths += [SOURCE / "features/upload/job.py", *SOURCE.glob("features/upload/view/*.py")]
    for path in paths:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            parts = node.values if isinstance(node, ast.JoinedStr) else [node]
            if isinstance(node, ast.JoinedStr | ast.Constant):
                text = "".join(str(p.value) if isinstance(p, ast.Constant) else "x" for p in parts)
                if FLAG.search(text):
                    yield text


def test_every_flag_in_an_import_s_messages_has_a_control():
    messages = list(messages_with_flags())
    assert len(messages) > 20
    assert [message for message in messages if FLAG.search(naming_controls(message))] == []


def test_every_setting_has_a_control():
    paths = {("hints", name) for name in Hints.model_fields if name != "columns"}
    paths |= {(name,) for name in ImportSettings.model_fields} - {("hints",), ("tables",)}
    # The other settings of detection get their controls from their model.
    paths = paths - {("detection",)} | {("detection", "pixels_per_degree")}
    assert {control.path for control in CONTROLS.values()} == paths


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Say which (--index-base).", "Say which (“Numbers count from”)."),
        ("In pixels (--screen WIDTHxHEIGHT).", "In pixels (“Screen in pixels”)."),
        ("(--detection pixels_per_degree=N)", "(“Pixels per degree”)"),
        ("Add it all the same (--language de).", "Add it all the same (“Language code”: de)."),
        ("Add the texts (--texts), named", "Add the texts (“Add texts”), named"),
        ("Name it (--column reader=VP Nr. (neu)), or", "Name it (“Reader” under “Columns”), or"),
        ("Give --kind fixations.", "Set “Each row is” to “a fixation”."),
        ("Give --sheet one of: a, b", "Give “Sheet of a workbook” one of: a, b"),
        ("Name the eye, or the --kind.", "Name the eye, or “Each row is”."),
        ("Say it with --decimal . or --decimal ,.", "Say it with “Decimal mark”."),
        ("Name it with --column text_id=NAME.", "Name it with “Text id” under “Columns”."),
        (
            "Name it with --kind (fixations, texts) and its columns with --column ROLE=NAME.",
            "Name it with “Each row is” and its columns with the lists under “Columns”.",
        ),
    ],
)
def test_a_message_reads_as_a_sentence_on_a_page(message, shown):
    assert naming_controls(message) == shown


def test_a_role_has_the_title_that_its_table_shows():
    assert naming_controls("--column text=NAME", "texts") == "“Text” under “Columns”"
    assert naming_controls("--column text=NAME", "areas") == "“Whole text” under “Columns”"


def test_the_user_s_own_words_stay():
    message = "my--kind.csv: '--eye' in the column 'a --b' is not a number."
    assert naming_controls(message) == message
