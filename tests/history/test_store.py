import errno
import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from evenhand import InputError
from evenhand.history import past
from evenhand.history.layout import COUNTS, ENTRY, run_names
from evenhand.history.store import load_run, save_run
from evenhand.history.trend import read_history
from tests.history.runs import WEEKLY, after, reviewed, run, weeks

FILES = {"report.html", "result.json", ENTRY, COUNTS}
# Kills a copy of itself at each sync in turn, until one stores its run unharmed.
KILLER = """
import itertools, os, signal, sys
from evenhand.history.store import save_run
from tests.history.runs import reviewed, weeks
result, review = reviewed(sys.argv[1], weeks(1))
for fatal in itertools.count():
    if not (child := os.fork()):
        calls = itertools.count()
        os.fsync = lambda _: next(calls) == fatal and os.kill(os.getpid(), signal.SIGKILL)
        save_run(sys.argv[1], result, review)
        os._exit(0)
    print(status := os.waitpid(child, 0)[1])
    if not os.WIFSIGNALED(status):
        break
"""


def assert_whole(home, runs):
    history = read_history(home)
    assert (len(history.entries), history.damaged) == (runs, [])
    for name in run_names(home):
        assert {path.name for path in (home / name).iterdir()} == FILES
        assert load_run(home / name, home.parent)[0].name == "loans"


def test_a_kill_at_any_step_leaves_whole_runs_or_none(tmp_path):
    command = [sys.executable, "-c", KILLER, tmp_path]
    root = Path(__file__).parents[2]
    statuses = subprocess.run(command, cwd=root, capture_output=True, check=True).stdout.split()
    assert [int(status) for status in statuses] == [signal.SIGKILL] * 8 + [0]
    # Three of the kills came after the run was in place.
    assert_whole(tmp_path / "loans", 4)
    for left in (tmp_path / "loans" / ".partial").iterdir():
        os.utime(left, (0, 0))
    run(tmp_path, weeks(1))
    assert not list((tmp_path / "loans" / ".partial").iterdir())


@pytest.mark.parametrize("room", range(4))
def test_a_full_disk_stores_nothing_and_keeps_the_rest(tmp_path, monkeypatch, room):
    result, review = reviewed(tmp_path, weeks(1))
    save_run(tmp_path, result, review)
    writes = iter(range(room))

    def full(handle):
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        save_run(tmp_path, result, review)
    assert_whole(tmp_path / "loans", 1)
    assert not list((tmp_path / "loans" / ".partial").iterdir())


def test_simultaneous_runs_are_all_kept_and_pooled(tmp_path):
    frame, given = weeks(7).assign(who=lambda rows: rows.index % 900), WEEKLY | {"id": "who"}
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda week: run(tmp_path, frame, **given, as_of=after(week)), range(1, 7)))
    assert_whole(tmp_path / "loans", 6)
    assert (
        run(tmp_path, frame, **given, as_of=after(7)).tables["pooled_groups"]["size"].max() == 2800
    )


def test_names_stay_inside_the_folder_and_apart(tmp_path):
    names = [
        "../up",
        "/tmp/abs",
        "..",
        ".",
        "a/b",
        "a\\b",
        "a b",
        "a\0b",
        "貸款",
        "x" * 400,
        ".hid",
    ]
    out = tmp_path / "out"
    homes = {save_run(out, reviewed(out, weeks(1), name=name)[0]).parent for name in names}
    assert len(homes) == len(names)
    assert {home.resolve().parent for home in homes} == {out}
    assert [load_run(name, out)[0].name for name in names] == names


def test_only_the_owner_can_read_full_counts(tmp_path):
    folder = save_run(tmp_path, *reviewed(tmp_path, weeks(1).reset_index(), id="index"))
    for path in (folder / COUNTS, folder.parent / ".key"):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_run_is_found_by_folder_file_or_name(tmp_path):
    result, _ = reviewed(tmp_path, weeks(1))
    first, latest = save_run(tmp_path, result), save_run(tmp_path, result)
    for given in (first, first / "result.json", first / "report.html", first.name):
        assert load_run(given, tmp_path)[1] == first
    assert load_run("loans", tmp_path)[1] == latest
    with pytest.raises(InputError, match='did you mean "loans"'):
        load_run("lons", tmp_path)


def test_damaged_files_do_not_stop_the_next_run(tmp_path):
    frame = weeks(4)
    folders = [
        save_run(tmp_path, *reviewed(tmp_path, frame, **WEEKLY, as_of=after(n))) for n in (1, 2, 3)
    ]
    (folders[1] / ENTRY).write_text("{")
    (folders[2] / COUNTS).write_bytes((folders[2] / COUNTS).read_bytes()[:200])
    result = run(tmp_path, frame, **WEEKLY, as_of=after(4))
    assert result.tables["pooled_groups"]["size"].max() == 800
    assert read_history(tmp_path / "loans").damaged == [folders[1].name]


def test_a_newer_format_is_refused(tmp_path):
    (save_run(tmp_path, *reviewed(tmp_path, weeks(1))) / ENTRY).write_text('{"format": 2}')
    with pytest.raises(InputError, match="newer evenhand"):
        read_history(tmp_path / "loans")


def test_a_run_reads_no_further_back_than_it_needs(tmp_path, monkeypatch):
    frame, given, read = weeks(9, 100), WEEKLY | {"lookback": "14d", "label": None}, []
    for week in range(1, 9):
        run(tmp_path, frame, **given, as_of=after(week))
    original = past.read_entry
    monkeypatch.setattr(past, "read_entry", lambda folder: read.append(folder) or original(folder))
    reviewed(tmp_path, frame, **given, as_of=after(9))
    assert len(read) <= 3
