"""Turns a file's bytes into text."""

import gzip
import logging
from pathlib import Path

from askless.errors import InvalidData, InvalidOption
from askless.schema import limits

log = logging.getLogger("askless")

WESTERN = "cp1252"
#: Unicode, and what Windows saves in each region. Rarer look-alikes would only draw wrong guesses.
GUESSES = [
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp874", "cp932", "cp949", "gb18030", "big5"),
    *(f"cp{page}" for page in range(1250, 1258)),
]
#: A few accents give chardet less than this, and then it picks among the Latin pages at random.
LEAST_CONFIDENCE = 0.1
#: From the bytes that `surrogateescape` keeps to their Windows-1252 characters.
STRAY_BYTES = {0xDC00 + byte: bytes([byte]).decode(WESTERN, "replace") for byte in range(128, 256)}
WAY_OUT = "name its encoding, as in --encoding gbk"


def format_of(path: Path) -> str:
    """
    >>> format_of(Path("rows.CSV.gz"))
    '.csv'
    """
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_text(path: Path, encoding: str | None = None) -> str:
    """Valid UTF-8 is UTF-8, unless `encoding` says otherwise. Any guess is named in a note."""
    data = _unpacked(path) if path.suffix.lower() == ".gz" else path.read_bytes()
    try:
        text = data.decode(encoding or "utf-8")
    except LookupError:
        raise InvalidOption(f"encoding is {encoding!r}, which is not one like gbk.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        if encoding is not None:
            raise InvalidData(f"{path}, line {line}: this is not {encoding} text.") from None
        text = _guessed(data, path, line)
    if "\0" in text[:2]:  # UTF-16 without a byte order mark can be valid UTF-8
        raise InvalidData(f"{path} is not text, or is UTF-16. If so, add --encoding utf-16.")
    return text.removeprefix("\ufeff")


def _guessed(data: bytes, path: Path, line: int) -> str:
    """`line` is the first that is not UTF-8."""
    import chardet

    kept = data.decode(errors="ignore")
    if len(kept) - len(kept.encode("ascii", "ignore")) > len(data) - len(kept.encode()):
        name = "UTF-8 with stray bytes of cp1252"  # as it has more sound characters than faults
        text = data.decode(errors="surrogateescape").translate(STRAY_BYTES)
    else:
        guess = chardet.detect(
            data, max_bytes=len(data), include_encodings=GUESSES, compat_names=False
        )
        name = (guess["confidence"] >= LEAST_CONFIDENCE and guess["encoding"]) or WESTERN
        try:
            text = data.decode(name)
        except UnicodeDecodeError:
            raise InvalidData(
                f"{path}, line {line}: this is not UTF-8. Save the file so, or {WAY_OUT}."
            ) from None
    if not name.startswith(("utf-16", "utf-32")):
        sample = [word for word in text.split("\n", line)[line - 1].split() if not word.isascii()]
        log.warning(
            "%s: line %d is not UTF-8, so the file is read as %s, which gives %.60r there. If that "
            "is garbled, %s.",
            *(path, line, name, " ".join(sample), WAY_OUT),
        )
    return text


def _unpacked(path: Path) -> bytes:
    with gzip.open(path) as file:
        data = file.read(limits.UNPACKED_BYTES + 1)
    if len(data) > limits.UNPACKED_BYTES:
        raise InvalidData(
            f"{path} unpacks to more than {limits.UNPACKED_BYTES:,} bytes, which is the limit. "
            "Unpack it first."
        )
    return data
