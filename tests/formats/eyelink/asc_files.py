"""Made-up ASC files, line by line."""

from gazelens.formats.contents import Hints
from gazelens.formats.eyelink import asc
from gazelens.formats.files import InputFile


def read(*lines, **hints):
    return read_bytes(("\n".join(lines) + "\n").encode(), **hints)


def read_bytes(content, **hints):
    return asc.read(InputFile.of("lab/p07.asc", content), Hints(**hints))


def fixation(onset, x=100, eye="R", duration=200):
    return f"EFIX {eye}   {onset}\t{onset + duration - 1}\t{duration}\t  {x}\t  50.5\t   900"


def block(start, *lines, eyes="RIGHT", rate=1000):
    settings = f"SAMPLES\tGAZE\t{eyes}\tRATE\t{rate}.00\tTRACKING\tCR\tFILTER\t2"
    opening = f"START\t{start} \t{eyes}\tSAMPLES\tEVENTS"
    return "\n".join([opening, settings, *lines, f"END\t{start + 900} \tSAMPLES\tEVENTS"])


def trial(*messages):
    """One trial with one fixation, and messages that come before its recording."""
    lines = [f"MSG\t995 {text}" for text in messages]
    return read("MSG\t990 TRIALID t", *lines, block(1000, fixation(1010)))


def warns(contents, words):
    return any(words in warning for warning in contents.warnings)


def fixation_xs(contents):
    return [recording.fixations.x.tolist() for recording in contents.recordings]
