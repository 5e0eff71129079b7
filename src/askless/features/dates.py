"""Finds the format of a column of dates.

Polars' own inference reads 6 of the 16 `DAYS`: none with the month first or by name, as American
exports have them. Such a column would become text or categories, and lose its order.
"""

import logging
import re
from datetime import date, timedelta

import polars as pl

log = logging.getLogger("askless")

DAYS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d/%m/%Y", "%d-%m-%Y", "%d.%m.%y"),
    *("%d/%m/%y", "%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"),
    *("%d %B %Y", "%B %d, %Y", "%B %d %Y", "%d-%b-%Y", "%d-%b-%y"),
)
TIMES = (
    *("", " %H:%M", "T%H:%M", " %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M:%S%.f%#z", "T%H:%M:%S%.f%#z"),
    *(" %I:%M %p", " %I:%M:%S %p"),
)
#: A spreadsheet counts days from the end of 1899, and saves that number if the format is lost.
SERIAL = "serial"
DAYS_TO_1970, SERIAL_YEARS = 25_569, (1950, 2100)
DATE_NAME = re.compile(r"(?i)(^|[\W_])(date|datum|fecha|created|updated|opened|closed)($|[\W_])")


def parse_dates(cells: pl.Series, spelling: str) -> pl.Series:
    if spelling == SERIAL:
        seconds = ((cells - DAYS_TO_1970) * 86_400).round()
        return (seconds * 1e6).cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
    return cells.str.to_datetime(spelling, time_unit="us", strict=False)


def are_serials(name: str, numbers: pl.Series) -> bool:
    if not DATE_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)):
        return False
    first, last = ((date(year, 1, 1) - date(1899, 12, 30)) / timedelta(1) for year in SERIAL_YEARS)
    return numbers.is_between(first, last).all()


def date_format(sample: pl.Series, every: pl.Series | None = None) -> str | None:
    """The spelling of 98% of the sample. `every` cell has a say in whether the day comes first."""
    if sample.head(20).str.contains(r"^.{0,12}\d{1,4}[-/., ].{4,30}$").sum() < min(len(sample), 15):
        return None
    few = sample.gather_every(1 + len(sample) // 20)
    likely = (day + time for day in DAYS for time in TIMES if _read(few, day + time) > len(few) / 2)
    found = next((form for form in likely if _read(sample, form) >= 0.98 * len(sample)), None)
    if found is None or every is None or not re.match(r"%d[/-]%m", found):
        return found
    other = f"%m{found[2]}%d{found[5:]}"
    distinct = every.unique(maintain_order=True)
    if (lead := _read(distinct, found) - _read(distinct, other)) == 0:
        differ = distinct.filter(parse_dates(distinct, found) != parse_dates(distinct, other))
        if len(differ):
            log.warning(
                "In the column %r, dates such as %s are read with the day first. If the month "
                "comes first, write them like 2024-01-31.",
                every.name,
                differ[0],
            )
    return found if lead >= 0 else other


def _read(cells: pl.Series, spelling: str) -> int:
    return int((parse_dates(cells, spelling).dt.year() >= 1000).sum())
