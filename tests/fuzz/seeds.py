"""First inputs for each fuzzer."""

import bz2
import gzip
import io
import json
import lzma
import struct
import tarfile
import zipfile

import numpy as np
import pyarrow
from PIL import Image
from tokenizers import (
    AddedToken,
    BertWordPieceTokenizer,
    Regex,
    Tokenizer,
    models,
    normalizers,
    pre_tokenizers,
    processors,
)


def saved(picture, kind, **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def jpeg():
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (5, 6, 3), np.uint8))
    picture = picture.resize((41, 27), Image.Resampling.BICUBIC)
    exif = Image.Exif()
    exif[0x0112] = 6
    variants = [
        {"subsampling": 0, "quality": 100},
        {"subsampling": 1, "optimize": True, "exif": exif},
        {"subsampling": 2, "restart_marker_blocks": 2},
        {"progressive": True},
    ]
    for mode in ("RGB", "L", "CMYK"):
        for options in variants:
            yield saved(picture.convert(mode), "JPEG", **options)
    # Enough data for many stretches.
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (72, 88, 3), np.uint8))
    for options in ({"optimize": True}, {"restart_marker_blocks": 2}):
        yield saved(noise, "JPEG", quality=92, **options)


def image():
    picture = Image.radial_gradient("L").resize((13, 9))
    for kind in ("PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM"):
        for mode in ("RGB", "L", "1", "P")[: 3 if kind == "PPM" else 4]:
            yield saved(picture.convert(mode), kind)


def webdataset():
    for format in (tarfile.PAX_FORMAT, tarfile.GNU_FORMAT, tarfile.USTAR_FORMAT):
        with tarfile.open(fileobj=(file := io.BytesIO()), mode="w", format=format) as tar:
            for name in ("a.cls", "a.txt", "long/" * 25 + "b.jpg"):
                (info := tarfile.TarInfo(name)).size = 1
                tar.addfile(info, io.BytesIO(b"7"))
            np.save(array := io.BytesIO(), np.ones((2, 3), ">i2", "F"))
            (info := tarfile.TarInfo("a.npy")).size = array.tell()
            tar.addfile(info, io.BytesIO(array.getvalue()))
            link = tarfile.TarInfo("c.cls")
            link.type, link.linkname = tarfile.LNKTYPE, "a.cls"
            tar.addfile(link)
        yield file.getvalue()[:7168]


def tfrecord():
    def field(number, content):
        return bytes([number << 3 | 2, len(content)]) + content

    lists = {
        b"a": field(1, field(1, b"xy")),
        b"b": field(2, field(1, bytes(8))),
        b"c": field(3, b"\x08\x05"),
    }
    yield field(1, b"".join(field(1, field(1, k) + field(2, v)) for k, v in lists.items()))


def arrayrecord():
    records = [*tfrecord(), b"raw"]
    parts = bytes(map(len, records)), b"".join(records)
    yield bytes([2, 0, 2]) + b"".join(parts)
    for codec in ("zstd", "brotli"):
        sizes, values = (
            bytes([len(one)]) + pyarrow.compress(one, codec, asbytes=True) for one in parts
        )
        yield bytes([2, ord(codec[0]), len(sizes)]) + sizes + values


def mds():
    values = {
        "int": bytes(8),
        "str": b"text",
        "json": b'{"a": [1]}',
        "str_float": b"1.5",
        "ndarray": b"\x08\x04\x02ab",
        "ndarray:uint8:2": b"ab",
        "pil": np.uint32([1, 1, 1]).tobytes() + b"Lx",
        "list[png]": np.uint32([0, 1, 2]).tobytes() + b"ab",
    }
    columns = {"column_names": list("abcdefgh"), "column_encodings": list(values)}
    header = json.dumps(columns | {"column_sizes": [8] + [None] * 7}).encode()
    record = np.uint32(list(map(len, values.values()))[1:]).tobytes() + b"".join(values.values())
    starts = 16 + len(header) + len(record) * np.arange(3)
    yield np.uint32([2, *starts]).tobytes() + header + record * 2


def csv():
    yield b'\xef\xbb\xbfTitle\r\n\r\ntext,label,\r\n"a ""b""\nc",1.5e3,\r\nd,True,\r\n'
    yield b"sep=;\n# note\na; b\ncaf\xe9; 1,5\n"
    yield b'a,b\n"[[1, 2], [3 4.5]]","(1,)"\n,\n1,2\n'


def tsv():
    yield b'text\tlabel\n"open\t1\n"a ""b"""\t0\n'


def jsonl():
    yield b'{"a": [[1, 2.5], [3, 4]], "b": {"c": null}}\r\n\n{"d": "\\u00e9"}'
    yield b'{"e": 18446744073709551615}'
    yield b'[{"a": NaN, "b": "\\ud83d"},\n {"a": 100000000000000000000}]'
    yield b'{"a": {"0": 1, "1": 2}, "b": {"0": "x", "1": null}}'
    yield b'{\n"columns": ["a", 0], "data": [[1, -Infinity]]}'


def text():
    for compress in (gzip.compress, bz2.compress, lzma.compress):
        yield compress(b"a\nb\n")
    yield pyarrow.compress(b"a\nb\n", "zstd", asbytes=True)
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.txt", "a\nb\n")
    yield file.getvalue()
    yield "one\r\rtwo é\n".encode("utf-8-sig")


def wordpiece():
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "##b", "é", "中"]
    sample = "\0ab [MASK] Ább, 中한 İ\u0301\u0316".encode()
    yield "\n".join(tokens).encode() + sample
    tokenizer = BertWordPieceTokenizer({token: number for number, token in enumerate(tokens)})
    yield tokenizer.to_str().encode() + sample


def pipeline(model, normalizer, pre_tokenizer):
    tokenizer = Tokenizer(model)
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
    tokenizer.add_special_tokens(["<s>", AddedToken("<m>", lstrip=True, normalized=True)])
    tokenizer.post_processor = processors.TemplateProcessing(
        "<s> $A", "$A <s> $B:1", [("<s>", tokenizer.token_to_id("<s>"))]
    )
    return (tokenizer.to_str() + "\0ab  abb's <m>1\n\na e\u0301中<s>▁b").encode()


def bpe():
    def model(space, **options):
        tokens = ["<unk>", "a", "b", space, "ab", space + "ab", "bb"]
        merges = [("a", "b"), (space, "ab"), ("b", "b")]
        return models.BPE({token: n for n, token in enumerate(tokens)}, merges, **options)

    words = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    split = pre_tokenizers.Split(Regex(words + r"|\s*[\r\n]+|\s+(?!\S)|\s+"), "isolated")
    bare = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    yield pipeline(model("Ġ"), None, pre_tokenizers.ByteLevel())
    yield pipeline(
        model("Ġ", ignore_merges=True), normalizers.NFC(), pre_tokenizers.Sequence([split, bare])
    )
    marks = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    yield pipeline(model("▁", unk_token="<unk>", fuse_unk=True), marks, None)
    yield pipeline(model("▁", unk_token="<unk>"), None, pre_tokenizers.Metaspace(split=False))


def unigram():
    pieces = [("<unk>", 0.0), ("▁", -1.0), ("a", -2.0), ("▁ab", -2.5), ("b", -3.0)]
    units = np.zeros(128, np.uint32)  # A trie that turns "e" into "a".
    units[ord("e")], units[ord("e") ^ 1] = 1 << 10 | 0x100 | ord("e"), 1 << 31
    table = normalizers.Precompiled(struct.pack("<I", units.nbytes) + units.tobytes() + b"a\0")
    steps = [table, normalizers.Strip(), normalizers.Replace(Regex(" {2,}"), " ")]
    yield pipeline(
        models.Unigram(pieces, 0), normalizers.Sequence(steps), pre_tokenizers.Metaspace()
    )
    splits = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    yield pipeline(models.Unigram(pieces, 0), None, pre_tokenizers.Sequence(splits))


def tokens():
    header = struct.pack("<9sQBQQ", b"MMIDIDX\0\0", 1, 8, 3, 3)
    yield bytes([12]) + header + struct.pack("<3i3q3q", 1, 2, 3, 0, 2, 6, 0, 2, 3)
    yield bytes([255]) + struct.pack("<3i", 20240520, 1, 2).ljust(1028, b"\0")


def annotations():
    yield (
        b'\0{"images": [{"id": 1, "file_name": "a.pgm", "width": 9, "height": "9"}], "annotations":'
        b' [{"id": 2, "image_id": 1, "category_id": 3, "bbox": [1, 2, 3, 4.5], "iscrowd": 0}],'
        b' "categories": [{"id": 3, "name": "cat"}]}'
    )
    sides = b"<xmin>1</xmin><ymin>2</ymin><xmax>3</xmax><ymax>4.5</ymax>"
    cat = b"<object><name>cat</name><bndbox>%s</bndbox></object>" % sides
    yield b"\1<annotation><size><width>9</width><height>9</height></size>%s</annotation>" % cat
    yield b"\0020 0.5 0.5 0.2 1.003\r\n1 0.1 0.1 0 0\n"
    yield b"\3names:\n  0: cat\n  1: 'dog'\n"
    yield b"\3nc: 1\nnames: [cat]\n"
    yield b'\4{"audio_filepath": "a.wav", "offset": 1, "duration": "2", "text": "so"}\n'
    yield (
        b'\5{"type": "MonoCut", "start": 0, "duration": 1, "channel": 0, "supervisions": [{"text":'
        b' "so", "start": 0}], "recording": {"sources": [{"type": "file", "channels": [0, 1]}]}}'
    )
    yield b"\6a sph2pipe -f wav -c 1 a.sph |\nb flac -c -d -s b.flac |\n"
    yield b"\7u a 0.5 -1 B\n"
    yield b"\10a|So|so\n"
    yield b"\0111-2-3 SO\n"


def audio():
    import soundfile

    tone = np.sin(np.arange(400) / 5)[:, None] * (0.5, 0.25)
    kinds = [(format, None) for format in ("WAV", "RF64", "AIFF", "NIST", "FLAC", "MP3", "OGG")]
    for format, subtype in [*kinds, ("WAV", "FLOAT"), ("OGG", "OPUS")]:
        soundfile.write(file := io.BytesIO(), tone, 8000, subtype, format=format)
        yield file.getvalue()
