"""What a column can mean, and the names under which labs write it."""

import re
import unicodedata
from functools import lru_cache

from gazelens.formats.contents import TableKind
from gazelens.gaze.measures import MEASURES

_TRIAL = {
    "reader": "Reader",
    "trial": "Trial",
    "text_id": "Text id",
    "text": "Whole text",
    "condition": "Condition",
    "response": "Response",
    "correct": "Response is correct",
}
_WORD = {"area": "Word or area number", "label": "Word or area label"}
_EDGES = {edge: f"Box: {edge}" for edge in ("left", "top", "right", "bottom")}
_BOX = {**_EDGES, "width": "Box: width", "height": "Box: height", "screen": "Screen or page"}
_GAZE = {"x": "x", "y": "y", "pupil": "Pupil size"}
# For each kind of table, its roles with their titles in a form.
ROLES: dict[TableKind, dict[str, str]] = {
    "fixations": {
        **_TRIAL,
        "duration": "Duration",
        "onset": "Start time",
        "end": "End time",
        "index": "Fixation number",
        **_GAZE,
        **_WORD,
        "eye": "Eye",
        "event": "Event type",
        "screen": "Screen or page",
        **_EDGES,
        "box": "Box, as one list",
    },
    "samples": {
        **_TRIAL,
        "time": "Time",
        **_GAZE,
        "eye": "Eye",
        "valid": "Sample is valid",
        **{
            f"{eye}_{role}": f"{eye.capitalize()} eye: {title.lower()}"
            for eye in ("left", "right")
            for role, title in _GAZE.items()
        },
    },
    "measures": {
        **_TRIAL,
        **_WORD,
        **{key: measure.name.capitalize() for key, measure in MEASURES.items()},
        "values": "Other measures, if not all",
        "eye": "Eye",
        **_BOX,
    },
    "areas": {"text_id": "Text id", "text": "Whole text", **_WORD, **_BOX},
    "texts": {
        "text": "Text",
        "text_id": "Text id",
        "item_id": "Item or question id",
        "labels": "Label(s)",
        "question": "Question",
        "choices": "Choices",
        "answer": "Answer text",
        "answer_start": "Answer start (character)",
        "answer_end": "Answer end (character)",
        "references": "Reference summaries",
        "label": "Word, if each has a row",
        "area": "Word number",
    },
    "keystrokes": {
        **{role: _TRIAL[role] for role in ("reader", "trial", "text_id", "condition")},
        "text": "Text that was shown",
        "written": "Text that was written",
        "press": "Time of the press",
        "release": "Time of the release",
        "key": "Character or name of the key",
        "keycode": "JavaScript key code",
    },
    "features": {"label": "Word"},
    "misreadings": {
        **{role: _TRIAL[role] for role in ("reader", "trial", "text_id", "condition")},
        "item_id": "Item or question id",
        "repetition": "Number of the reading",
        "area": "Word number",
        "label": "Word",
        "misread": "Word was misread",
    },
    "maps": {
        "text_id": "Text id",
        "item_id": "Item or question id",
        "area": "Word number",
        "label": "Word",
        "value": "Score",
        "source": "Name of the map",
    },
}


def _with_endings(stems: str, endings: str = "id _ nr no num number index idx name") -> str:
    """Every stem with every ending, separated by spaces. The ending _ gives the bare stem."""
    return " ".join(
        stem + ending.strip("_") for stem in stems.split() for ending in endings.split()
    )


def _word_names(names: str) -> str:
    return " ".join(_with_endings(stem, names) for stem in ("ia", "word", "aoi", "box", "char"))


def _fixation_names(names: str) -> str:
    return f"{_with_endings('currentfix fixation fix', names)} {names}"


def _eye_names(eye: str, axis: str) -> str:
    forms = "{e}gaze{a} {e}{a} {a}{e} gaze{e}{a} gaze{a}{e} {e}eye{a} {e}{a}pos {e}{a}size"
    forms += " pointofregard{e}{a}"
    return " ".join(forms.format(e=name, a=axis) for name in (eye, eye[0]))


_CONTENT = "text sentence paragraph passage context stimulus stimulustext fulltext content"
_NUMBER_ENDINGS = "id index idx number num nr no position pos"
# The better name comes first. Names are compared without case, punctuation and units.
_NAMES = {
    "reader": "recordingsessionlabel uniformid "
    + _with_endings("participant subject reader subj sub pp vp ppt person user observer")
    + " participantcode pid sessionname datafile prolificpid "
    + _with_endings("worker annotator respondent rater proband versuchsperson", "_ id nr"),
    "trial": f"trialindex {_with_endings('trial')} triallabel uniquetrialid",
    "text_id": "uniqueparagraphid textid pagename "
    + _with_endings("text stimulus stim item")
    + " image imagename picture picturename",
    "text": f"{_CONTENT} sentencetext article document story review tweet body",
    "condition": "condition cond conditionname conditionid",
    "response": "response resp selectedanswer givenanswer questionkeypressed keypressed answer",
    "correct": "iscorrect correct accuracy acc questionaccuracy correctflag responsecorrect",
    "duration": _fixation_names("duration dur") + " fixationlength eventduration",
    "onset": _fixation_names("start onset starttime begin")
    + " onsettime tstart stime timestamp time t fixationtime currentfixlabel starttimestamp"
    " eventstarttrialtime eventstartrawtime",
    "end": _fixation_names("end endtime stop offset") + " offsettime tend etime eventendtrialtime"
    " eventendrawtime",
    "index": _with_endings("currentfix fixation fix", "index idx id number num nr no order _"),
    "time": "timestamp time t sampletime recordingtimestamp trackertime gazetime ts"
    " gazetimestamp recordingtime",
    "x": _fixation_names("x xpos posx positionx locationx")
    + " gazex xgaze avgx meanx xmean axp xs pixelx xpix xcoord xposition gazepointx averagegazex"
    + " normposx",
    "y": _fixation_names("y ypos posy positiony locationy")
    + " gazey ygaze avgy meany ymean ayp ys pixely ypix ycoord yposition gazepointy averagegazey"
    + " normposy",
    "pupil": _fixation_names("pupil pupilsize") + " pupildiameter pupilarea avgpupil meanpupil",
    **{f"{eye}_{axis}": _eye_names(eye, axis) for eye in ("left", "right") for axis in _GAZE},
    "eye": "eyeused eyetracked eye trackedeye recordedeye eyelr",
    "valid": "valid isvalid gazevalid",
    "event": "eventtype event eyemovementtype eventname type name category",
    "area": "currentfixinterestareaid iaid wordidwithintrial wordindexintext "
    + _with_endings("word ia aoi interestarea area token char", _NUMBER_ENDINGS)
    + " wordorder currentfixinterestareas",
    "label": "currentfixinterestarealabel ialabel word wordlabel wordtext aoilabel arealabel "
    "interestarealabel token fixatedword ia aoi char character letter label",
    "box": "currentfixinterestareadata",
    "screen": _with_endings("screen page", "_ id index idx number num nr no"),
    "left": f"bx1 {_word_names('left xmin x1')}",
    "top": f"by1 {_word_names('top ymin y1')}",
    "right": f"bx2 {_word_names('right xmax x2')}",
    "bottom": f"by2 {_word_names('bottom ymax y2')}",
    "width": f"{_word_names('width')} width w",
    "height": f"{_word_names('height')} height h",
    "fixation_count": _word_names("fixationcount")
    + " fixationcount nfixations nfix fixcount numfixations numberoffixations numfix nfixs tfc fc "
    "totalfixationcount",
    "total_time": _word_names("dwelltime totalreadingtime")
    + " totaltime trt totalreadingtime dwelltime totalfixationduration totalfixationtime "
    "totalduration totalviewingtime tft tfd tvt tt totalrt",
    "first_fixation_duration": _word_names("firstfixationduration")
    + " firstfixationduration ffd firstfixdur firstfixduration firstfixation firstfix "
    "firstfixrt firstduration",
    "single_fixation_duration": "singlefixationduration sfd singlefixdur singlefixation",
    "first_run_time": _word_names("firstrundwelltime")
    + " firstruntime firstrundwelltime firstrundur firstrunduration frt",
    "gaze_duration": _word_names("gazeduration")
    + " gazeduration gd gazedur fprt firstpassreadingtime firstpasstime firstpassduration gzd "
    "gazert",
    "regression_path_time": _word_names("regressionpathduration")
    + " regressionpathtime regressionpathduration rpt rpd",
    "go_past_time": _word_names("gopasttime") + " gopasttime gpt gopast gopastduration rpdinc",
    "mean_fixation_duration": "meanfixationduration averagefixationduration mfd",
    "rereading_time": "rereadingtime rrt",
    "skipping": "iaskip wordskip firstrunskip firstpassskip skipping fpf ffp fpfix skip skipped",
    "regressions_in": "iaregressionincount regressionsin regressionincount trcin",
    "regressions_out": "iaregressionoutcount regressionsout regressionoutcount",
    "item_id": "questionid qid id key uid idx trialname",
    "labels": "labels label goldlabel gold class sentiment polarity category target "
    "relationtypes relationtype relation",
    "question": "question questiontext query comprehensionquestion",
    "choices": "choices options alternatives answeroptions endings",
    "answer": "answertext answer correctanswer goldanswer answers answerkey rightanswer "
    "correctoption correctchoice",
    "written": "userinput typedtext writtentext finaltext",
    "press": "presstime keypresstime keydowntime keydown downtime press",
    "release": "releasetime keyreleasetime keyuptime keyup uptime release",
    "key": "letter key keyname character char",
    "keycode": "keycode",
    "value": "value score saliency attribution importance relevance surprisal logprob",
    "source": "source map method model",
    "misread": "misread misreading misreadings ismisread readingerror miscue",
    "answer_start": "answerstart spanstart answerbegin",
    "answer_end": "answerend spanend",
    "references": "references reference referencesummary summary summaries highlights abstract "
    "target",
}
# Plain names that mean a box only where there is no gaze position beside them.
_PLAIN_EDGES = {
    "left": "left xmin xleft x1pos x0 x1 startx xstart topleftx x xpos",
    "top": "top ymin ytop y1pos y0 y1 starty ystart toplefty y ypos",
    "right": "right xmax xright x2pos x2 endx xend bottomrightx x1",
    "bottom": "bottom ymax ybottom y2pos y2 endy yend bottomrighty y1",
}
# An id may be spread over columns: the work, then its parts from large to small.
ID_LEVELS = tuple(
    _with_endings(stems).split()
    for stems in (
        "speech article story document doc book passage",
        "paragraph para",
        "page screen",
        "sentence sent",
    )
)
TEXT_PARTS = frozenset(name for level in ID_LEVELS for name in level)
# Two trials are two, whatever their numbers, if they differ in one of these.
SESSION_NAMES = frozenset(
    _with_endings("session expt experiment day wave sitting repetition").split()
)
_UNITS = {
    **dict.fromkeys(("ms", "msec", "msecs", "millis", "milliseconds"), "ms"),
    **dict.fromkeys(("s", "sec", "secs", "seconds"), "s"),
    **dict.fromkeys(("us", "μs", "usec", "microseconds"), "us"),
    **dict.fromkeys(("px", "pixel", "pixels"), "px"),
    **dict.fromkeys(("deg", "dva", "degrees"), "deg"),
}


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name[:200]))
    return re.findall(r"[^\W_]+", spaced.casefold().replace("%", " percent "))


@lru_cache(maxsize=2**14)
def _name_and_unit(name: str) -> tuple[str, str | None]:
    words = _words(name)
    if len(words) > 1 and words[-1] in _UNITS and "".join(words) not in ("xs", "ys", "ts"):
        stop = -2 if len(words) > 2 and words[-2] == "in" else -1
        return "".join(words[:stop]), _UNITS[words[-1]]
    return "".join(words), None


def plain_name(name: str) -> str:
    """A column's name without case, punctuation and unit."""
    return _name_and_unit(name)[0]


def named_unit(name: str) -> str | None:
    """The unit that ends a column's name: "ms", "s", "us", "px" or "deg". None if there is none."""
    return _name_and_unit(name)[1]


def is_id_name(name: str) -> bool:
    """Whether a column's numbers say which thing a row is about, and nothing of that thing."""
    words = _words(name)
    if not words or {"id", "index", "idx", "ind", "unnamed"} & set(words):
        return True
    is_number = words[-1] in ("nr", "no", "num", "number", "order")
    return (
        is_number or plain_name(name) in _ID_NAMES or re.fullmatch(r"column \d+", name) is not None
    )


def synonyms(role: str, kind: TableKind) -> list[str]:
    """The plain names that a column of this role may have in this kind of table, the best first."""
    if role == "values":
        return []
    names = _NAMES.get(role, plain_name(role)).split()
    if kind != "fixations":
        names += _PLAIN_EDGES.get(role, "").split()
    if kind == "areas" and role == "label":
        names += ["text", "content"]
    if kind == "areas" and role == "text_id":
        names += _with_endings("trial").split()
    if kind == "keystrokes" and role == "trial":
        names += ["testsectionid"]
    if kind in ("misreadings", "maps") and role == "item_id":
        names = ["itemid", "questionid"]
    if kind in ("misreadings", "maps") and role == "area":
        names = ["wordindex", *names]  # an export also has the source's own numbers
    if kind == "maps" and role == "label":
        names += ["subword", "piece"]
    if kind == "features":
        names = ["word", "words", "token", "wordform", "form", "wordtype", "spelling", "lemma"]
    if kind == "samples" and role == "time":
        names += ["onset"]
    if kind != "texts" and role == "text":
        names = [*_CONTENT.split(), "sentencetext"]
    return names


_ID_NAMES = {*TEXT_PARTS, *_NAMES["area"].split(), *_NAMES["trial"].split(), "line", "row"}
KNOWN_NAMES = frozenset(
    {name for kind, roles in ROLES.items() for role in roles for name in synonyms(role, kind)}
    | TEXT_PARTS
)
