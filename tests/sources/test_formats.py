import json
import os
import threading
import zipfile
from base64 import b64encode
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import fsspec
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import evenhand
from evenhand import InputError
from evenhand.errors import SourceUnavailable
from evenhand.settings import load_settings
from evenhand.sources.reading import from_frame, read_table
from tests.sources.samples import ROLES, TINY, cells, figures, loans, read, saved


@pytest.fixture(scope="module")
def expected():
    return figures(loans())


def zstd(frame, path):
    with pa.output_stream(path, compression="zstd") as file:
        file.write(frame.to_csv().encode())


WRITERS = {
    **dict.fromkeys(
        ["t.csv.gz", "t.csv.bz2", "t.csv.xz", "t.csv.zip", "T.CSV", "t.txt"], pd.DataFrame.to_csv
    ),
    "t.csv.zst": zstd,
    "t.parquet": pd.DataFrame.to_parquet,
    "no suffix": pd.DataFrame.to_parquet,
    "t.feather": pd.DataFrame.to_feather,
    "t.xlsx": lambda frame, path: frame.astype({"person": "str"}).to_excel(path),
    "t.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "t.jsonl.gz": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "t.json": lambda frame, path: frame.to_json(path, orient="records", indent=2),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_frames_result(name, tmp_path, expected):
    WRITERS[name](loans(), tmp_path / name)
    assert figures(data=tmp_path / name) == expected


@pytest.mark.parametrize("name", [name for name in WRITERS if name not in ("T.CSV", "t.txt")])
def test_a_file_that_is_cut_short_is_refused(name, tmp_path):
    path = tmp_path / name
    WRITERS[name](loans(), path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match=r"damaged|cut short"):
        figures(data=path)


FRAMES = {
    "polars": lambda frame: pl.from_pandas(frame),
    "lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "polars categories": lambda frame: pl.from_pandas(frame).cast({"region": pl.Categorical}),
    "arrow": pa.table,
    "arrow dtypes": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "arrow codes": lambda frame: pa.table(frame.astype("category")).to_pandas(
        types_mapper=pd.ArrowDtype
    ),
    "nullable": lambda frame: frame.convert_dtypes(),
    "categories": lambda frame: frame.astype("category"),
    "objects": lambda frame: frame.astype(object),
    "text": lambda frame: frame.astype("str"),
    "sparse": lambda frame: frame.astype({"score": "Sparse[float]", "repaid": "Sparse[bool]"}),
    "decimals": lambda frame: pa.table(
        frame.assign(amount=[Decimal(f"{x:.2f}") for x in frame["amount"]])
    ),
    "repeated index": lambda frame: frame.set_axis([3, 1] * 60),
    "groups in the index": lambda frame: frame.set_index(["sex", "region"]),
    "odd names": lambda frame: frame.rename(columns={"sex": " SEX ", "note": 7}),
    "unwanted twins": lambda frame: pd.concat([frame, frame[["note"]]], axis=1),
    "dict": lambda frame: frame.to_dict("list"),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_every_kind_of_frame_gives_the_same_result(kind, expected):
    assert figures(FRAMES[kind](loans())) == expected


def test_a_narrow_score_on_the_threshold_is_selected():
    frame = pd.DataFrame({"g": "a", "s": np.array([0.7, 0.69], dtype=np.float32)})
    settings = load_settings(None, {"groups": "g", "score": "s", "threshold": 0.7})
    assert (from_frame(frame, settings).frame["s"] >= 0.7).tolist() == [True, False]


def test_rare_types_keep_the_names_of_their_groups():
    for column in (pl.Series([0.1, 2], dtype=pl.Float32), pl.Series([0, 2**70], dtype=pl.Int128)):
        groups = evenhand.audit(pl.DataFrame({"g": column, "d": [1, 0]}), **TINY).tables["groups"]
        assert set(groups["group"]) in ({"all", "0.1", "2"}, {"all", "0", str(2**70)})


def test_a_frame_is_neither_changed_nor_copied():
    frame = loans().set_index("sex").rename(columns=str.upper)
    before = frame.copy()
    table = from_frame(frame, load_settings(None, ROLES))
    pd.testing.assert_frame_equal(frame, before)
    assert np.shares_memory(table.frame["score"].to_numpy(), frame["SCORE"].to_numpy())


def test_frames_that_cannot_be_used_say_why():
    with pytest.raises(InputError, match='more than one column called "d"'):
        evenhand.audit(pd.DataFrame([["a", 1, 0]], columns=["g", "d", "d"]), **TINY)
    with pytest.raises(InputError, match="ndarray is not a table"):
        evenhand.audit(np.zeros((2, 2)), **TINY)
    for frame in (pl.DataFrame({"x": [1]}), pd.DataFrame({"x": [1]})):
        with pytest.raises(InputError, match='column "g" is not in'):
            evenhand.audit(frame, **TINY)


def test_long_numbers_beside_blanks_keep_every_digit(tmp_path):
    pq.write_table(pa.table({"g": [2**60, 2**60 + 1, None], "d": [1, 0, 1]}), tmp_path / "t.pq")
    groups = evenhand.audit(data=tmp_path / "t.pq", **TINY).tables["groups"]["group"]
    assert {str(2**60), str(2**60 + 1), "(unknown)"} < set(groups)


def test_every_column_keeps_the_files_order_and_its_codes(tmp_path):
    path = saved(tmp_path, "zip,D,,g,zip\n01,1,x,a,2.5\n")
    frame = read_table(load_settings(None, TINY | {"data": path}), every_column=True).frame
    assert frame.iloc[0].to_dict() == {
        "zip": "01",
        "d": 1,
        "column 3": "x",
        "g": "a",
        "zip (5)": 2.5,
    }


def test_json_fields_may_be_nested_absent_or_of_mixed_kinds(tmp_path):
    records = [{"who": {"g": "a"}, "d": True}, {"d": 0}, {"WHO": {"g": 5}, "d": "yes"}]
    path = saved(tmp_path, "\n\n".join(map(json.dumps, records)), "t.jsonl")
    table = read(path, groups="who.g")
    assert cells(table, "who.g") == ["a", None, "5"]
    assert table.place(2) == "t.jsonl, row 5"
    with pytest.raises(InputError, match='row 1, column "g" holds a list'):
        read(saved(tmp_path, '{"g": ["a"], "d": 1}', "t.jsonl"))


def test_a_partitioned_folder_gives_its_folders_as_columns(tmp_path, expected):
    folder = tmp_path / "loans [1]"
    pq.write_to_dataset(pa.table(loans()), folder, partition_cols=["region", "zone"])
    saved(folder, "", "_SUCCESS")
    saved(folder, "g,d\n", "_temporary/0.csv")
    for data in (folder, f"{folder}/**/*.parquet", f"{folder}/region=*"):
        assert figures(data=data) == expected


def test_files_may_differ_in_order_case_and_types(tmp_path):
    saved(tmp_path, "g,d\n1,1\n", "a.csv")
    saved(tmp_path, "D;extra;G\nno;x;b\n", "b.csv")
    saved(tmp_path, "g,d\n", "c.csv")
    saved(tmp_path, "about", "README.md")
    table = read(tmp_path)
    assert (cells(table, "g"), cells(table, "d")) == (["1", "b"], ["1", "no"])
    assert table.place(1) == "b.csv, row 2"
    assert "README.md" in table.sections[0].findings[0].text
    saved(tmp_path, "g,d\n1,1\n", "a copy.csv")
    assert read(tmp_path).digest != table.digest
    assert "count twice" in read(tmp_path / "*.csv").sections[0].findings[0].text


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("b.csv", r'column "d" is in some files .* but not in b\.csv'),
        ("a.jsonl", "may be copies"),
        ("_delta_log/0.json", "Delta table"),
    ],
)
def test_a_folder_that_would_miscount_is_refused(name, message, tmp_path):
    saved(tmp_path, "g,d\na,1\n", "a.csv")
    saved(tmp_path, "g,x\na,1\n", name)
    with pytest.raises(InputError, match=message):
        read(tmp_path)


def test_a_path_that_is_not_there_suggests_the_nearest(tmp_path):
    saved(tmp_path, "g,d\n", "loans.csv")
    with pytest.raises(InputError, match=r'does not exist \(did you mean "loans.csv"'):
        read(tmp_path / "laons.csv")
    with pytest.raises(InputError, match="no file matches"):
        read(tmp_path / "*.parquet")
    with pytest.raises(InputError, match="cannot open the nowhere:// URL"):
        read("nowhere://x.csv")


def test_fsspec_urls_and_pipes(tmp_path, expected):
    with fsspec.open("memory://evenhand-tests/loans/t.parquet", "wb") as file:
        loans().to_parquet(file)
    assert figures(data="memory://evenhand-tests/loans") == expected
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("a.csv", loans()[:50].to_csv())
        archive.writestr("b.csv", loans()[50:].to_csv())
    with pytest.raises(InputError, match="holds 2 files"):
        figures(data=tmp_path / "t.zip")
    assert figures(data=f"zip://*.csv::{tmp_path}/t.zip") == expected
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=saved, args=(tmp_path, loans().to_csv(), "pipe"), daemon=True).start()
    assert figures(data=tmp_path / "pipe") == expected


class Guarded(BaseHTTPRequestHandler):
    def do_GET(self):
        body = b"g,d\na,1\nb,0\n"
        allowed = self.headers["Authorization"] == f"Basic {b64encode(b'me:s3cr@t').decode()}"
        self.send_response(503 if "busy" in self.path else 200 if allowed else 401)
        self.send_header("Content-Length", str(len(body) + ("cut" in self.path)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def test_a_secret_url_is_used_and_never_shown(monkeypatch, caplog):
    caplog.set_level("DEBUG")
    server = HTTPServer(("127.0.0.1", 0), Guarded)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def audit(name, password="s3cr%40t"):
        url = f"http://me:{password}@127.0.0.1:{server.server_port}/{name}?token=s3cr"
        monkeypatch.setenv("LOANS_URL", url)
        return evenhand.audit(data_url_env="LOANS_URL", **TINY)

    try:
        result = audit("s3cr.csv")
        assert result.summary["people"] == 2
        shown = result.to_json()
        for arguments, passing in ((["t.csv", "s3cr"], False), (["busy"], True), (["cut"], True)):
            with pytest.raises(InputError) as caught:
                audit(*arguments)
            assert isinstance(caught.value, SourceUnavailable) == passing
            shown += str(caught.value)
    finally:
        server.shutdown()
        server.server_close()
    assert "LOANS_URL.csv" in shown
    assert "s3cr" not in shown + caplog.text


@pytest.mark.parametrize(
    "given",
    [
        {"data": "https://me:s3cr@example.invalid/t.csv"},
        {"data": "https://s3cr@example.invalid/t.csv"},
        {"data": "https://example.invalid/t.csv?X-Amz-Signature=s3cr"},
        {"data": "s3://key:s3/cr/s3cr@bucket/t.csv"},
        {"data": "zip://t.csv::ftp://me:s3cr@example.invalid/t.zip"},
        {"data": "postgresql://example.invalid/db?password=s3cr"},
        {"join": "sftp://me:s3cr@example.invalid/t.csv", "join_on": "id"},
        {"database_url_env": "postgresql://me:s3cr@example.invalid/db", "query": "select 1"},
    ],
)
def test_a_credential_never_gets_into_the_settings(given):
    with pytest.raises(InputError, match=r"environment variable|not the URL") as caught:
        load_settings(None, TINY | given)
    assert "s3cr" not in str(caught.value)


@pytest.mark.parametrize(
    "url",
    ["abfs://box@account.invalid/t.csv", "https://x.invalid:8/a@1/t?format=csv", "s3://b/t?.csv"],
)
def test_an_ordinary_url_is_accepted(url):
    assert load_settings(None, TINY | {"data": url}).data == url
