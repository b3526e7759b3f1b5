"""What is refused before any server is involved."""

import pytest

from evenhand import InputError
from evenhand.flows.allowance import require_allowed
from evenhand.settings import load_settings
from tests.flows.harness import write_audit


@pytest.fixture
def folder(tmp_path):
    for name in ("data/2024", "data/links", "data-private"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "a.csv").touch()
    (tmp_path / "data/links/b.csv").symlink_to(tmp_path / "data-private/a.csv")
    return tmp_path


@pytest.mark.parametrize("configured", ["data/now.csv", "data/*/*.csv", "data"])
def test_by_default_triggered_data_must_lie_with_the_configured_data(folder, configured):
    settings = load_settings(None, {"groups": "g", "data": folder / configured})
    for inside in ("data/new.csv", "data/2024", "data/2024/*.csv", "data/2024/../new.csv"):
        require_allowed(str(folder / inside), settings)
    outside = ["a.csv", "data-private/a.csv", "data/../data-private/a.csv", "data*/a.csv"]
    for place in [*outside, "data/links/b.csv", "data/links/*.csv", "data/links", "data/**"]:
        with pytest.raises(InputError, match="allowed_data"):
            require_allowed(str(folder / place), settings)


def test_urls_must_lie_under_an_allowed_one(folder):
    allowed = ["memory://lake/loans", folder / "data"]
    settings = load_settings(None, {"groups": "g", "allowed_data": allowed})
    require_allowed("memory://lake/loans/2024/a.csv", settings)
    for url in [
        "memory://lake/loans-private/a.csv",
        "memory://lake/loans/../pay/a.csv",
        "memory://lake/loans/%2e%2e/pay/a.csv",
        "memory://lake/loans/a.csv::memory://lake/pay.zip",
        f"file://{folder}/data-private/a.csv",
    ]:
        with pytest.raises(InputError, match="allowed_data"):
            require_allowed(url, settings)


def test_with_no_data_in_the_settings_nothing_is_allowed(folder):
    with pytest.raises(InputError, match="allowed_data"):
        require_allowed(str(folder / "a.csv"), load_settings(None, {"groups": "g"}))


@pytest.mark.parametrize(
    "setting",
    [
        {"schedule": "weekly"},
        {"schedule": "0 0 30 2 *"},
        {"schedule": "0 0 6 * * 1"},
        {"notify": "https://hooks.example/SECRET"},
        {"after_deployments": "nightly"},
        {"on_events": "*"},
        {"event_resource": "credit"},
    ],
)
def test_bad_settings_are_named_and_not_quoted(setting):
    with pytest.raises(InputError, match=next(iter(setting))) as refusal:
        load_settings(None, {"groups": "g", **setting})
    assert "SECRET" not in str(refusal.value)


def test_files_that_cannot_be_served_together_are_refused(tmp_path):
    from evenhand.flows.deployments import services

    first = write_audit(tmp_path, "a", data="a.csv", after_deployments="audit/b")
    second = write_audit(tmp_path, "b", data="b.csv", after_deployments="audit/a")
    for configs, reason in [
        ([first, second], "for ever"),
        ([first, first], "its own name"),
        ([write_audit(tmp_path, "R&D", data="a.csv")], "Prefect allows"),
        ([write_audit(tmp_path, "c", data="a.csv", decision=None)], "decision"),
    ]:
        with pytest.raises(InputError, match=reason):
            services(configs, tmp_path)


def test_the_schedule_keeps_its_time_zone(tmp_path):
    from evenhand.flows.deployments import services

    config = write_audit(tmp_path, "a", data="a.csv", schedule="@daily", timezone="Asia/Tokyo")
    [entry] = services([config], tmp_path)[0].deployment().schedules
    assert (entry.schedule.cron, entry.schedule.timezone) == ("0 0 * * *", "Asia/Tokyo")
