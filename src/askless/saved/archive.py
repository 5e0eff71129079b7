"""The file of a saved model: a zip of `model.json`, NumPy arrays, and perhaps a skops file.

`model.json` lists objects, each as the name of its class and its attributes, parts before wholes.
Loading runs no code from the file, and makes only instances of the classes in `HOMES`, which
compute and do nothing else. So the names of those classes and attributes are the format: a class
may move between modules or gain a field with a default, but any other change needs a new `FORMAT`.
"""

import json
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages
from typing import Any

import numpy as np
from scipy import sparse

from askless.errors import ModelError
from askless.models.forest import Forest
from askless.saved import estimators

FORMAT = 1
INDEX, MARK = "model.json", "askless model"
#: The packages and modules whose classes a model may hold.
HOMES = (
    *("askless.learners", "askless.models", "askless.shapes", "askless.pool.coordinates"),
    *("askless.saved.model", "askless.saved.estimators", "askless.schema.options"),
    *(f"askless.features.{name}" for name in ("axes", "columns", "embeddings", "encode")),
    *(f"askless.features.{name}" for name in ("featurizer", "parsing", "scaling", "tfidf")),
)
#: Larger arrays of floats are stored as they are: they shrink little, and would be slow to load.
DEFLATED_BYTES = 2**20


def is_zip(path: Path) -> bool:
    """By its start, so that a model which is cut short is still taken for one."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(2) == b"PK"
    return False


def is_model(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as file:
            return INDEX in file.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


def write(root: object, path: Path) -> None:
    with zipfile.ZipFile(path, "w") as file:
        writer = _Writer(file)
        writer.encoded(root)
        index = {"kind": MARK, "format": FORMAT, "objects": writer.objects}
        file.writestr(zipfile.ZipInfo(INDEX), json.dumps(index), zipfile.ZIP_DEFLATED)


def read(path: Path) -> list[Any]:
    """Every object of the file, the root last."""
    try:
        with zipfile.ZipFile(path) as file:
            index = json.loads(file.read(INDEX))
            if index["format"] > FORMAT:
                raise ModelError(
                    f"{path} has the format {index['format']}, and this askless reads up to "
                    f"{FORMAT}. Upgrade askless."
                )
            reader = _Reader(file)
            for entry in index["objects"]:
                reader.add(entry)
            return reader.objects
    except ModelError:
        raise
    except OSError as error:
        raise ModelError(f"{path} cannot be read: {error.strerror or error}.") from error
    except Exception as error:  # damage can surface in zlib, NumPy, SciPy or skops
        cause = str(error).partition("\n")[0].rstrip(".")
        raise ModelError(f"{path} is not a whole saved model: {cause:.200}.") from error


def _is_home(module: str) -> bool:
    return any(f"{module}.".startswith(f"{home}.") for home in HOMES)


class _Writer:
    def __init__(self, file: zipfile.ZipFile) -> None:
        self._file = file
        self.objects: list[dict[str, Any]] = []
        self._places: dict[int, tuple[int, object]] = {}  # keeps each alive, and so its id unique

    def encoded(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return {"scalar": value.item(), "dtype": value.dtype.str}
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, list):
            return [self.encoded(item) for item in value]
        if isinstance(value, tuple):
            return {"tuple": self.encoded(list(value))}
        if isinstance(value, dict):
            return {"dict": self.encoded([[*item] for item in value.items()])}
        if id(value) not in self._places:
            entry = self._entry(value)
            self._places[id(value)] = len(self.objects), value
            self.objects.append(entry)
        return {"object": self._places[id(value)][0]}

    def _entry(self, value: Any) -> dict[str, Any]:
        if isinstance(value, np.ndarray):
            member = zipfile.ZipInfo(f"{len(self.objects)}.npy")
            if (
                value.nbytes < DEFLATED_BYTES
                or value.dtype.kind != "f"
                or (value == 0).mean() > 0.5
            ):
                member.compress_type = zipfile.ZIP_DEFLATED
            with self._file.open(member, "w", force_zip64=value.nbytes > 2**30) as stream:
                np.save(stream, value, allow_pickle=False)
            return {"array": member.filename}
        if sparse.issparse(value):
            rows = value.tocsr()
            return {"csr": self.encoded([rows.data, rows.indices, rows.indptr, rows.shape])}
        if isinstance(value, Forest):
            return self._entry(estimators.ForestArrays.of(value.trees))
        if hasattr(value, "__sklearn_tags__") and not _is_home(type(value).__module__):
            if (arrays := estimators.as_arrays(value)) is not None:
                return self._entry(arrays)
            member = zipfile.ZipInfo(f"{len(self.objects)}.skops")
            self._file.writestr(member, estimators.dumps(value), zipfile.ZIP_DEFLATED)
            return {"skops": member.filename}
        kind = type(value)
        if not _is_home(kind.__module__):
            raise ModelError(
                f"This model cannot be saved: it holds {value!r:.60}, and a saved model holds "
                "only data, never code."
            )
        state = {name: self.encoded(part) for name, part in (value.__getstate__() or {}).items()}
        return {"class": kind.__name__, "module": kind.__module__, "state": state}


class _Reader:
    def __init__(self, file: zipfile.ZipFile) -> None:
        self._file = file
        self.objects: list[Any] = []

    def add(self, entry: dict[str, Any]) -> None:
        if "array" in entry:
            with self._file.open(entry["array"]) as stream:
                made: Any = np.lib.format.read_array(stream, allow_pickle=False)
        elif "csr" in entry:
            *parts, shape = self._decoded(entry["csr"])
            made = sparse.csr_matrix(tuple(parts), shape)
            made.check_format()
        elif "skops" in entry:
            made = estimators.loads(self._file.read(entry["skops"]))
        else:
            made = object.__new__(_class_named(entry["class"], entry["module"]))
            vars(made).update({key: self._decoded(part) for key, part in entry["state"].items()})
        self.objects.append(made)

    def _decoded(self, value: Any) -> Any:
        match value:
            case list():
                return [self._decoded(item) for item in value]
            case {"scalar": number, "dtype": dtype}:
                return np.dtype(dtype).type(number)
            case {"tuple": items}:
                return tuple(self._decoded(items))
            case {"dict": items}:
                return dict(self._decoded(items))
            case {"object": place}:
                return self.objects[place]
        return value


def _class_named(name: str, module: str) -> type:
    """From the module that it was in, or else from wherever in `HOMES` it has moved."""
    for candidate in _modules(module):
        found = getattr(candidate, name, None)
        if isinstance(found, type) and _is_home(found.__module__):
            return found
    raise ValueError(f"it holds a {name}, which is no part of a model in this version of askless")


def _modules(first: str) -> Iterator[object]:
    if _is_home(first):
        with suppress(ImportError):
            yield import_module(first)
    for home in map(import_module, HOMES):
        yield home
        for found in walk_packages(getattr(home, "__path__", []), f"{home.__name__}."):
            yield import_module(found.name)
