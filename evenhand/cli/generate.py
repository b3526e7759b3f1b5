"""`evenhand generate`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from evenhand.errors import InputError
from evenhand.sources.scenarios import NAMES, scenario


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("scenario", metavar="SCENARIO", help=f"one of {', '.join(NAMES)}")
    parser.add_argument("file", type=Path, metavar="FILE", help="a .csv or .parquet file to write")
    parser.add_argument("--rows", type=int, metavar="N", help="the scenario's own by default")
    parser.add_argument("--seed", type=int, metavar="S", help="the scenario's own by default")
    parser.add_argument(
        "--bias",
        type=float,
        default=1,
        metavar="B",
        help="0 for none, 1 (the default) as documented",
    )


def run(options: Namespace) -> int:
    import pyarrow as pa
    from pyarrow import csv, parquet

    file = options.file
    write = {".csv": csv.write_csv, ".parquet": parquet.write_table}.get(file.suffix.lower())
    if write is None:
        raise InputError(f"cannot tell how to write {file.name}: end it with .csv or .parquet")
    chosen = scenario(options.scenario)
    frame = chosen.generate(options.rows, options.seed, options.bias).frame
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("wb") as sink:
            write(pa.Table.from_pandas(frame, preserve_index=False), sink)
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from None
    print(f"Wrote {len(frame):,} rows to {file}")
    return 0
