"""From the paths that a user names to the files that are read."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from gazelens.errors import GazelensError
from gazelens.formats.reading import GivenFile, Role


def given_files(
    files: Sequence[Path], texts: Sequence[Path] = (), areas: Sequence[Path] = ()
) -> list[GivenFile]:
    """The files in these files and folders, with their sidecars. One that is named twice keeps
    its first role."""
    named = [
        *_with_sidecars(list(_expanded(files))),
        *_expanded(texts, "texts"),
        *_expanded(areas, "areas"),
    ]
    # Backwards, so that a path has its first role, and the place of its last mention.
    by_path = {file.path: file for file in reversed(named)}
    return list(reversed(by_path.values()))


def _expanded(paths: Sequence[Path], role: Role = "auto") -> Iterator[GivenFile]:
    """A folder stands for the files in it. Names keep the folders in which the paths differ."""
    paths = [path.expanduser().resolve() for path in paths]
    for path in paths:
        if not path.exists():
            raise GazelensError(f"There is no file {path}. Check its name.")
    common = _common_parent(paths) if paths else None
    for path in paths:
        files = sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
        for file in files:
            name = file.relative_to(common or path.parent).as_posix()
            yield GivenFile(name=name, path=file, role=role, named=not path.is_dir())


def _common_parent(paths: Sequence[Path]) -> Path | None:
    """None if they share no folder, as on two drives."""
    for parent in paths[0].parents:
        if all(parent in path.parents for path in paths):
            return parent
    return None


def _with_sidecars(files: Sequence[GivenFile]) -> list[GivenFile]:
    paths, sidecars = {file.path for file in files}, []
    for file in files:
        folder = file.name.removesuffix(file.path.name)
        for path in _sidecars_of(file.path):
            if path not in paths:
                paths.add(path)
                sidecars.append(GivenFile(name=folder + path.name, path=path))
    return [*files, *sidecars]


def _sidecars_of(path: Path) -> list[Path]:
    """A BIDS table cannot be read without the files beside it, and a TextGrid needs its WAV."""
    if stem := re.match(r".*_physio(?=(events)?\.)", path.name):
        siblings = sorted(path.parent.iterdir())
        return [sibling for sibling in siblings if sibling.name.startswith(stem[0])]
    if path.suffix.lower() == ".textgrid":
        for suffix in (".wav", ".WAV"):
            if path.with_suffix(suffix).is_file():
                return [path.with_suffix(suffix)]
    return []
