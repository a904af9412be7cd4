"""Writing that leaves a whole file or none."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from robustreg.core.errors import InputError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is complete."""
    path = Path(path)
    if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
        with path.open("wb") as file:
            yield file
        return
    final = path.resolve()
    draft = final.with_name(f".{final.name}.{secrets.token_hex(4)}")
    try:
        with draft.open("xb") as file:
            if final.exists():
                draft.chmod(final.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(final)
    except OSError as error:
        raise OSError(
            error.errno, error.strerror, str(path) if error.filename in (None, str(draft)) else error.filename
        ) from error
    finally:
        draft.unlink(missing_ok=True)


def check_outputs(outputs: list[Path | None], inputs: list[str | Path | None]) -> None:
    """Fails before any work if an output has no folder, or would overwrite an input or another output."""
    taken = {Path(path).resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.is_dir() or not path.resolve().parent.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder, or its folder does not exist. Choose another path.")
        if path.resolve() in taken:
            raise InputError(f"Writing {path} would overwrite another file of this command. Choose another path.")
        taken.add(path.resolve())
