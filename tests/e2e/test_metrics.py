"""--metrics: the file for node_exporter, and the alert rules that read it."""

import re
import stat
import time

import pytest

from support import contrib
from support.pair import ID_AND_TEXT

LABEL = r'(\w+)="((?:[^"\\\n]|\\[\\"n])*)"'
SAMPLE = re.compile(rf"(\w+)\{{((?:{LABEL},?)+)\}} (\d+)")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "shop.prom"


def read(path):
    """Check the file's form, and return {metric: {table or None: value or verdict}}."""
    metrics = {}
    for line in path.read_text().removesuffix("\n").split("\n"):
        if line.startswith("# TYPE "):
            name = line.split()[2]
            assert name not in metrics
            metrics[name] = {}
        elif not line.startswith("# HELP "):
            sample = SAMPLE.fullmatch(line)
            labels = dict(re.findall(LABEL, sample[2]))
            assert sample[1] == name and labels["check"] == "shop"
            metrics[name][labels.get("table")] = labels.get("verdict", int(sample[5]))
    return {name.removeprefix("tablemend_"): values for name, values in metrics.items()}


def test_each_command_replaces_the_file(pair, path):
    pair.plant_one_of_each()
    pair.create(ID_AND_TEXT, table="same")
    began = int(time.time())
    for command, status, verdict, rows in [("diff", 1, "different", 3), ("plan", 1, "different", 3),
                                           ("apply", 0, "repaired", 0), ("diff", 0, "equal", 0)]:
        pair.run(command, "--metrics", path, "-q").expect(status)
        metrics = read(path)
        assert metrics["status"] == {None: status}
        assert metrics["table_verdict"] == {"t": verdict, "same": "equal"}
        assert metrics["table_equal"] == {"t": 1 - status, "same": 1}
        assert metrics["table_differing_rows"] == {"t": rows, "same": 0}
        assert metrics["table_pending_rows"] == {"t": 0, "same": 0}
        assert began <= metrics["table_last_full_check_timestamp_seconds"]["t"] <= time.time()
    assert [file.name for file in path.parent.glob("shop*")] == ["shop.prom"]
    path.with_name("usual").touch()
    assert stat.S_IMODE(path.stat().st_mode) == stat.S_IMODE(path.with_name("usual").stat().st_mode)


def test_a_comparison_that_stopped_early_is_no_full_check(pair, path):
    pair.plant_one_of_each()
    pair.diff("--metrics", path, "--limit", "1").expect(1)
    metrics = read(path)
    assert metrics["table_verdict"] == {"t": "partial"}
    assert metrics["table_last_full_check_timestamp_seconds"] == {"t": 0}


@pytest.mark.parametrize("options", [("-t", "nowhere"), ("--wait", "1")])
def test_a_failed_run_withdraws_the_earlier_verdicts(pair, path, options):
    pair.create(ID_AND_TEXT)
    pair.diff("--metrics", path).expect(0)
    pair.diff("--metrics", path, *options).expect(2)
    metrics = read(path)
    assert metrics["status"] == {None: 2} and "table_equal" not in metrics


def test_names_stay_inside_their_labels(pair, path):
    pair.create(ID_AND_TEXT, table='a"} 1\n\\é')
    pair.diff("--metrics", path).expect(0)
    assert read(path)["table_equal"] == {r'a\"} 1\n\\é': 1}


def test_a_wrong_path_is_refused_before_any_work(pair, path):
    pair.plant_one_of_each()
    for wrong, words in [(path / "below", "No such file"), (path.parent, "not a regular file"),
                         (pair.source.path, "would replace the source")]:
        pair.assert_refused("apply", "--metrics", wrong, naming=["metrics", words])


def test_the_alert_rules_name_only_metrics_that_exist(pair, path):
    pair.create(ID_AND_TEXT)
    pair.diff("--metrics", path).expect(0)
    rules = (contrib.ROOT / "contrib/prometheus/tablemend.rules.yml").read_text()
    only_for_watch = {"expiry_timestamp_seconds"}
    assert set(re.findall(r"tablemend_(\w+)", rules)) - set(read(path)) == only_for_watch
