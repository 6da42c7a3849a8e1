"""The model directory: versions of plain arrays, each with a manifest, and a pointer to the current one.

    DIR/CURRENT                        the version in use
    DIR/versions/VERSION/manifest.json
    DIR/versions/VERSION/NAME.npy

A version is named after its content, is written under another name and renamed, and never changes afterwards.
"""

import fcntl
import hashlib
import os
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from stream.arrays import Array, Arrays
from stream.errors import GeochirpError

FORMAT = 1
KEPT_VERSIONS = 10

_VERSION = re.compile(r"[0-9a-f]{8}")
_CHUNK_BYTES = 1 << 20


class _Format(msgspec.Struct):
    format: int


class Manifest(_Format):
    version: str
    published_at: datetime
    checksums: dict[str, int]  # the CRC-32 of each array's file
    details: dict[str, Any]


@dataclass(frozen=True)
class StoredModel:
    version: str
    arrays: Arrays  # read-only and memory-mapped, so that workers on one machine share them
    details: dict[str, Any]


def publish(directory: Path, arrays: Arrays, details: dict[str, Any]) -> str:
    """Store a version and make it current. If this fails at any point, the previous version stays in use."""
    for name, array in arrays.items():
        if array.dtype.kind == "f" and np.isnan(array).any():
            raise GeochirpError(f"training gave a broken model ({name} holds NaN), so it was not published")
    with _locked(directory):
        draft = directory / "versions" / ".draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        try:
            version = _write_version(draft, arrays, details)
            final = draft.with_name(version)
            if final.exists():  # the same model again: mend any damage file by file, so that it is never absent
                for file in draft.iterdir():
                    file.replace(final / file.name)
            else:
                draft.rename(final)
            _sync(final.parent)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        previous = _pointer(directory)
        _point_at(directory, version)
        for old in list_versions(directory)[:-KEPT_VERSIONS]:
            if old.version not in (version, previous):
                shutil.rmtree(final.with_name(old.version))
    return version


def activate(directory: Path, version: str) -> None:
    """Make a stored version current, once it has passed its checks."""
    open_version(directory, version)
    with _locked(directory):
        _point_at(directory, version)


def current_version(directory: Path) -> str:
    """Cheap enough to poll."""
    version = _pointer(directory)
    if version is None:
        raise GeochirpError(f"{directory}: no model here; make one with `geochirp train --out {directory}`")
    return version


def list_versions(directory: Path) -> list[Manifest]:
    """The versions whose manifest can be read, oldest first."""
    manifests = []
    for folder in (directory / "versions").glob("*"):
        try:
            manifests.append(_read_manifest(directory, folder.name))
        except GeochirpError:
            continue
    return sorted(manifests, key=lambda manifest: manifest.published_at)


def open_version(directory: Path, version: str | None = None) -> StoredModel:
    """Check a version against its manifest and map its arrays. Reads every byte once."""
    manifest = _read_manifest(directory, version or current_version(directory))
    folder = directory / "versions" / manifest.version
    arrays = {name: _map_array(folder / f"{name}.npy", checksum) for name, checksum in manifest.checksums.items()}
    return StoredModel(manifest.version, arrays, manifest.details)


def _write_version(folder: Path, arrays: Arrays, details: dict[str, Any]) -> str:
    checksums = {}
    for name in sorted(arrays):
        file = folder / f"{name}.npy"
        np.save(file, np.asarray(arrays[name], order="C"), allow_pickle=False)
        _sync(file)
        checksums[name] = _checksum(file)
    manifest = Manifest(FORMAT, _version_of(checksums), datetime.now(UTC), checksums, details)
    (folder / "manifest.json").write_bytes(msgspec.json.format(msgspec.json.encode(manifest)))
    _sync(folder / "manifest.json")
    _sync(folder)
    return manifest.version


def _version_of(checksums: dict[str, int]) -> str:
    return hashlib.sha256(msgspec.json.encode(checksums, order="sorted")).hexdigest()[:8]


def _read_manifest(directory: Path, version: str) -> Manifest:
    file = directory / "versions" / version / "manifest.json"
    if not _VERSION.fullmatch(version) or not file.is_file():
        raise GeochirpError(f"{directory}: there is no version {version!r}; `geochirp models` lists those there are")
    try:
        text = file.read_bytes()
        if (stored_format := msgspec.json.decode(text, type=_Format).format) != FORMAT:
            raise GeochirpError(f"{file}: model format {stored_format} needs a newer geochirp; this reads {FORMAT}")
        manifest = msgspec.json.decode(text, type=Manifest)
    except (OSError, msgspec.DecodeError) as error:
        raise GeochirpError(f"{file}: the model is damaged: {error}") from error
    if not version == manifest.version == _version_of(manifest.checksums):
        raise GeochirpError(f"{file}: the model is damaged: the manifest does not match version {version}")
    return manifest


def _map_array(file: Path, checksum: int) -> Array:
    try:
        if _checksum(file) != checksum:
            raise ValueError("its checksum differs from the manifest's")
        return np.asarray(np.load(file, mmap_mode="r", allow_pickle=False))
    except (OSError, ValueError) as error:
        raise GeochirpError(f"{file}: the model is damaged: {error}") from error


def _checksum(file: Path) -> int:
    checksum = 0
    with file.open("rb") as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            checksum = zlib.crc32(chunk, checksum)
    return checksum


def _pointer(directory: Path) -> str | None:
    try:
        return (directory / "CURRENT").read_text(errors="replace").strip()
    except (FileNotFoundError, NotADirectoryError):
        return None


def _point_at(directory: Path, version: str) -> None:
    draft = directory / ".CURRENT"
    draft.write_text(version + "\n")
    _sync(draft)
    draft.replace(directory / "CURRENT")
    _sync(directory)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _locked(directory: Path) -> Iterator[None]:
    """Writers take turns; readers need no lock."""
    directory.mkdir(parents=True, exist_ok=True)
    with (directory / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
