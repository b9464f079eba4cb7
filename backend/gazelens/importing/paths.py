"""From the paths that a user names to the files that are read."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from gazelens.errors import GazelensError
from gazelens.formats.reading import Given, Role


def given_files(
    files: Sequence[Path], texts: Sequence[Path] = (), areas: Sequence[Path] = ()
) -> list[Given]:
    """Each once, in its first role."""
    given = [*_with_sidecars(list(_given(files))), *_given(texts, "texts"), *_given(areas, "areas")]
    return list({file.path: file for file in reversed(given)}.values())[::-1]


def _given(paths: Sequence[Path], role: Role = "auto") -> Iterator[Given]:
    """A folder stands for the files in it. Names keep the folders in which the paths differ."""
    paths = [path.expanduser().resolve() for path in paths]
    for path in paths:
        if not path.exists():
            raise GazelensError(f"There is no file {path}. Check its name.")
    shared = (
        [up for up in paths[0].parents if all(up in path.parents for path in paths)]
        if paths
        else []
    )
    for path in paths:
        for each in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
            name = each.relative_to(shared[0] if shared else path.parent).as_posix()
            yield Given(name=name, path=each, role=role, named=not path.is_dir())


def _with_sidecars(given: list[Given]) -> list[Given]:
    """A BIDS table cannot be read without the files beside it, and a TextGrid needs its WAV."""
    paths = {file.path for file in given}
    for file in list(given):
        beside = []
        if stem := re.match(r".*_physio(?=(events)?\.)", file.path.name):
            beside = [p for p in sorted(file.path.parent.iterdir()) if p.name.startswith(stem[0])]
        elif file.path.suffix.lower() == ".textgrid":
            beside = [*filter(Path.is_file, map(file.path.with_suffix, (".wav", ".WAV")))][:1]
        given += [
            Given(name=file.name.removesuffix(file.path.name) + path.name, path=path)
            for path in beside
            if path not in paths
        ]
        paths.update(beside)
    return given
