import json

import pandas as pd
import pytest
from huggingface_hub import hf_hub_download

import infeed
from support import command, files_in, whole, written

BERT = "google-bert/bert-base-uncased"


def inspect(*arguments, status=0):
    result = command("inspect", *arguments, "--json")
    assert (result.returncode, result.stderr) == (status, "")
    return json.loads(result.stdout)


def test_images_get_their_sizes_classes_and_the_memory_that_staging_takes(own_photos):
    report = inspect(own_photos)
    loader = infeed.Loader(infeed.open(own_photos), infeed.Image(), batch_size=96)
    loader.batch(0)
    assert (report["format"], report["records"], report["bad"]) == ("folder", 96, [])
    assert report["classes"] == dict.fromkeys(infeed.open(own_photos).classes, 12)
    assert [report["images"][side]["median"] for side in ("width", "height")] == [80, 60]
    assert report["staging_bytes"] == loader.stats().staged_bytes
    assert "12.5%  coffee" in command("inspect", own_photos).stdout


def test_check_lists_every_bad_record(own_photos, tmp_path):
    bad = files_in(own_photos)[10::40]
    for path in bad:
        written(path, path.read_bytes()[:-200])
    assert [entry["place"] for entry in inspect(own_photos, "--check", status=1)["bad"]] == list(
        map(str, bad)
    )
    path = written(tmp_path / "a.csv", "text,label\n" + "so so,1\n" * 60_000 + "a,b,1\nno label,\n")
    report = inspect(path, "--check", status=1)
    assert [entry["place"] for entry in report["bad"]] == [
        f"{path}, line {n}" for n in (60_002, 60_003)
    ]


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
@pytest.mark.parametrize("tokenizer", [BERT, "FacebookAI/roberta-base"])
def test_texts_get_their_lengths_and_the_share_that_is_cut(tmp_path, name, tokenizer):
    frame = pd.DataFrame(
        {"review": [" ".join(["a"] * n) for n in range(1, 21)], "label": ["x"] * 20}
    )
    getattr(frame, "to_" + name[2:])(tmp_path / name, index=False)
    report = inspect(tmp_path / name, "--tokenizer", tokenizer, "--max-length", 17)
    assert report["columns"] == {"review": "text", "label": "text"}
    assert [report["texts"]["tokens"][end] for end in ("least", "most")] == [3, 22]
    assert (report["texts"]["cut_share"], report["classes"]) == (0.25, {"x": 20})


def test_text_can_be_staged_ahead_and_benchmarked(tmp_path):
    path = written(tmp_path / "a.tsv", "".join(f"review {n}\t1\n" for n in range(300)))
    tokenizer = hf_hub_download(BERT, "tokenizer.json")
    flags = ["--names", "text,label", "--tokenizer", tokenizer, "--json"]
    assert json.loads(command("bench", path, *flags, check=True).stdout)["staged_records"] == 300
    command("stage", path, *flags, "--dir", tmp_path / "stage", check=True)
    sizes = [file.stat().st_size for file in files_in(tmp_path / "stage")]
    data = infeed.open(path, names=["text", "label"], stage_dir=tmp_path / "stage")
    whole(data, infeed.Text("text", tokenizer, 128), stage_dir=tmp_path / "stage")
    assert [file.stat().st_size for file in files_in(tmp_path / "stage")] == sizes
