from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazelens.errors import GazelensError
from gazelens.features.experiments.view.region_lines import parse_regions, write_regions
from gazelens.text.words import Item, Text

ITEMS = [
    Item(key, Text.split(key, content))
    for key, content in {
        "1": "The horse, raced past the barn, fell.",
        "a,b;c": 'In 1984 "the barn" had 3 doors ; 4-5 fell',
        "empty": "",
    }.items()
]


@pytest.mark.parametrize(
    "lines",
    [
        "1\tcritical\thorse raced\t\t",
        "1; critical; Horse, raced",
        "1,critical,horse, raced",
        '"1","critical","horse, raced"',
        "Item\tRegion\tWords\r\n\t\t\r\n1\tcritical\t2-3\r\n",
        "1,critical,2,3",
        "1\tcritical\t2\t3",
        "*;critical;horse raced",
    ],
)
def test_ways_to_write_one_region(lines):
    assert parse_regions(lines, ITEMS) == {"1": {"critical": (1, 2)}}


def test_an_item_s_own_line_settles_what_a_line_for_all_leaves_open():
    assert parse_regions("*;x;the\n1;x;5\n*;year;1984", ITEMS) == {
        "1": {"x": (4, 4)},
        "a,b;c": {"x": (2, 2), "year": (1, 1)},
    }


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("9;x;barn", "no item '9'"),
        ("1;x", "write the item"),
        ("1;x;cow", "no words 'cow'"),
        ("1;x;6-8", "among its 7"),
        ("1;x;0-2", "numbered from 1"),
        ("1;x;3-2", "numbered from 1"),
        ("1;x;the", "words 1-1 or 5-5"),
        ("a,b;c\tx\t3", "words 3-3 or 6-6"),
        ("1;verb;fell", "already has the region 'verb'"),
        ("*;x;cow", "no item has"),
        ("empty;x;1", "among its 0"),
    ],
)
def test_an_error_names_its_line(line, message):
    with pytest.raises(GazelensError, match=f"^Line 3: .*{message}"):
        parse_regions(f"1;verb;raced\n\n{line}", ITEMS)


def test_every_region_reads_back_as_it_was_written():
    regions = {
        item.key: {f"{a};{b}": (a, b) for b in range(len(item.text)) for a in range(b + 1)}
        for item in ITEMS[:2]
    }
    items = [replace(item, regions=regions.get(item.key, {})) for item in ITEMS]
    assert parse_regions(write_regions(items), items) == regions


@given(st.lists(st.sampled_from([*'1*;,\t\n"-3 \0', "the", "1;x;", "*;y;"])).map("".join))
def test_any_lines_give_regions_within_their_texts_or_a_message(lines):
    try:
        regions = parse_regions(lines, ITEMS)
    except GazelensError as error:
        assert str(error).startswith("Line ")
    else:
        for item in ITEMS:
            assert all(0 <= a <= b < len(item.text) for a, b in regions.get(item.key, {}).values())
