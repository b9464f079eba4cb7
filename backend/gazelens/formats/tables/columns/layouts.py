"""The tables of word measures that programs and corpora publish, and what their columns mean.

One name means different things in different sources: FFD is of the first pass only in PoTeC and
em2, and GECO's gaze duration is of the first visit, whenever it happens. Columns go by their
plain names (see `roles`). A space separates alternatives, and + joins the columns of one id.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class KnownLayout:
    """How to recognise one source's tables of measures, and which column has which role."""

    name: str
    signature: str  # a table is of this layout if it has all of these columns
    roles: Mapping[str, str] = field(default_factory=dict)
    redefined: str = ""  # columns that are named like a measure of ours, but defined otherwise
    redefined_times: str = ""  # the same, where 0 stands for no time at all
    ignored: str = ""  # a pattern for the columns that hold coordinates and times of day
    in_order: bool = False  # a trial's rows are its words, though no column numbers them
    background: str = ""  # the label of a row that stands for everything but the words


EXPORT = KnownLayout(
    "Gazelens",
    "textid itemid reader condition repetition wordindex word skipped",
    {
        "reader": "reader",
        "text_id": "itemid",
        "condition": "condition",
        "area": "wordindex",
        "label": "word",
        "response": "response",
        "correct": "correct",
    },
)
_DATA_VIEWER = KnownLayout(
    "Data Viewer",
    "iaid",
    {
        "area": "iaid",
        "fixation_count": "iafixationcount",
        "total_time": "iadwelltime",
        "first_fixation_duration": "iafirstfixationduration",
        "first_run_time": "iafirstrundwelltime",
        "regression_path_time": "iaregressionpathduration",
        "skipping": "iaskip iafirstfixprogressive",
        "regressions_in": "iaregressionincount",
        "regressions_out": "iaregressionoutcount",
    },
    ignored=r"iaarea|ia.*(x|y|(start|end|fixation)time)",
)
# The first whose signature a table has is its layout.
LAYOUTS = (
    EXPORT,
    KnownLayout(
        "Provo",
        "iaid worduniqueid wordinsentencenumber",
        {**_DATA_VIEWER.roles, "reader": "participantid", "text_id": "textid", "label": "ialabel"},
        ignored=_DATA_VIEWER.ignored,
    ),
    _DATA_VIEWER,
    KnownLayout(
        "GECO",
        "wordidwithintrial part trial",
        {
            "reader": "ppnr",
            "trial": "part+trial",
            "text_id": "part+trial",
            "area": "wordidwithintrial",
            "label": "word",
            "fixation_count": "wordfixationcount",
            "total_time": "wordtotalreadingtime",
            "first_fixation_duration": "wordfirstfixationduration",
            "first_run_time": "wordgazeduration",
            "regression_path_time": "wordgopasttime",
            "skipping": "wordskip wordfirstfixprogressive",
        },
        ignored=r"word.*(x|y|(start|end|fixation)time)",
    ),
    KnownLayout(
        "popEye and MECO",
        "firstrundur",
        {
            "text_id": "itemid",
            "fixation_count": "nfix",
            "total_time": "dur",
            "first_fixation_duration": "firstfixdur",
            "first_run_time": "firstrundur",
            "go_past_time": "firstrungopast",
            "skipping": "firstrunskip",
        },
        redefined="skip singlefixdur",  # never fixated; the only fixation of the first visit
        redefined_times="firstrungopastsel",
    ),
    KnownLayout(
        "PoTeC",
        "fd fpf rpdinc",
        {
            "label": "wordwithpunct word",
            "area": "wordindexintext",
            "fixation_count": "tfc",
            "total_time": "tft",
            "first_fixation_duration": "fd",
            "first_run_time": "frt",
            "gaze_duration": "fprt",
            "go_past_time": "rpdinc",
            "skipping": "fpf",
            "regressions_in": "trcin",
        },
        redefined="rrt",  # total time less gaze duration
        redefined_times="ffd sfd rbrt",  # all of the first pass
        in_order=True,
    ),
    KnownLayout(
        "em2",
        "ffp fprt",
        {
            "label": "wordlex",
            "area": "roi",
            "total_time": "tft",
            "first_fixation_duration": "ffd",
            "gaze_duration": "fprt",
            "go_past_time": "rpd",
            "skipping": "ffp",
            "regressions_out": "rbrc",
        },
        redefined_times="rbrt lprt",
    ),
    KnownLayout(
        "MoTR",
        "firstduration fpfix",
        {
            "text_id": "paranr",
            "condition": "condid",
            "response": "responsechosen",
            "correct": "correctness",
            "total_time": "totalduration",
            "first_fixation_duration": "firstduration",
            "gaze_duration": "gazeduration",
            "go_past_time": "gopasttime",
            "skipping": "fpfix",
        },
        redefined_times="rightboundedrt",
    ),
    KnownLayout(
        "CopCo",
        "wordfirstfixdur wordfirstpassdur wordtotalfixdur",
        {
            "fixation_count": "numberoffixations",
            "total_time": "wordtotalfixdur",
            "first_fixation_duration": "wordfirstfixdur",
            "first_run_time": "wordfirstpassdur",
        },
        redefined_times="wordgopasttime",  # without the regression from a word fixated once
    ),
    KnownLayout(
        "UCL",
        "rtfirstpass",
        {
            "first_fixation_duration": "rtfirstfix",
            "gaze_duration": "rtfirstpass",
            "go_past_time": "rtgopast",
        },
        redefined_times="rtrightbound",
    ),
    KnownLayout(
        "ZuCo",
        "nfixations meanpupilsize gd gpt",
        {"first_run_time": "gd", "regression_path_time": "gpt"},
    ),
    KnownLayout(
        "BeGaze",
        "aoiname fixationtime",
        {
            "label": "aoiname",
            "fixation_count": "fixationcount",
            "total_time": "fixationtime",
            "first_fixation_duration": "firstfixationduration",
        },
        redefined="dwelltime",  # with the saccades
        background="White Space",
    ),
)
# Flags that are 1 for a word that was not skipped.
FIXATED_IN_FIRST_PASS = ("fpf", "ffp", "fpfix", "iafirstfixprogressive", "wordfirstfixprogressive")


def layout_of(names: Collection[str]) -> KnownLayout | None:
    """The layout of a table whose columns have these plain names, or None for an unknown one."""
    for layout in LAYOUTS:
        if all(name in names for name in layout.signature.split()):
            return layout
    return None
