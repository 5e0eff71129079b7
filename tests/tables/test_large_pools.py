"""Rows that are read in pieces, here or on Dask's workers, give what rows in memory give."""

import json
import os
import signal
import socket
import sys
from contextlib import closing

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster
from polars.testing import assert_frame_equal

import askless
from askless import AsklessError, InvalidData, InvalidOption, Job
from askless.pool import examples
from askless.pool.pool import Pool
from askless.schema.options import Options
from askless.tables.loading import load
from askless.tables.table import Table
from tests.helpers import answer, blobs, error, texts

POINTS, TRUTH = blobs(1500, spread=0.5)
FRAME = pl.DataFrame(
    {
        "n": range(1500),
        "x": POINTS[:, 0],
        "y": POINTS[:, 1],
        "side": np.where(POINTS[:, 0] > 0, "right", "left"),
        "truth": TRUTH,
    }
)


@pytest.fixture(autouse=True)
def small(monkeypatch):
    """Limits under which 1,500 rows are many."""
    monkeypatch.setattr("askless.pool.pool.SAMPLE", 300)
    monkeypatch.setattr("askless.pool.pool.GLANCE", 300)
    monkeypatch.setattr("askless.tables.table.BLOCK_ROWS", 256)
    monkeypatch.setattr("askless.tables.parquet.WHOLE_UP_TO", 0)
    monkeypatch.setattr("askless.tables.parquet.MOST_ROWS", 600)
    monkeypatch.setattr("askless.tables.parquet.ROWS_AT_ONCE", 70)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "rows" / "_log").mkdir(parents=True)
    for number, part in (2, FRAME[:700]), (9, FRAME[:0]), (10, FRAME[700:]):
        part.write_parquet(tmp_path / "rows" / f"part.{number}.parquet", row_group_size=450)
    FRAME.write_parquet(tmp_path / "rows" / "_log" / "checkpoint.parquet")
    return tmp_path / "rows"


def _run(data, out, at_question=lambda _: None, **options):
    asked = []

    def oracle(row):
        at_question(len(asked))
        asked.append(row)
        return TRUTH[row]

    result = askless.label(data, oracle, max_error=0.1, **options)
    result.save(out)
    assert result.certificate is not None
    return asked, str(result.certificate), out.read_bytes()


@pytest.mark.parametrize("form", ["parquet", "array", "dask"])
def test_an_earlier_jobs_examples_follow_rows_that_stay_where_they_are(form, folder):
    if form == "parquet":  # of other types, and without one column
        data, earlier = folder, FRAME[:9].drop("side", "truth").cast({"n": pl.Float64})
        expected = examples.stacked([FRAME.drop("truth"), earlier])
    else:
        data, earlier = POINTS.astype("f4"), POINTS[:9] + 1
        expected = np.vstack([data, earlier])
        data = da.from_array(data, chunks=400) if form == "dask" else data
    options = Options(ignore=["truth"] if form == "parquet" else None)
    both = examples.with_examples(Pool(load(data), options), earlier, options, None)
    assert both.table.stored is not None
    rows = np.array([1508, 3, 1499, 1500, 700])
    found = examples.cells_of(both, rows)
    (assert_frame_equal if form == "parquet" else np.testing.assert_equal)(found, expected[rows])


def test_a_parquet_folder_gives_the_run_of_its_frame(folder, tmp_path, monkeypatch):
    expected = _run(FRAME, tmp_path / "a.csv", ignore="truth")
    sizes, holding = [], Table.holding
    monkeypatch.setattr(Table, "holding", lambda *a: sizes.append(len(a[2])) or holding(*a))
    assert _run(folder, tmp_path / "b.csv", ignore="truth") == expected
    assert max(sizes) <= 600


@pytest.mark.parametrize("suffix", [".parquet", ".jsonl", ".tsv", ".xlsx"])
def test_blocks_join_up_in_every_format(suffix, folder, tmp_path):
    result = Job(folder, known="truth").result()
    result.save(tmp_path / f"out{suffix}")
    saved = load(tmp_path / f"out{suffix}").columns().cast(result.to_frame().schema)
    assert_frame_equal(saved, result.to_frame())
    assert_frame_equal(saved[FRAME.columns], FRAME)


def test_the_command_resumes_a_folder_whose_files_were_reordered(cli, folder, tmp_path):
    flags = ["--oracle", "column:truth", "--id", "n", "--job", "job", "--json"]
    assert cli("label", folder, *flags, "--budget", 15, "--no-certify")[0] == 0
    (folder / "part.2.parquet").rename(folder / "part.20.parquet")
    assert (
        "would become part of the input" in cli("export", "job", "--out", folder / "o.parquet")[2]
    )
    status, printed, _ = cli("export", "job", "--out", "out.parquet", "--json")
    out = pl.read_parquet(tmp_path / "out.parquet")
    assert (status, json.loads(printed)["questions"], out["n"][0]) == (0, 15, 700)
    assert (out["askless_label"] != out["truth"]).mean() < 0.05


def test_any_rows_of_any_type_are_read_and_written_in_pieces(tmp_path):
    frame = FRAME.with_columns(
        pl.col("side").cast(pl.Categorical),
        level=pl.col("side").cast(pl.Enum(["left", "right"])),
        when=pl.col("n").cast(pl.Datetime("ms", "UTC")),
        price=pl.col("n").cast(pl.Decimal(9, 2)),
        note=pl.format("a text too long to lie inline, {}", "n"),
        nothing=None,
        pair=pl.struct("x", "side"),
        v=POINTS,
    )
    frame.write_parquet(tmp_path / "rows.parquet", row_group_size=450)
    table, rng = load(tmp_path / "rows.parquet"), np.random.default_rng(0)
    for count in (1, 1, 3, 40, 0, 2000):
        rows = rng.integers(1500, size=count)
        assert_frame_equal(table.part(rows).frame, frame[rows])
    Job(table, features=["x"]).result().save(tmp_path / "out.parquet")
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet", columns=frame.columns), frame)


@pytest.mark.parametrize("whole_up_to", [0, 10**6])
def test_folder_names_and_differing_files_make_one_table(whole_up_to, tmp_path, monkeypatch):
    monkeypatch.setattr("askless.tables.parquet.WHOLE_UP_TO", whole_up_to)
    for name, part in {"year=2023": {"a": [1]}, "year=20%2024": {"b": ["x"], "a": [2.5]}}.items():
        (tmp_path / name).mkdir()
        pl.DataFrame(part).write_parquet(tmp_path / name / "0.parquet")
    assert load(tmp_path).columns().select("a", "b", "year").rows() == [
        (2.5, "x", "20 24"),
        (1.0, None, "2023"),
    ]


def test_faults_of_a_folder_name_their_place(folder, tmp_path):
    with Job(folder, ignore="truth") as job:
        answer(job, TRUTH, limit=10)
        FRAME[700:].reverse().write_parquet(folder / "part.10.parquet")
        with pytest.raises(InvalidData, match=r"part\.10\.parquet has changed"):
            job.result().save(tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()
    FRAME[:1].with_columns(y=np.inf).write_parquet(folder / "part.11.parquet")
    with pytest.raises(InvalidData, match=r"row 1501, column 'y': the number is infinite"):
        Job(folder)
    (folder / "part.11.parquet").write_text("half a file")
    with pytest.raises(InvalidData, match=r"part\.11\.parquet cannot be read"):
        Job(folder)
    (tmp_path / "empty").mkdir()
    with pytest.raises(InvalidData, match=r"holds no \.parquet files and no images"):
        Job(tmp_path / "empty")


def test_shapes_and_picks_take_stored_rows(folder):
    truth = POINTS[:, 0] > 0.3
    for data, features in (folder, ["x"]), (da.from_array(POINTS[:, 0], 400), None):
        options = {"assume": "threshold", "certify": False, "features": features}
        assert error(askless.label(data, truth.__getitem__, **options), truth) == 0
    models = da.from_array(np.column_stack([TRUTH[::-1], TRUTH]), 400)
    assert askless.pick(models, TRUTH.__getitem__).best == 1


def _points(data, **options):
    with closing(Pool(load(data), Options(ignore=options.pop("ignore", None)), **options)) as pool:
        return np.vstack(
            pool.feature_space(0).map(lambda views: views.points, np.arange(len(pool)))
        )


def test_dask_collections_need_no_cluster():
    array = da.from_array(np.vstack([POINTS, POINTS + 99]), (400, 1))
    assert np.array_equal(_points(array[array[:, 0] < 50]), _points(POINTS))
    frame = dd.from_pandas(FRAME.to_pandas(), npartitions=3)
    assert np.array_equal(_points(frame), _points(FRAME))


def test_a_dask_index_gives_the_ids_unless_it_repeats():
    frame = FRAME[:40].to_pandas().set_axis([f"r{n:02}" for n in range(40)])
    data = dd.from_pandas(frame, npartitions=3)
    result = askless.label(data, frame.truth.get, ignore="truth", budget=9, certify=False)
    assert result.to_frame()["index"].to_list() == frame.index.to_list()
    assert load(data.reset_index(drop=True)).ids(None) == range(40)


def test_a_partition_that_changes_is_refused():
    rng = np.random.default_rng(0)
    shuffled = dask.delayed(lambda: rng.permutation(POINTS))()
    with pytest.raises(InvalidData, match="another order"):
        Job(da.from_delayed(shuffled, POINTS.shape, float))


def test_a_bad_scheduler_is_named(monkeypatch):
    monkeypatch.setattr("askless.tables.cluster.CONNECTING", 0.2)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unheard.getsockname()[1]}"
        for bad in (address, address.replace("tcp", "smoke")):
            with pytest.raises(InvalidOption, match="No Dask scheduler answers at"):
                Job(POINTS, scheduler=bad)
        with pytest.raises(InvalidOption, match="must be an address"):
            Job(POINTS, scheduler="")
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(InvalidOption, match=r'pip install "\.\[dask\]"'):
            Job(POINTS, scheduler=address)


def _cluster(workers):
    return LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )


def test_a_cluster_without_workers_is_not_waited_for(monkeypatch):
    monkeypatch.setattr("askless.tables.cluster.WITHOUT_WORKERS", 0)
    with _cluster(0) as cluster, pytest.raises(AsklessError, match="has had no worker"):
        Job(POINTS, scheduler=cluster.scheduler_address)


def test_workers_give_the_local_run_though_one_is_killed(folder, tmp_path, text_model):
    np.save(tmp_path / "rows.npy", POINTS)
    expected = _run(POINTS, tmp_path / "local.csv")
    with _cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        address, pids = cluster.scheduler_address, set(client.run(os.getpid).values())
        with closing(Pool(load(tmp_path / "rows.npy"), Options(), scheduler=address)) as pool:
            assert set(pool.feature_space(0).map(lambda _: os.getpid(), np.arange(1500))) <= pids

        def kill(asked):
            if asked == 5:
                os.kill(min(pids), signal.SIGKILL)

        data = da.from_array(POINTS, (700, 2))
        assert _run(data, tmp_path / "remote.csv", kill, scheduler=address) == expected
        assert min(pids) not in client.run(os.getpid).values()

        frame = dd.from_pandas(FRAME.to_pandas(), npartitions=3)
        for data in (folder, FRAME, frame):
            assert np.array_equal(_points(data, scheduler=address), _points(FRAME))
        with client.as_current(), dask.config.set(scheduler=client):
            assert np.array_equal(_points(frame.persist(), scheduler=address), _points(FRAME))

        table, options = load(texts(200)[0]), Options(text_model=str(text_model))
        here, there = (Pool(table, options, scheduler=place) for place in (None, address))
        with closing(there):
            views = [pool.feature_space(0).views(np.arange(200)).points for pool in (here, there)]
        assert np.array_equal(*views)
