import json
import re
from pathlib import Path

import pandas as pd
import pytest
import torch

from support import ROOT, archive, files_in, run_example, shared, written

pytestmark = pytest.mark.usefixtures("example_data")


def test_timms_recipe():
    done = run_example("vision-recipes.md", "timm's ViT recipe")
    assert done["loss"].isfinite()
    assert torch.allclose(done["targets"].sum(1), torch.ones(8))


def test_the_kaggle_job():
    for number, path in enumerate(files_in("flowers/train")):
        written(Path(f"photos/{number:03}.jpg"), path.read_bytes())
    tags = ["healthy", "rust scab", "scab"]
    rows = "".join(f"{n:03},{n // 3},{tags[n % 3]}\n" for n in range(30))
    written(Path("train.csv"), f"id,patient,tags\n{rows}")
    ids = [f"{n:03}" for n in (39, 30, 35, 31, 33, 32, 38, 36, 37, 39)]
    written(Path("test.csv"), "\n".join(["id", *ids]))
    done = run_example("vision-recipes.md", "A Kaggle job, from CSV to ordered predictions")
    submission = pd.read_csv("submission.csv", dtype={"id": str}, index_col="id")
    assert (list(submission.index), list(submission.columns)) == (ids, done["tags"])
    assert submission.iloc[0].tolist() == pytest.approx(submission.iloc[-1].tolist(), abs=1e-6)
    assert sorted(pd.concat(done["out_of_fold"]).index) == [f"{n:03}" for n in range(30)]


def test_dinos_views():
    done = run_example("vision-recipes.md", "DINO's ten views")
    assert done["for_both"].shape == (16, 3, 224, 224)
    assert done["for_student"].shape == (64, 3, 96, 96)


def test_clip():
    captions = json.dumps({"captions": ["a flower", "a red flower"]}).encode()
    members = [
        member
        for number, path in enumerate(files_in("flowers/train"))
        for member in [(f"{number}.jpg", path.read_bytes()), (f"{number}.json", captions)]
    ]
    written(Path("captions/shard-0.tar"), archive(members))
    done = run_example("vision-recipes.md", "CLIP from WebDataset")
    assert done["loss"].isfinite()
    assert set(done["batch"]["attention_mask"].sum(1).tolist()) == {2, 3}


def test_detection():
    coco = shared("boxes") / "coco"
    annotations = json.loads((coco / "annotations/instances_val2017.json").read_text())
    photos = annotations["images"] = annotations["images"][:10]
    sizes = {photo["id"]: torch.tensor([photo["width"], photo["height"]] * 2) for photo in photos}
    annotations["annotations"] = [
        own for own in annotations["annotations"] if own["image_id"] in sizes
    ]
    written(Path("coco/annotations/instances_val2017.json"), json.dumps(annotations))
    Path("coco/val2017").symlink_to(coco / "val2017")
    found = run_example("boxes.md", "Train a detector")["found"]
    assert len(found) == 2
    for image_id, boxes in found.items():
        assert len(boxes) > 0
        assert ((boxes >= 0) & (boxes <= sizes[image_id])).all()


@pytest.mark.parametrize("page", ["images.md", "other-transforms.md"])
def test_the_examples_that_open_data_run(page):
    variables = {}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL):
        if "infeed.open(" in block:
            exec(block, variables)
    assert len(variables["batch"]) == 8
