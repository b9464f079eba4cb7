"""Typing logs, speech and tables of features, from the file to the table by word type."""

import io

import numpy as np
import pytest
from praatio.textgrid import openTextgrid
from scipy.io import wavfile

from gazelens.features.language.params.signal_tables import signal_table
from gazelens.gaze import prosody
from gazelens.saliency.maps import open_corpus

RATE = 16_000
# Shift-H, i, space, then "yu", a correction, and "ou".
KEYS = [("SHIFT", 16), ("H", 72), ("i", 73), (" ", 32), ("y", 89), ("u", 85), ("BKSP", 8)]
KEYS += [("o", 79), ("u", 85)]
PRESSES = [0, 50, 200, 330, 730, 900, 1200, 1400, 1500]


def typing_log(letters=True):
    rows = []
    for n, ((key, code), time) in enumerate(zip(KEYS, PRESSES, strict=True)):
        press, letter = 10**12 + time, key if letters else ""
        rows.append(f"7\t1\tHi you\tHi you\t{press}\t{press + 60 + n}\t{letter}\t{code}")
    names = (
        "PARTICIPANT_ID TEST_SECTION_ID SENTENCE USER_INPUT PRESS_TIME RELEASE_TIME LETTER KEYCODE"
    )
    return "\n".join([names.replace(" ", "\t"), *rows])


def textgrid(*intervals, short=False):
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "xmin = 0", "xmax = 1"]
    lines += ["tiers? <exists>", "size = 1", "item []:", "item [1]:", 'class = "IntervalTier"']
    lines += ['name = "words"', "xmin = 0", "xmax = 1", f"intervals: size = {len(intervals)}"]
    for number, (start, end, word) in enumerate(intervals, 1):
        lines += [f"intervals [{number}]:", f"xmin = {start}", f"xmax = {end}", f'text = "{word}"']
    if short:
        lines[2:] = [line.partition("= ")[2] for line in lines[2:] if "=" in line]
    return "\n".join(lines) + "\n"


def wav(seconds=1.0):
    """A voice at 120 Hz, then one at 240 Hz with half the amplitude."""
    time, file = np.arange(int(seconds * RATE)) / RATE, io.BytesIO()
    pitch, amplitude = np.where(time < 0.5, 120, 240), np.where(time < 0.5, 0.4, 0.2)
    sound = amplitude * sum(np.sin(2 * np.pi * n * pitch * time) / n for n in (1, 2, 3))
    wavfile.write(file, RATE, (sound * 2**15).astype(np.int16))
    return file.getvalue()


SPOKEN = [(0, 0.4, "low"), (0.4, 0.6, ""), (0.6, 0.9, "High"), (0.9, 1, "<unk>")]


def signals(lab, corpus="study"):
    with lab.store.read() as session:
        table = signal_table(session, open_corpus(session, corpus))
    rows = zip(table.words, table.values.tolist(), strict=True)
    return {word: dict(zip(table.columns, row, strict=True)) for word, row in rows}


@pytest.mark.parametrize("letters", [True, False])
def test_typing_features_are_those_counted_by_hand(lab, letters):
    report = lab.add(lab.write("7_keystrokes.txt", typing_log(letters)))
    assert "do not spell" not in report["warnings"]
    you = signals(lab)["you"]
    assert (you["pre_word_pause"], you["pause_before_space"], you["space_hold"]) == (400, 130, 63)
    assert (you["keypress_ratio"], you["mean_hold"], you["mean_hold_1_before"]) == (5 / 3, 66, 61.5)


@pytest.mark.parametrize(("short", "encoding"), [(False, "utf-8"), (True, "utf-16")])
def test_speech_gives_timing_loudness_and_pitch(lab, monkeypatch, short, encoding):
    monkeypatch.setattr(prosody, "has_egemaps", lambda: False)  # as without the extra
    lab.write("a.wav", wav())
    report = lab.add(lab.write("a.TextGrid", textgrid(*SPOKEN, short=short).encode(encoding)))
    assert "gazelens[audio]" in report["warnings"]
    high, low = signals(lab).values()
    assert (low["duration"], low["pause_after"], high["pause_before"]) == (400, 200, 200)
    assert (low["f0_mean"], high["f0_mean"]) == pytest.approx((120, 240), abs=0.01)
    assert low["loudness"] - high["loudness"] == pytest.approx(20 * np.log10(2), abs=0.05)


def test_a_table_of_features_is_averaged_by_type(lab):
    lab.add(lab.write("norms.csv", "Word;valence;age\nCat;1,5;3\ncat;2,5;\nnull;0,5;9\n"))
    assert signals(lab) == {"cat": {"valence": 2, "age": 3}, "null": {"valence": 0.5, "age": 9}}


@pytest.mark.parametrize(("last", "is_word"), [("4,8", False), ("2,4", False), ("4,7", True)])
def test_a_closing_total_is_a_word_unless_it_sums_the_rest(lab, last, is_word):
    lab.add(lab.write("norms.csv", f"word,valence,age\ncat,1,3\ndog,3,5\nTotal,{last}\n"))
    assert ("total" in signals(lab)) == is_word


@pytest.mark.parametrize(
    ("grid", "sound", "message"),
    [
        (textgrid(*SPOKEN), wav(0.5), "Check that the WAV is complete"),
        (textgrid(*SPOKEN), wav()[:30], "a.wav: it is damaged"),
        (textgrid(*SPOKEN)[:-40], wav(), "ends before its last interval"),
        (textgrid(*SPOKEN[::-1]), wav(), "runs backwards or overlaps"),
    ],
    ids=["short", "damaged", "cut", "order"],
)
def test_bad_speech_is_refused(lab, grid, sound, message):
    lab.write("a.wav", sound)
    code, _, error = lab.run("import", lab.write("a.TextGrid", grid), "--corpus", "study")
    assert code and message in " ".join(error.split())


def test_real_typing(lab, real_data):
    report = lab.add(*sorted((real_data / "keystrokes").glob("*_keystrokes.txt.gz")))
    assert (report["readers"], report["trials"]) == (40, 600)
    assert sum(trial.variables["key_events"] for trial in lab.corpus()[2]) == 30_736


def semitones(hertz):
    """From 27.5 Hz, as in eGeMAPS."""
    return 12 * np.log2(hertz / 27.5)


def test_real_pitch_agrees_with_opensmiles(lab, real_data):
    """Roughly: given a word alone, openSMILE has no pitch for about 30 ms at either end."""
    lab.add(*sorted((real_data / "prosody").glob("LJ001-000[1-4].TextGrid")))
    errors = [
        semitones(row["f0_mean"]) - row["F0semitoneFrom27.5Hz_sma3nz_amean"]
        for row in signals(lab).values()
    ]
    assert len(errors) > 40 and np.nanmedian(np.abs(errors)) < 1


def test_real_pitch_agrees_closely_with_opensmiles_over_the_same_time(real_data):
    import opensmile

    smile = opensmile.Smile(
        opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.LowLevelDescriptors
    )
    errors = []
    for path in sorted((real_data / "prosody").glob("LJ001-000[1-4].TextGrid")):
        rate, samples = wavfile.read(path.with_suffix(".wav"))
        audio = prosody.Audio(samples[:, None], rate)
        frames = smile.process_signal(samples.astype(np.float32) / 2**15, rate)
        contour = frames["F0semitoneFrom27.5Hz_sma3nz"].to_numpy()  # 0 where unvoiced
        # Its pitch comes from the 60 ms after a frame's start.
        centres = frames.index.get_level_values("start").total_seconds().to_numpy() + 0.03
        for word in openTextgrid(str(path), False).getTier("words").entries:
            voiced = contour[(centres >= word.start) & (centres < word.end) & (contour > 0)]
            if len(voiced):
                f0 = prosody.acoustics(audio, prosody.Interval(*word))["f0_mean"]
                errors.append(semitones(f0) - voiced.mean())
    assert len(errors) > 60 and np.nanmedian(np.abs(errors)) < 0.5
