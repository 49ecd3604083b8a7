import os
import platform
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from replay_tables import at, matches

import bets
from bets.backtest.workers import run_all

TABLES = matches(0, 80, 20)
GRID = {"kelly": [0.25, 1], "min_edge": [0, 0.05], "commission": [0, 0.05]}


def swept(tables=TABLES, **options):
    with ThreadPoolExecutor(1) as pool:
        return bets.sweep(*tables, executor=pool, **GRID | options)


@pytest.fixture(scope="module")
def result():
    return swept()


def test_each_row_is_two_plain_replays(result):
    assert (result.split, result.grid.height) == (at(24 * 9 + 2), 8)
    row = result.grid.row(-1, named=True)
    for half, rows in [
        ("earlier", pl.col("time") <= result.split),
        ("later", pl.col("time") > result.split),
    ]:
        plain = bets.replay(*(t.filter(rows) for t in TABLES), **{name: row[name] for name in GRID})
        assert row[f"{half}_profit"] == plain.models["profit"][0]
    best = result.grid.group_by("commission").agg(pl.max("earlier_profit"))
    assert set(result.chosen.select(best.columns).rows()) == set(best.rows())


@pytest.mark.parametrize(("blend", "rows"), [([0, 0.5], 2), ("auto", 1)])
def test_blends_can_be_swept_or_learned(blend, rows):
    found = swept(kelly=0.5, min_edge=0, commission=None, blend=blend)
    later = (each.filter(pl.col("time") > found.split) for each in TABLES)
    plain = bets.replay(*later, blend=0.5 if rows > 1 else blend)
    assert (found.grid.height, found.grid["later_profit"][-1]) == (rows, plain.models["profit"][0])


def test_it_passes_on_the_notes_of_the_later_replay(result):
    assert any("Expected ROI is unknown" in note for note in result.notes)


def test_later_results_have_no_say_in_the_choice(result):
    forecasts, prices, results = TABLES
    flipped = results.with_columns(result=pl.col("result") ^ (pl.col("time") > result.split))
    other = swept((forecasts, prices, flipped))
    assert other.grid["chosen"].equals(result.grid["chosen"])
    assert not other.grid["later_profit"].equals(result.grid["later_profit"])


def test_local_cores_give_the_same_through_the_command(result, cli):
    arguments = [
        f"--{name.replace('_', '-')}={','.join(map(str, each))}" for name, each in GRID.items()
    ]
    for name, frame in zip(("forecasts", "prices", "results"), TABLES, strict=True):
        frame.write_parquet(f"{name}.parquet")
        arguments += [f"--{name}", f"{name}.parquet"]
    assert cli("sweep", *arguments, "--json").json["grid"] == result.to_dict()["grid"]


@pytest.fixture(scope="module")
def scheduler():
    from distributed import LocalCluster

    quiet = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": quiet}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        yield cluster.scheduler_address


def test_each_worker_gets_the_large_input_once(scheduler, tmp_path):
    class Large:
        def __getstate__(self):
            with (tmp_path / "sent").open("a") as file:
                print(os.getpid(), file=file)
            return True

        def __setstate__(self, _):
            self.copy = os.getpid(), os.urandom(8)

        def __call__(self, task):
            return task, self.copy

    done = run_all(Large(), range(40), lambda _: None, scheduler=scheduler)
    assert [task for task, _ in done] == list(range(40))
    assert (tmp_path / "sent").read_text().split() == [str(os.getpid())]
    copies = {copy for _, copy in done}
    assert len(copies) == len(dict(list(copies))) == 2


def test_a_cluster_forgets_answers_once_read_so_a_lost_worker_does_not_redo_them(scheduler):
    from distributed import Client

    ticks = []

    def tick(_):
        ticks.append(1)
        deadline = time.monotonic() + 20
        while len(ticks) == 20 and len(client.who_has()) > 5:
            assert time.monotonic() < deadline, "the cluster still holds answers that were read"

    with Client(scheduler, set_as_default=False) as client:
        assert run_all(abs, range(20), tick, scheduler=scheduler) == list(range(20))


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the setting is glibc's")
def test_dask_workers_reuse_memory_during_a_job_and_not_after(scheduler):
    from distributed import Client

    def page_faults(_=None):
        import resource

        before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
        for _ in range(20):
            b"x" * (4 << 20)
        return resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before

    (during,) = run_all(page_faults, [0], lambda _: None, scheduler=scheduler)
    with Client(scheduler, set_as_default=False) as client:
        assert 5 * during < min(client.run(page_faults).values())


def test_a_dask_cluster_that_loses_a_worker_gives_the_same(scheduler, tmp_path):
    def strategy(now):
        with suppress(FileExistsError):
            (tmp_path / "lost").mkdir()
            os._exit(1)
        return [bets.Bet(name, stake=0.01 * now.cash) for name in now.quotes["contract"]]

    options = {"strategy": strategy, "commission": [0, 0.02, 0.05]}
    there = bets.sweep(*TABLES, scheduler=scheduler, **options)
    assert (tmp_path / "lost").exists()
    assert there.grid["later_profit"].n_unique() == 3
    assert_frame_equal(
        there.grid, swept(**options, kelly=None, min_edge=None).grid, check_exact=True
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"split": "2020-01-01"}, "earlier event"),
        ({"kelly": [0.5, -1]}, "^kelly is"),
        ({"strategy": "flat", "stake": 1}, "no effect"),
    ],
)
def test_bad_grids_are_refused(options, words):
    with pytest.raises(bets.InputError, match=words):
        swept(**options)


def test_one_event_cannot_be_swept(cli):
    done = cli("sweep", "demo")
    assert done.code == 2
    assert "one event" in done.err


def test_long_work_shows_progress_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr("bets.backtest.progress.PATIENCE", 0)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    swept(kelly=0.5, min_edge=0)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    swept(kelly=0.5, min_edge=0)
    assert "Sweeping" in capsys.readouterr().err
