"""What a folder holds: Parquet files or images."""

import os
import re
from pathlib import Path

import numpy as np
from xxhash import xxh3_64

from askless.base.arrays import Hashes, blocks
from askless.base.executor import Runner, given
from askless.base.progress import track
from askless.errors import InvalidData

IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff")
PARQUET = (".parquet", ".parq", ".pq")
WINDOWS, WINDOW = 8, 2**15


def contents(folder: Path) -> tuple[list[Path], bool]:
    """The files of its commoner kind, sub-folders included, and whether they are images."""

    def refuse(error: OSError) -> None:
        raise InvalidData(f"The folder {error.filename} cannot be read: {error.strerror}.")

    images, tables = [], []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        # Spark and Delta keep their own books under names that begin with an underscore.
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        is_private = any(part[0] == "_" for part in Path(parent).relative_to(folder).parts)
        for name in names:
            if name.lower().endswith(IMAGES) and name[0] != ".":
                images.append(Path(parent, name))
            elif name.lower().endswith(PARQUET) and name[0] not in "._" and not is_private:
                tables.append(Path(parent, name))
    if not images and not tables:
        raise InvalidData(
            f"The folder {folder} holds no .parquet files and no images ({', '.join(IMAGES)}). "
            "To label another kind of file, name it."
        )
    are_images = len(images) > len(tables)
    return sorted(images if are_images else tables, key=_naturally), are_images


def _naturally(path: Path) -> tuple[list[str | int], str]:
    """So that part.10 follows part.9."""
    runs = re.split(r"([0-9]+)", name := path.as_posix())
    return [int(run) if at % 2 else run for at, run in enumerate(runs)], name


def names_in(folder: Path, paths: list[Path]) -> list[str]:
    names = [path.relative_to(folder).as_posix() for path in paths]
    if odd := [name for name in names if name.encode(errors="replace").decode() != name]:
        raise InvalidData(f"{folder}: the name {odd[0]!a} is not Unicode. Rename the file.")
    return names


def digests(paths: list[Path]) -> Hashes:
    """Of each file's bytes; of a large one, its size and stretches from start to end."""
    tasks = (given(paths[block]) for block in track(blocks(len(paths), 256), "Reading images"))
    parts = Runner().map(lambda some: [_digest(path) for path in some], tasks)
    return np.array([digest for part in parts for digest in part], dtype=np.uint64)


def _digest(path: Path) -> int:
    if not path.is_file() or not os.access(path, os.R_OK):
        raise InvalidData(
            f"The image {path} cannot be read. Mend it, or move it out of the folder."
        )
    size = path.stat().st_size
    digest = xxh3_64(str(size).encode())
    with path.open("rb") as file:
        if size <= WINDOWS * WINDOW:
            digest.update(file.read())
        else:
            for window in range(WINDOWS):
                file.seek((size - WINDOW) * window // (WINDOWS - 1))
                digest.update(file.read(WINDOW))
    return digest.intdigest()
