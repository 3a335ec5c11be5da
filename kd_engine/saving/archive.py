"""A tree of JSON values and arrays, in a zip file that is written whole or not at all."""

import hashlib
import json
import os
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

FORMAT = 1
_KIND = "kd-widgets run"
_INDEX = "run.json"
_MOST_BYTES = 2**34

File = str | os.PathLike[str] | BinaryIO


class UnreadableRun(ValueError):
    """A file is no saved run, is damaged, or comes from a newer version."""


def write(file: File, tree: dict[str, Any]) -> None:
    text, arrays = _split({"kind": _KIND, "format": FORMAT} | tree)
    with _replacing(file) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(_INDEX, text, zipfile.ZIP_DEFLATED)
        for name, array in arrays.items():
            with archive.open(name, "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


@contextmanager
def reading(file: File) -> Iterator[dict[str, Any]]:
    """The tree. Whatever the block finds wrong with it is reported as damage to the file."""
    is_path = isinstance(file, str | os.PathLike)
    name = repr(str(file)) if is_path else "The file"
    if isinstance(file, str | os.PathLike) and not (file := Path(file).expanduser()).is_file():
        raise UnreadableRun(f"There is no file {name}. Check the path, from {Path.cwd()}.")
    try:
        with zipfile.ZipFile(file) as archive:
            yield _read(archive, name)
    except (UnreadableRun, PermissionError):
        raise
    except (
        zipfile.BadZipFile, zlib.error, OSError, EOFError, ValueError, LookupError, TypeError,
        AttributeError, RuntimeError, ArithmeticError, MemoryError,
    ) as error:  # fmt: skip
        raise UnreadableRun(
            f"{name} is not a saved run, or is cut short or damaged ({error!r:.200}). Use a whole "
            "copy of a file that save wrote. To open measurements, use kd.load."
        ) from error


def digest(tree: Any) -> str:
    """A fingerprint, which equal trees share."""
    text, arrays = _split(tree)
    fingerprint = hashlib.sha256(text.encode())
    for array in arrays.values():
        fingerprint.update(str(array.shape).encode() + array.tobytes())
    return fingerprint.hexdigest()


def _read(archive: zipfile.ZipFile, name: str) -> dict[str, Any]:
    if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
        raise ValueError(f"it unpacks to more than {_MOST_BYTES // 2**30} GiB")
    text = archive.read(_INDEX)
    header = json.loads(text)
    if header["kind"] != _KIND:
        raise ValueError("it is of another kind")
    if header["format"] > FORMAT:
        raise UnreadableRun(
            f"{name} is in format {header['format']}, from a newer kd-widgets. This version reads "
            f"up to format {FORMAT}: upgrade it."
        )

    def join(node: dict[str, Any]) -> Any:
        if node.keys() != {"*array"}:
            return node
        with archive.open(node["*array"]) as member:
            return np.lib.format.read_array(member, allow_pickle=False)

    return json.loads(text, object_hook=join)


def _split(tree: Any) -> tuple[str, dict[str, np.ndarray]]:
    arrays: dict[str, np.ndarray] = {}

    def set_aside(value: np.ndarray | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays[name := f"arrays/{len(arrays)}.npy"] = value
        return {"*array": name}

    return json.dumps(tree, default=set_aside), arrays


def _is_run(path: Path) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return _INDEX in archive.namelist()
    return False


@contextmanager
def _replacing(file: File) -> Iterator[BinaryIO]:
    """Write beside the file, and put the result in its place only once it is all on the disk."""
    if not isinstance(file, str | os.PathLike):
        yield file
        return
    path = Path(file).expanduser().resolve()
    if path.is_dir() or not path.parent.is_dir():
        raise ValueError(f"Cannot save to {str(file)!r}. Name a file in a folder that exists.")
    if path.suffix != ".kd" and path.exists() and path.stat().st_size and not _is_run(path):
        raise ValueError(
            f"{str(file)!r} is not a saved run, and saving would overwrite it. Choose another "
            f"name, such as {path.stem + '.kd'!r}."
        )
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as stream:
            if path.exists():
                shutil.copymode(path, partial)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    except OSError as error:
        advice = "The run and any earlier file are unchanged: make room, or save elsewhere"
        raise OSError(error.errno, f"{error.strerror}. {advice}", str(file)) from error
    finally:
        partial.unlink(missing_ok=True)
