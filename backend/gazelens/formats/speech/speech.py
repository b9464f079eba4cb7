"""Speech: a TextGrid with the times of words, and the WAV file of the same name."""

import io
import re
import struct
import unicodedata
import warnings
from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np
from scipy.io import wavfile

from gazelens.arrays import Floats
from gazelens.formats.contents import Contents, Hints
from gazelens.formats.decoding import find_encoding, whole_text
from gazelens.formats.files import BadFile, InputFile
from gazelens.formats.speech.textgrid import read_tiers
from gazelens.gaze import prosody
from gazelens.gaze.prosody import Audio, Interval
from gazelens.text.word_tables import WordTable
from gazelens.wording import first_few

MAX_WORD_SECONDS = 30
SAMPLE_RATES = (8_000, 192_000)
# Names and labels of the Montreal Forced Aligner, FAVE and WebMAUS. Group 1 names the speaker.
_WORD_TIER = re.compile(r"(.*?)(?<![a-z])(words?|ort(-mau)?)", re.IGNORECASE)
_PHONE_TIER = re.compile(r"(.*?)(?<![a-z])(?<!-)(phones?|phonemes?|mau)", re.IGNORECASE)
_SILENCE = re.compile(r"|sp|sil|[#_]|<(eps|sil|p:?)>", re.IGNORECASE)
_NOISE = re.compile(r"spn|<.*>|\{.*\}|\[.*\]")
_SLACK_SECONDS = 0.05
_NO_EGEMAPS = (
    "The 88 eGeMAPS features were left out. To get them, install the extra gazelens[audio] (in a "
    "clone, `.venv/bin/pip install -e '.[audio]'`) and import the files again; openSMILE's licence "
    "does not allow commercial use."
)


def _is_wav(file: InputFile) -> bool:
    return file.head[:4] in (b"RIFF", b"RIFX", b"RF64") and file.head[8:12] == b"WAVE"


def _is_textgrid(file: InputFile) -> bool:
    return bool(re.match(r"(?s).{0,200}oo(Text|Binary)File.{0,60}TextGrid", file.head_text))


def _same_stem(file: InputFile, suffix: str, anywhere: bool = True) -> InputFile | None:
    """The file of the same stem: beside it, or else the only one in another folder."""
    path = PurePosixPath(file.name)
    for spelling in (suffix, suffix.lower(), suffix.upper()):
        if sibling := file.siblings.get(str(path.with_suffix(spelling))):
            return sibling
    if not anywhere:
        return None
    ending = f"/{path.stem}{suffix}".lower()
    names = [name for name in file.siblings if f"/{name.lower()}".endswith(ending)]
    return file.siblings[names[0]] if len(names) == 1 else None


def _is_transcript(file: InputFile) -> bool:
    """An aligner's input, which says nothing that the TextGrids do not."""
    if (name := PurePosixPath(file.name).name.lower()) == "metadata.csv":
        return any(sibling.lower().endswith(".textgrid") for sibling in file.siblings)
    return name.endswith((".lab", ".txt")) and bool(_same_stem(file, ".TextGrid", anywhere=False))


def recognises(file: InputFile) -> bool:
    """Whether it is a TextGrid, a WAV file, or a transcript that comes with TextGrids."""
    return _is_wav(file) or _is_textgrid(file) or _is_transcript(file)


def read(file: InputFile, hints: Hints) -> Contents:
    """From a TextGrid, a table of prosodic features for each speaker's words.

    A WAV file is read along with its TextGrid, so it gives nothing by itself.
    """
    if _is_textgrid(file):
        return _read_words(file, hints)
    if not _is_wav(file):
        contents = Contents("transcript")
        contents.notes["transcripts passed over, as the TextGrids have their words"] += 1
        return contents
    no_textgrid = f"{file.name} has no {file.stem}.TextGrid with its words, and was passed over."
    return Contents("wav", warnings=[] if _same_stem(file, ".TextGrid") else [no_textgrid])


def _read_words(file: InputFile, hints: Hints) -> Contents:
    if b"ooBinaryFile" in file.head[:20]:
        cure = "Open it in Praat and save it as a text file"
        raise BadFile(file.name, "it is a binary TextGrid", cure)
    encoding, warning = find_encoding(file, hints.encoding)
    contents = Contents("textgrid", warnings=[warning] if warning else [])
    speakers = _speakers(file.name, read_tiers(file.name, whole_text(file, encoding)))
    sound = _same_stem(file, ".wav")
    audio = _read_audio(sound) if sound else None
    if audio is None:
        contents.warnings.append(
            f"{file.name} came without {file.stem}.wav, so its words have no loudness or pitch."
        )
    elif not prosody.has_egemaps():
        contents.warnings.append(_NO_EGEMAPS)
    for words, phones in speakers:
        _check_times(file.name, words, audio)
        kept = [index for index, word in enumerate(words) if not _NOISE.fullmatch(word.label)]
        contents.notes["noises and unknown words left out"] += len(words) - len(kept)
        if kept:
            timing = prosody.timing(words, phones)
            features = {name: column[kept] for name, column in timing.items()}
            if audio:
                features |= _acoustics(audio, [words[index] for index in kept])
            labels = [unicodedata.normalize("NFC", words[index].label) for index in kept]
            values = np.column_stack(list(features.values()))
            contents.word_tables.append(
                WordTable("features", file.name, list(features), labels, values)
            )
    if not contents.word_tables:
        contents.warnings.append(f"{file.name} has no word, and was passed over.")
    return contents


def _speakers(
    name: str, tiers: Sequence[tuple[str, list[Interval]]]
) -> list[tuple[list[Interval], list[Interval] | None]]:
    """Each tier of words with its tier of phones, both without their silences."""
    titles = [title.strip() for title, _ in tiers]
    word_tiers = []
    phones_by_speaker = {}
    for title, intervals in tiers:
        if match := _PHONE_TIER.fullmatch(title.strip()):
            phones_by_speaker[match[1]] = _without_silences(intervals)
        if match := _WORD_TIER.fullmatch(title.strip()):
            word_tiers.append((match[1], _without_silences(intervals)))
    if word_tiers:
        return [(words, phones_by_speaker.get(speaker)) for speaker, words in word_tiers]
    if len(tiers) == 1 and not phones_by_speaker:  # an only tier has the words, whatever its name
        return [(_without_silences(tiers[0][1]), None)]
    problem = f"none of its tiers ({first_few(titles)}) is named words"
    raise BadFile(name, problem, "Give that name to the tier with an interval for each word")


def _without_silences(intervals: Sequence[Interval]) -> list[Interval]:
    return [interval for interval in intervals if not _SILENCE.fullmatch(interval.label)]


def _check_times(name: str, words: Sequence[Interval], audio: Audio | None) -> None:
    for start, end, label in words:
        if end - start > MAX_WORD_SECONDS or len(label.split()) > 3:
            problem = f"“{label[:40]}” at {start:g} s is too long to be one word"
            raise BadFile(name, problem, "Give each word an interval, as a forced aligner does")
        if audio and end > audio.seconds + _SLACK_SECONDS:
            problem = f"“{label[:40]}” ends at {end:g} s, but its WAV at {audio.seconds:.2f} s"
            raise BadFile(name, problem, "Check that the WAV is complete and is this TextGrid's")


def _acoustics(audio: Audio, words: Sequence[Interval]) -> dict[str, Floats]:
    rows = [prosody.acoustics(audio, word) for word in words]
    if prosody.has_egemaps():
        rows = [row | prosody.egemaps(audio, word) for row, word in zip(rows, words, strict=True)]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _read_audio(file: InputFile) -> Audio:
    cure = f"Save it as uncompressed (PCM) WAV at {SAMPLE_RATES[0]:,} to {SAMPLE_RATES[1]:,} Hz"
    try:
        with warnings.catch_warnings(action="ignore", category=wavfile.WavFileWarning):
            rate, samples = wavfile.read(io.BytesIO(file.read_all()))
    except (ValueError, TypeError, ZeroDivisionError, UnboundLocalError, struct.error):
        raise BadFile(file.name, "it is damaged, compressed or no WAV file", cure) from None
    if not SAMPLE_RATES[0] <= rate <= SAMPLE_RATES[1]:
        raise BadFile(file.name, f"it has {rate:,} samples a second", cure)
    if samples.dtype.kind == "f" and not np.isfinite(samples).all():
        raise BadFile(file.name, "some of its samples are no numbers", cure)
    return Audio(samples[:, None] if samples.ndim == 1 else samples, rate)
