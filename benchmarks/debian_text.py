"""Real text that does not repeat, from Debian's dictionaries and manuals. It is kept in build/."""

import gzip
import html
import json
import random
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "build" / "text"
_LANGUAGES = "ca cs da de dz el es et eu fi fr gl hi hu id it ja km ko nl pl pt-br ru sl sv tr"
_LANGUAGES += " vi zh-cn zh-tw"
# Each package, with its files of text.
SOURCES = {
    "English": {
        "dict-gcide": "*.dict.dz",
        "dict-wn": "*.dict.dz",
        "dict-foldoc": "*.dict.dz",
        "linux-doc-6.1": "*.rst.gz",
        "perl-doc": "*.pod",
        "postgresql-doc-15": "*.html",
        "python3.11-doc": "*.rst.txt",
        "libreoffice-help-en-us": "*.html",
        "debian-handbook": "en-US/*.html",
    },
    "many languages": {f"libreoffice-help-{code}": "*.html" for code in _LANGUAGES.split()}
    | {f"fortunes-{code}": "*.u8" for code in ("de", "es", "it", "ru", "cs", "pl", "zh", "bg")}
    | {f"manpages-{code}": "*.[1-8].gz" for code in ("de", "fr", "ja", "ru", "uk", "zh", "pl")},
}
_DOCUMENT_CHARACTERS = 4000


def _paragraphs(package: str, pattern: str) -> Iterator[str]:
    """With single spaces, as on the web."""
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(
            ["apt-get", "download", "-qq", package], cwd=scratch, check=True, capture_output=True
        )
        subprocess.run(["dpkg-deb", "-x", *Path(scratch).glob("*.deb"), scratch], check=True)
        for path in sorted(one for one in Path(scratch).rglob(pattern) if one.is_file()):
            with (gzip.open if path.suffix in (".gz", ".dz") else open)(
                path, "rt", encoding="utf-8", errors="ignore"
            ) as file:
                text = file.read()
            if path.suffix == ".html":
                text = html.unescape(
                    re.sub(r"<[^>]*>", "", re.sub(r"</(p|h\d|td|li)>", "\n\n", text))
                )
            text = re.sub(r"\\f[A-Z]|\\", "", text)
            yield from (
                " ".join(one.split())
                for one in re.split(r"\n[ \t]*\n|\n[.%].*|\n(?=\S+\n {4})", text)
            )


def _documents(sources: dict[str, str]) -> Iterator[str]:
    seen, document = {""}, ""
    for source in sources.items():
        for paragraph in _paragraphs(*source):
            if paragraph not in seen:
                seen.add(paragraph)
                document += paragraph + "\n"
            if len(document) >= _DOCUMENT_CHARACTERS:
                yield document
                document = ""


def json_lines(kind: str) -> Path:
    """The first call downloads the packages. No paragraph comes twice."""
    path = FOLDER / f"{kind.replace(' ', '-')}.jsonl"
    if not path.exists():
        texts = list(_documents(SOURCES[kind]))
        random.Random(0).shuffle(texts)
        FOLDER.mkdir(parents=True, exist_ok=True)
        lines = (json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in texts)
        path.write_text("".join(lines), "utf-8")
    return path


def texts_of(kind: str) -> list[str]:
    with json_lines(kind).open("rb") as lines:
        return [json.loads(line)["text"] for line in lines]


if __name__ == "__main__":
    for name in SOURCES:
        print(f"{name}: {json_lines(name).stat().st_size / 1e6:,.0f} MB")
