"""Writes the pools that come from R's packages as CSV files, without R.

apt-get install --no-install-recommends r-cran-{mlbench,kernlab,modeldata,ggplot2}
pip install rdata
python -m benchmarks.r_data DATA_FOLDER [--library /usr/lib/R/site-library]
"""

import argparse
import bz2
import lzma
import warnings
import zlib
from pathlib import Path

import pandas as pd
import rdata

SETS = {
    "mlbench": ["DNA", "Satellite", "Shuttle"],
    "kernlab": ["income"],
    "modeldata": ["mlc_churn", "credit_data", "hpc_data", "cells"],
    "ggplot2": ["diamonds"],
}


def read(folder: Path, name: str) -> pd.DataFrame:
    """From a file of its own, or from the package's lazy-load database."""
    if (file := folder / f"{name}.rda").exists():
        return rdata.read_rda(file)[name]
    start, length = map(int, rdata.read_rds(folder / "Rdata.rdx")["variables"][name])
    packed = (folder / "Rdata.rdb").read_bytes()[start + 4 : start + length]
    raw_xz = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[{"id": lzma.FILTER_LZMA2}])
    unpack = {b"Z": raw_xz.decompress, b"2": bz2.decompress}.get(packed[:1])
    data = unpack(packed[1:]) if unpack else zlib.decompress(packed)
    return rdata.conversion.convert(rdata.parser.parse_data(data, extension=".rds"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--library", type=Path, default=Path("/usr/lib/R/site-library"))
    args = parser.parse_args()
    warnings.simplefilter("ignore")  # about R classes that are read as plain tables
    (args.folder / "r").mkdir(parents=True, exist_ok=True)
    for package, names in SETS.items():
        for name in names:
            frame = read(args.library / package / "data", name)
            frame.to_csv(args.folder / "r" / f"{name}.csv", index=False)


if __name__ == "__main__":
    main()
