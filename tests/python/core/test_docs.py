import re
import runpy
import shutil
import subprocess
import sys

import pytest

from support import ROOT, free_port


def test_the_readmes_example_runs(small_photos, tmp_path):
    shutil.copytree(small_photos, tmp_path / "flowers" / "train")
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    code = example + "print(batch['image'].shape)"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert output.endswith("(64, 224, 224, 3)\n")


def test_the_cpp_example_runs(small_photos):
    program = ROOT / "build" / "release" / "examples" / "feed_example"
    if not program.exists():
        pytest.skip("`make test` builds the C++ example")
    output = subprocess.check_output([program, small_photos], text=True)
    assert f"epoch 1: {96 * 224 * 224 * 3} bytes" in output


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text(), re.MULTILINE)
    return {"", *(re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings)}


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)
            assert not anchor or anchor in anchors_of(page.parent / target), (page, target, anchor)


def blocks_of(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.mark.usefixtures("example_data")
@pytest.mark.parametrize("page", ["concepts", "from-torch", "cache", "loader", "sampling"])
def test_all_examples_of_a_page_run(page):
    for block in blocks_of(f"{page}.md"):
        exec(block, variables := {})
        assert len(variables["loader"]) > 1


@pytest.mark.usefixtures("example_data")
@pytest.mark.parametrize(
    ("page", "name"), [("data", "valid"), ("fields", "batch"), ("images", "batch")]
)
def test_the_first_example_of_a_page_runs(page, name):
    exec(blocks_of(f"{page}.md")[0], variables := {})
    assert len(variables[name]) > 1


def test_the_tutorial_resumes_as_it_says(tmp_path):
    for block in blocks_of("tutorial.md"):
        (tmp_path / block.split()[1]).write_text(block)

    def python(*arguments):
        return subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True
        )

    python("photos.py")
    assert "(16, 32, 32, 3) (16,)" in python("first_batch.py").stdout
    job = "-m", "torch.distributed.run", "--nproc-per-node=2", f"--master-port={free_port()}"
    crashed, resumed = python(*job, "train.py", "--crash"), python(*job, "train.py")
    steps = [re.findall(r"step (\d+), epoch (\d)", run.stdout) for run in (crashed, resumed)]
    assert (crashed.returncode, steps[0][-1]) == (1, ("20", "1"))
    assert (resumed.returncode, steps[1][0], steps[1][-1]) == (0, ("24", "1"), ("48", "2"))


def test_the_reference_is_of_this_source():
    tool = runpy.run_path(str(ROOT / "tools" / "make_reference.py"))
    assert tool["PAGE"].read_text() == tool["page"](), "Run tools/make_reference.py."
