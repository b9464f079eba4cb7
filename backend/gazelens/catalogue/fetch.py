"""Get a corpus's pinned files from their public source or a folder, and check every one."""

import gzip
import hashlib
import io
import os
import subprocess
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path, PurePosixPath

import httpx2

from gazelens.errors import GazelensError, Unreachable
from gazelens.settings import Settings

MAX_FILE_BYTES = 64 * 2**20
_PIP_SECONDS = 600
_CURE = "Check the network and retry, or add the corpus with --from and a folder of its files."


@dataclass(frozen=True)
class Repository:
    """A commit on GitHub."""

    name: str
    commit: str


@dataclass(frozen=True)
class Wheel:
    """A wheel on the package index, read as a zip file and never installed."""

    requirement: str
    sha256: str


@dataclass(frozen=True)
class Archive:
    """A tar.gz in a commit on GitHub. Its members are pinned, and it is never unpacked to disk."""

    repository: Repository
    path: str


Origin = Repository | Wheel | Archive


@dataclass(frozen=True)
class PinnedFile:
    name: str  # its path in a folder given with --from
    origin: Origin
    path: str  # its path in the origin
    sha256: str


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def download(
    files: Sequence[PinnedFile], settings: Settings, progress: Callable[[float], None]
) -> dict[str, bytes]:
    """Files that were downloaded before are read from the data folder."""
    contents = {}
    get_once = cache(_http_get)  # an archive has several members
    for done, file in enumerate(files):
        progress(done / len(files))
        origin = file.origin
        if isinstance(origin, Wheel):
            get = partial(_pip_download, origin)
            with zipfile.ZipFile(
                _cached(origin.sha256, settings, get, origin.requirement)
            ) as wheel:
                contents[file.name] = _checked(wheel.read(file.path), file.sha256, file.path)
            continue
        if isinstance(origin, Archive):
            url = _url(origin.repository, origin.path, settings)
            get = partial(_get_member, get_once, url, file.path)
        else:
            url = _url(origin, file.path, settings)
            get = partial(_http_get, url)
        contents[file.name] = _cached(file.sha256, settings, get, url).read_bytes()
    return contents


def _url(repository: Repository, path: str, settings: Settings) -> str:
    return f"{settings.github_mirror.rstrip('/')}/{repository.name}/{repository.commit}/{path}"


def _get_member(get: Callable[[str], bytes], url: str, path: str) -> bytes:
    return _member(get(url), path)


def _gunzip(content: bytes) -> bytes:
    """Nothing if it is damaged, which the checksum then refuses."""
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_FILE_BYTES)
    except (OSError, EOFError, zlib.error):
        return b""


def _member(archive: bytes, path: str) -> bytes:
    with suppress(tarfile.TarError), tarfile.open(None, "r:", io.BytesIO(_gunzip(archive))) as tar:
        for member in tar:
            found = member.isfile() and PurePosixPath(member.name) == PurePosixPath(path)
            if found and (stream := tar.extractfile(member)):
                return stream.read(MAX_FILE_BYTES)
    return b""


def _checked(content: bytes, sha256: str, origin: str) -> bytes:
    if _sha256(content) != sha256:
        raise Unreachable(
            f"The download of {origin} is not the file that Gazelens expects (its sha256 "
            f"differs), so it was not used. A proxy may have replaced it. {_CURE}"
        )
    return content


def _cached(sha256: str, settings: Settings, get: Callable[[], bytes], origin: str) -> Path:
    path = settings.downloads / sha256
    if not path.is_file() or _sha256(path.read_bytes()) != sha256:
        content = _checked(get(), sha256, origin)
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(f".{os.getpid()}")
        unfinished.write_bytes(content)
        unfinished.replace(path)
    return path


def _http_get(url: str) -> bytes:
    content = bytearray()
    try:
        with httpx2.stream("GET", url, follow_redirects=True, timeout=20) as response:
            response.raise_for_status()
            for part in response.iter_bytes():
                content += part
                if len(content) > MAX_FILE_BYTES:
                    break  # far larger than any pinned file: the checksum will refuse it
    except httpx2.HTTPStatusError as error:
        status = error.response.status_code
        raise Unreachable(f"Could not download {url}: HTTP {status}. {_CURE}") from error
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise Unreachable(f"Could not download {url}: {error}. {_CURE}") from error
    return bytes(content)


def _pip_download(wheel: Wheel) -> bytes:
    """Through pip, so that the user's index, proxy and certificates apply."""
    with tempfile.TemporaryDirectory() as folder:
        # Wheels only: pip would run a source package's code to read its metadata.
        command = [sys.executable, "-P", "-m", "pip", "download", wheel.requirement]
        command += ["--no-deps", "--only-binary=:all:", "--ignore-requires-python", "--no-input"]
        command += ["--disable-pip-version-check", "--retries=1", "--timeout=30", "-d", folder]
        try:
            result = subprocess.run(
                command, capture_output=True, text=True, errors="replace", timeout=_PIP_SECONDS
            )
            reason = (result.stderr.strip().splitlines() or ["no wheel came back"])[-1]
        except subprocess.TimeoutExpired:
            reason = f"no answer in {_PIP_SECONDS} seconds"
        for path in Path(folder).glob("*.whl"):
            return path.read_bytes()
    raise Unreachable(
        f"Could not download {wheel.requirement} from your Python package index (pip said: "
        f"{reason.removeprefix('ERROR: ')}). {_CURE}"
    )


def read_folder(files: Sequence[PinnedFile], folder: Path) -> dict[str, bytes]:
    """The same files from a folder: under their names, their source paths, or side by side.

    Each may be gzipped, or still in its archive.
    """
    if not folder.is_dir():
        raise GazelensError(f"{folder} is not a folder. Give the folder that holds the files.")
    contents = {}
    for file in files:
        names = [file.name, file.path, *(PurePosixPath(n).name for n in (file.name, file.path))]
        names += [f"{name}.gz" for name in names]
        if isinstance(file.origin, Archive):
            names += [file.origin.path, PurePosixPath(file.origin.path).name]
        places = [folder / name for name in names]
        path = next((place for place in places if place.is_file()), None)
        if path is None:
            raise GazelensError(
                f"{folder} has no {file.name}. Copy {file.path} there from {describe(file)}, or "
                "leave out --from to download it."
            )
        contents[file.name] = _as_published(path, file)
    return contents


def describe(file: PinnedFile) -> str:
    if isinstance(file.origin, Wheel):
        return f"the wheel of {file.origin.requirement}"
    if isinstance(file.origin, Archive):
        return f"{file.origin.path} in {_describe_commit(file.origin.repository)}"
    return _describe_commit(file.origin)


def _describe_commit(repository: Repository) -> str:
    return f"github.com/{repository.name} at commit {repository.commit[:12]}"


def _as_published(path: Path, file: PinnedFile) -> bytes:
    """Undo what git and editors do to line ends; any other change is refused."""
    if path.stat().st_size <= MAX_FILE_BYTES:
        content = path.read_bytes()
        if path.name.endswith(".tar.gz"):
            content = _member(content, file.path)
        elif path.suffix == ".gz" and not file.path.endswith(".gz"):
            content = _gunzip(content)
        unix = content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
        for form in (content, unix, unix.replace(b"\n", b"\r\n")):
            if _sha256(form) == file.sha256:
                return form
    raise GazelensError(
        f"{path} is not the published file (its sha256 differs): it was edited, cut short or "
        f"saved again by a spreadsheet. Replace it with {file.path} from {describe(file)}."
    )
