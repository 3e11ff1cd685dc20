"""The run record, and `infeed report`."""

import csv
import html.parser
import io
import json
import time

import pytest
from markdown_it import MarkdownIt

import infeed
from infeed._runs.report import command as report_command
from support import command, run_example, written

HARDWARE = {"chip": "TPU v5 lite", "chips": 8, "global_batch_size": 1024, "precision": "bfloat16"}
START = HARDWARE | {"format": "infeed-run", "version": 1, "name": "a", "hosts": 2, "step": 0}
START |= {"host_cpu": "Xeon", "host_cores": 112, "target": 0.75}
POINTS = [
    {"step": 100, "seconds": 900, "wait_seconds": 9, "accuracy": 0.5},
    {"step": 200, "seconds": 1800, "wait_seconds": 18, "accuracy": 0.75},
    {"step": 400, "seconds": 3600, "wait_seconds": 72, "accuracy": 0.74},
]


def record(path, *lines, **changes):
    lines = lines or (START | changes, *POINTS)
    return written(path, "".join(json.dumps(line) + "\n" for line in lines))


@pytest.fixture
def report(capsys):
    def run(*arguments, status=0):
        assert report_command.main(list(map(str, arguments))) == status
        return capsys.readouterr()[status != 0]

    return run


def test_time_and_cost_to_the_target(tmp_path, report):
    path = record(tmp_path / "a.jsonl")
    told = json.loads(command("report", path, "--json").stdout)
    expected = {"chip": "v5e", "tflops": 8 * 197, "dollars_per_hour": 9.6, "seconds": 3600}
    expected |= {"seconds_to_target": 1800, "dollars_to_target": 4.8, "accuracy": 0.74}
    expected |= {"wait_fraction": 0.02, "samples_per_second": 400 * 1024 / 3600}
    assert {key: told["runs"][0][key] for key in expected} == pytest.approx(expected)
    assert (told["warnings"], "Prices are of 2025" in told["notes"][0]) == ([], True)
    text = report(path, "--price", "v5litepod=2", "--target", 0.5)
    assert all(part in text for part in ("$16.00", "15.0 min", "$4.00", "as given"))
    assert "not reached" in report(path, "--target", 0.9)


def test_a_resumed_run_pays_for_each_stretch_on_its_own_hardware(tmp_path, report):
    later = {"step": 300, "seconds": 3600, "accuracy": 0.8}
    path = record(tmp_path / "a", START, POINTS[0], START | {"chips": 4, "step": 100}, later)
    told = json.loads(report(path, "--json"))
    [run] = told["runs"]
    assert (run["seconds_to_target"], run["dollars_to_target"]) == pytest.approx((4500, 2.4 + 4.8))
    assert "resumed on other hardware" in told["warnings"][0]


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"global_batch_size": 512}, "differ in global batch (1024, 512)"),
        ({"precision": "float32"}, "differ in precision"),
        ({"host_cores": 2}, "differ in host cores"),
        ({"chip": "Abacus"}, "Pass --price 'Abacus=DOLLARS'"),
    ],
)
@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_it_warns_of_unlike_runs(tmp_path, report, change, warning, form):
    paths = record(tmp_path / "a"), record(tmp_path / "b", name="b", **change)
    assert warning in html.unescape(report(*paths, "--format", form))


def test_a_loop_writes_a_record_with_its_wait(tmp_path, report):
    def slow_batches():
        for number in range(3):
            time.sleep(0.02)
            yield number

    run = infeed.Run(tmp_path / "runs" / "first" / "run.jsonl", **HARDWARE, target=0.5)
    for number in run.timed(slow_batches()):
        run.log(number + 1, accuracy=number / 2, loss=float("nan"))
    [told] = json.loads(report(tmp_path / "runs", "--json"))["runs"]
    assert (told["name"], told["accuracy"], len(told["curve"])) == ("first", 1, 3)
    assert told["seconds_to_target"] == told["curve"][1][0]
    assert told["wait_fraction"] * told["seconds"] + 1e-3 >= 0.06


def test_a_record_is_never_overwritten_and_takes_no_nonsense(tmp_path):
    run = infeed.Run(path := tmp_path / "a.jsonl", **HARDWARE)
    with pytest.raises(infeed.ConfigError, match="already holds a run"):
        infeed.Run(path, **HARDWARE)
    with pytest.raises(infeed.ConfigError, match=r"accuracy must be from 0 to 1, not 75\.9"):
        run.log(1, accuracy=75.9)
    with pytest.raises(infeed.ConfigError, match="chips must be a whole number"):
        infeed.Run(None, **HARDWARE | {"chips": None})
    with pytest.raises(infeed.StorageError, match="cannot be written"):
        infeed.Run(path / "below", **HARDWARE)


def test_a_record_cut_anywhere_keeps_its_whole_lines_and_goes_on(tmp_path, report):
    whole = record(path := tmp_path / "a").read_bytes()
    for size in range(whole.index(b"\n"), len(whole), 7):
        path.write_bytes(whole[:size])
        points = whole[: size + 1].count(b"\n") - 1
        assert len(json.loads(report(path, "--json"))["runs"][0]["curve"]) == points
        infeed.Run(path, **HARDWARE, resumed_at=5).log(6, accuracy=1)
        told = json.loads(report(path, "--json"))
        assert (len(told["runs"][0]["curve"]), told["warnings"]) == (points + 1, [])


def test_a_record_as_an_editor_saves_it_reads_the_same(tmp_path, report):
    clean = record(tmp_path / "a")
    saved = written(
        tmp_path / "b", b"\xef\xbb\xbf" + clean.read_bytes().replace(b"\n", b"\r\n\r\n")
    )
    assert report(saved) == report(clean)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (b"\xff\x00\n", "line 1: it is not a JSON object"),
        ("[" * 100_000 + "\n", "line 1: it is not a JSON object"),
        ("x" * 2**21, "at most 1 MiB"),
        ('{"step": 1}\n', "starts with a line whose format"),
        (json.dumps(START | {"version": 2}), "it has version 2"),
        (json.dumps(START | {"chips": "8"}), "chips must be a whole number"),
        (json.dumps(START) + '\n{"step": 1, "sec\n{}\n', "line 2"),
        (json.dumps(START) + '\n{"step": 1, "seconds": NaN}\n', "line 2: seconds must be"),
        ("\n".join(map(json.dumps, [START, *POINTS[::-1]])), "line 3: its seconds are fewer"),
    ],
    ids=range(10),
)
def test_a_damaged_record_is_named(tmp_path, report, content, message):
    told = report(record(tmp_path / "good"), path := written(tmp_path / "bad", content), status=1)
    assert (str(path) in told, message in told) == (True, True)


def test_bad_usage_is_refused(tmp_path, report):
    path = record(tmp_path / "a")
    assert "from 0 to 1" in report(path, "--target", 75.9, status=2)
    assert "as v5e=1.20" in report(path, "--price", "1.2", status=2)
    assert "the runs are on ['v5e']" in report(path, "--price", "v5x=1", status=2)
    assert "one of the records" in report(path, "-o", path, status=2)
    assert "no run.jsonl" in report(tmp_path, status=1)
    assert "cannot be read" in report(tmp_path / "none", status=1)


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, [name for name, _ in attributes]))

    def handle_data(self, data):
        self.texts.append(data)


@pytest.mark.parametrize(
    "name",
    [
        "</title></td><script>alert(1)</script>",
        '"><img src=x onerror=alert(1)>',
        "=cmd|' /C calc'!A0",
        "-2+3",
        "@SUM(A1)",
        "a | *b* [c](d) `e` &amp; é,\\",
    ],
)
def test_names_stay_text(tmp_path, report, name):
    def paths(text):
        changes = dict.fromkeys(("name", "chip", "host_cpu", "precision"), text)
        first = record(tmp_path / "a", **changes)
        return first, record(tmp_path / "b", **changes | {"name": "b", "chips": 16})

    markdown = MarkdownIt().enable("table")
    for form, render in {"html": str, "markdown": markdown.render}.items():
        plain, odd = (Page(render(report(*paths(n), "--format", form))) for n in ("plain", name))
        assert (odd.tags, name in odd.texts) == (plain.tags, True)
    report(*paths(name), "-o", tmp_path / "out.csv")
    row, _ = csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig")))
    assert row["name"] == row["chip"] == "'" * (name[0] in "=-@") + name
    assert float(row["seconds_to_target"]) == 1800


def test_control_characters_never_reach_the_terminal(tmp_path, report):
    assert r"a\x1b[2J\nb\ud800" in report(record(tmp_path / "a", name="a\x1b[2J\nb\ud800"))


def test_the_page_plots_every_run_and_copes_with_empty_ones(tmp_path, report):
    paths = [record(tmp_path / str(n), name=str(n), chips=n) for n in (8, 16, 64)]
    page = report(*paths, empty := record(tmp_path / "empty", START), "--format", "html")
    accuracy, scaling = page.split("<svg")[1:]
    assert (accuracy.count("<circle"), "linear scaling" in scaling) == (9, True)
    assert "No run has logged an accuracy" in report(empty, "--format", "html")


@pytest.mark.usefixtures("example_data")
def test_the_guides_example_runs(report):
    run_example("training.md", "Record any loop")
    assert "first" in report("runs")
