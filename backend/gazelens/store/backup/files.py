"""Move unpacked originals and models into the data folder, and take them back on failure."""

import filecmp
import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from gazelens.disk import remove_files
from gazelens.settings import Settings
from gazelens.store.backup.archive import Refused
from gazelens.store.deletion.leftovers import PLACED_ORIGINALS
from gazelens.store.imports.datasets import ImportedFile
from gazelens.store.runs.trained_models import OWNER_FILE, all_notes


def kept_names(files: Sequence[ImportedFile]) -> list[str]:
    """The names under which an import's files are kept. Those of the catalogue are not kept."""
    return [file["kept_as"] for file in files if "kept_as" in file]


def _same(unpacked: Path, present: Path) -> bool:
    if unpacked.is_dir():
        return all(_same(inner, present / inner.name) for inner in unpacked.iterdir())
    return present.is_file() and filecmp.cmp(unpacked, present, shallow=False)


class Placement:
    """Moves a restore's files. They go in before the commit: a crash leaves spare files, which
    `tidy` then removes."""

    def __init__(self, unpacked: Path, home: Path) -> None:
        self._unpacked, self._home = unpacked, home
        self._placed: list[Path] = []

    def _move(self, source: Path, target: Path) -> None:
        target.parent.mkdir(exist_ok=True)
        self._placed.append(target)
        shutil.move(source, target)

    def add_originals(self, import_ids: Sequence[str]) -> int:
        """Move in these imports' files, also for an import that is here but has lost them. Returns
        how many."""
        added = 0
        (self._unpacked / PLACED_ORIGINALS).write_text("\n".join(import_ids), "utf-8")
        for import_id in import_ids:
            source, target = (
                root / "originals" / import_id for root in (self._unpacked, self._home)
            )
            files = sorted(source.iterdir()) if source.is_dir() else []
            if files and not os.path.lexists(target):
                self._move(source, target)
                added += len(files)
                continue
            for file in files:
                if not os.path.lexists(present := target / file.name):
                    self._move(file, present)
                    added += 1
                elif not _same(file, present):
                    raise Refused(f"{present} is here with other content. Move it away first.")
        return added

    def give_models(self, owners: Mapping[str, str]) -> None:
        """Set the owners of models before they are added. `owners` gives an account's id here by
        its id in the archive."""
        for name, note in all_notes(Settings(home=self._unpacked)).items():
            if owner_id := owners.get(str(note.get("owner"))):
                (self._unpacked / name / OWNER_FILE).write_text(owner_id, "ascii")

    def add_models(self) -> tuple[list[str], list[str]]:
        """Move in the models. Returns the names of those that were added, and of those that are
        here with other files."""
        added, different = [], []
        for source in sorted(self._unpacked.glob("models/*")):
            if not os.path.lexists(target := self._home / "models" / source.name):
                self._move(source, target)
                added.append(source.name)
            elif not _same(source, target):
                different.append(source.name)
        return added, different

    def undo(self) -> None:
        """Remove all that was moved in, as far as possible."""
        for path in self._placed:
            with suppress(OSError):
                remove_files([path])
