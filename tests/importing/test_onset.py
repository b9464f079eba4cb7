import numpy as np
import pytest

from gazelens.formats.contents import Recording
from gazelens.gaze.trials import Fixations
from gazelens.importing.recordings.onset import text_period
from tests.importing.conftest import BOXES

# Two fixations on a cross where "The" will be. The second lasts until 100 ms after 1700.
GAZE = [(1000, 400, 50), (1450, 350, 52), (1850, 200, 150), (2100, 200, 250), (2350, 200, 350)]
GAZE += [(2600, 300, 450), (2950, 200, 50)]
WHOLE, SHOWN = [950, 200, 200, 200, 300], [100, 200, 200, 200, 200]


def session(*messages):
    events = [(t, f"EFIX R {t}\t{t + d - 1}\t{d}\t{x}.0\t100.0\t900") for t, d, x in GAZE]
    events += [(time, f"MSG\t{time} {text}") for time, text in messages]
    lines = ["MSG\t900 TRIALID 1", "START\t1000 \tRIGHT\tEVENTS", *(e for _, e in sorted(events))]
    return "\n".join([*lines, "END\t3200 \tEVENTS", "MSG\t3201 !V TRIAL_VAR picture keeper.png\n"])


def files(lab, *messages):
    return lab.write("anna.asc", session(*messages)), "--areas", lab.write("keeper.csv", BOXES)


def times(lab):
    return np.nan_to_num(lab.corpus()[2][0].measures["total_time"]).tolist()


def test_only_the_time_with_the_text_counts_and_a_recipe_keeps_that(lab):
    report = lab.add(*files(lab, (1700, "SYNCTIME"), (2800, "DISPLAY OFF")))
    assert "from the message “SYNCTIME”: 1" in report["notes"] and times(lab) == SHOWN
    assert lab.corpus()[2][0].fixations.duration.tolist() == [d for _, d, _ in GAZE]
    process = ("run", "process", "--corpus", "study")
    for more in (("--max-duration", "800"), ("--period-end", "DISPLAY OFF")):
        assert lab.run(*process, *more)[0] == 0 and times(lab) == SHOWN
    assert lab.run(*process, "--period-start", "DISPLAY OFF")[0] == 0
    assert times(lab) == [200, 0, 0, 0, 100]


def test_an_unknown_message_is_asked_about(lab):
    given = files(lab, (1700, "go 17"), (2800, "blank_screen"))
    refusal = lab.refusal(*given)
    assert "“go”" in refusal and "--onset-message" in refusal
    assert "No gaze follows a message “og”" in lab.refusal(*given, "--onset-message", "og")
    lab.add(*given, "--onset-message", "go")
    assert times(lab) == SHOWN


def test_the_whole_recording_can_count(lab):
    lab.add(*files(lab, (1700, "SYNCTIME"), (2800, "DISPLAY OFF")), "--onset-message", "none")
    assert times(lab) == WHOLE


def test_nothing_is_asked_where_no_message_could_change_a_word(lab):
    lab.add(*files(lab, (950, "prepare"), (3000, "ENDBUTTON 7")))
    assert times(lab) == WHOLE


def test_pictures_time_the_text_where_no_message_does(lab):
    pictures = [(990, "cross"), (1700, "keeper"), (2800, "question")]
    lab.add(*files(lab, *((time, f"!V IMGLOAD FILL {name}.png") for time, name in pictures)))
    assert times(lab) == SHOWN


def test_a_fixation_report_has_its_messages_in_lists(lab):
    messages = {
        1450: ("[beep, -7 DISPLAY_Sentence]", "[1500, 1700]"),
        2600: ("[DISPLAY_BLANK]", "[2800]"),
    }
    columns = ("START", "DURATION", "X", "Y", "MSG_LIST_TEXT", "MSG_LIST_TIME")
    rows = [("RECORDING_SESSION_LABEL", "picture", *(f"CURRENT_FIX_{name}" for name in columns))]
    rows += [
        ("anna", "keeper.png", t, d, x, 100, *messages.get(t, ("[]", "[]"))) for t, d, x in GAZE
    ]
    report = lab.write("report.txt", "\n".join("\t".join(map(str, row)) for row in rows))
    lab.add(report, "--areas", lab.write("keeper.csv", BOXES))
    assert times(lab) == SHOWN


def period(*messages):
    onset, duration, _ = np.array(GAZE, dtype=float).T
    fixations = Fixations(duration, np.zeros(len(onset), dtype=int), onset)
    return text_period(Recording("", "", 1, fixations=fixations, messages=messages), None)


@pytest.mark.parametrize(
    "message",
    [
        *("SYNCTIME 12", "SYNCTIME.P0", "SYNCTIME_READING_SCREEN_0", "DISPLAY ON"),
        *("DISPLAY_Sentence", "image_onset", "stim_on", "TextStimulusStart a", "ImageStart a.bmp"),
    ],
)
def test_the_usual_spellings(message):
    assert period((1700, message)).start == 1700


@pytest.mark.parametrize("message", ["DISPLAY_TITLE", "GAZE TARGET ON", "SYNCTIME_QUESTION"])
def test_other_screens_are_not_the_text(message):
    assert period((1700, message)).message is None


def test_of_several_starts_the_one_that_reading_follows():
    shown = period((800, "DISPLAY TEXT 1"), (1000, "SYNCTIME"), (1700, "image_onset"))
    assert (shown.start, shown.candidates) == (1700, ())
    assert period((900, "SYNCTIME"), (2000, "image_onset")).candidates == (
        "SYNCTIME",
        "image_onset",
    )
    assert period((3300, "SYNCTIME")).message is None


def script(*steps):
    """A message, or the x positions of some fixations."""
    time, messages, fixations = 0, [], []
    for step in steps:
        if isinstance(step, str):
            messages.append((time, step))
        else:
            fixations += [(time + 10 + 300 * n, x) for n, x in enumerate(step)]
            time += 300 * len(step)
        time += 10
    onset, x = np.array(fixations, dtype=float).T
    gaze = Fixations(np.full(len(x), 250.0), np.zeros(len(x), dtype=int), onset, x=x)
    return Recording("", "", 1, fixations=gaze, messages=messages)


CROSS, READING, QUESTION = [100, 104, 98], [100, 200, 300, 400, 500], [100, 300, 200, 300]


@pytest.mark.parametrize(
    ("steps", "wanted"),
    [
        (["DISPLAY ON", CROSS, "DISPLAY OFF", "DISPLAY ON", READING], None),
        (
            [
                "image_onset +.png",
                CROSS,
                "image_onset a.png",
                READING,
                "image_onset q.png",
                QUESTION,
            ],
            None,
        ),
        ([CROSS, "SYNCTIME", READING, "ENDBUTTON 5", "QUESTION", QUESTION], None),
        (["SCREEN", CROSS, "SCREEN[1]", READING, "SCREEN[2]", QUESTION], "SCREEN[1]"),
        ([CROSS, "show_item12", READING], "show_item"),
    ],
)
def test_the_period_holds_the_reading_and_neither_the_cross_nor_the_question(steps, wanted):
    recording = script(*steps)
    shown, gaze = text_period(recording, wanted), recording.fixations
    assert gaze.x[(gaze.onset > shown.start) & (gaze.onset < shown.end)].tolist() == READING
    assert shown.candidates == ()


@pytest.mark.parametrize(
    ("steps", "candidate"),
    [
        (["SYNCTIME", CROSS, "blank_screen", "target_on", READING], "target_on"),
        (["SYNCTIME", CROSS[:1], "Satz_an", READING], "Satz_an"),
        ([CROSS, "show_item12", READING], "show_item"),
        (
            [CROSS, "DISPLAY_TEXT_PREVIEW", READING[:2], "DISPLAY_TEXT_TARGET", READING],
            "DISPLAY_TEXT_PREVIEW",
        ),
    ],
)
def test_a_message_that_may_be_the_real_onset_is_a_candidate(steps, candidate):
    assert candidate in text_period(script(*steps), None).candidates


def test_an_answer_that_fits_one_file_leaves_the_other_s_question_open(lab):
    other = lab.write("ben.asc", session((1700, "los")))
    refusal = lab.refusal(other, *files(lab, (1700, "go")), "--onset-message", "go")
    assert "ben.asc lack the message “go”, and have “los”" in refusal


def test_a_real_recordings_first_word_loses_the_wait_at_the_cross(lab, real_data):
    """The gaze rests on the first word from 5604117 to 5604911, and SYNCTIME is 5604422."""
    lab.add(real_data / "eyelink-asc/sideeye/test.asc.gz")
    trial = next(trial for trial in lab.corpus()[2] if trial.name == "P1I1D1")
    assert trial.measures["first_fixation_duration"][0] == 5604911 - 5604422 + 1
    assert len(trial.fixations) - len(trial.processed) == 2
