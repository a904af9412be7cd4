"""Writing that leaves a whole file or none."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from robustreg.core.drafts import drafting
from robustreg.core.errors import InputError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is complete."""
    path = Path(path)
    stream = next((number for number in (1, 2) if _identity(path) and _identity(path) == _identity(number)), None)
    if stream or (path.exists() and not path.is_file()):  # a device, a pipe or the shell's own file is not replaced
        with open(os.dup(stream) if stream else path, "wb") as file:
            yield file
        return
    final = path.resolve()
    draft = final.with_name(f".{final.name}.{secrets.token_hex(4)}")
    try:
        with drafting(draft) as file:
            if final.exists():
                draft.chmod(final.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
            file.close()
            draft.replace(final)
    except OSError as error:
        raise OSError(
            error.errno, error.strerror, str(path) if error.filename in (None, str(draft)) else error.filename
        ) from error


def check_outputs(outputs: list[Path | None], inputs: list[str | Path | None]) -> None:
    """Fails before any work if an output has no folder, or would overwrite an input or another output."""
    taken: set[object] = {own for path in inputs if path and (own := _identity(0 if path == "-" else Path(path)))}
    if _identity(1) in taken:
        raise InputError("Standard output goes to a file that this command reads. Send it elsewhere.")
    for path in filter(None, outputs):
        if path.is_dir() or not path.resolve().parent.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder, or its folder does not exist. Choose another path.")
        if (written := _identity(path) or path.resolve()) in taken:
            raise InputError(f"Writing {path} would overwrite another file of this command. Choose another path.")
        taken.add(written)


def _identity(file: Path | int) -> tuple[int, int] | None:
    """That of a plain file, whatever its name or descriptor."""
    try:
        about = os.stat(file)
    except OSError:
        return None
    return (about.st_dev, about.st_ino) if stat.S_ISREG(about.st_mode) else None
