"""Writes src/text/unicode_tables.inc, by asking `tokenizers` about every code point.

That library mixes tables of several Unicode versions, so no one version of Unicode gives its ids.
"""

import textwrap
import unicodedata
from pathlib import Path

import regex
import tokenizers
from tokenizers import normalizers, pre_tokenizers

CODES = [code for code in range(0x110000) if not 0xD800 <= code < 0xE000]
HANGUL = range(0xAC00, 0xD7A4)  # These decompose by arithmetic.


def only(step):
    steps = ("clean_text", "handle_chinese_chars", "strip_accents", "lowercase")
    return normalizers.BertNormalizer(**{name: name == step for name in steps}).normalize_str


clean, space_out, strip, lower = map(
    only, ("clean_text", "handle_chinese_chars", "strip_accents", "lowercase")
)
decompose = normalizers.NFD().normalize_str
split = pre_tokenizers.BertPreTokenizer().pre_tokenize_str


def traits(letter):
    """The flags of `Trait` in src/text/unicode.h, and the combining class."""
    whole = decompose(letter) == letter
    pieces = len(split(f"a{letter}a"))
    flags = [
        clean(letter) == "",
        pieces == 2,
        pieces == 3,
        space_out(letter) != letter,
        whole and strip(letter) == "",
        not whole,
        lower(letter) != letter,
    ]
    # The lowest class and the highest, around it, show whether it takes part in the ordering.
    combines = whole and any(
        decompose(pair) != pair for pair in (letter + "\u0334", "\u0345" + letter)
    )
    assert not combines or unicodedata.combining(letter)
    return sum(flag << bit for bit, flag in enumerate(flags)), unicodedata.combining(
        letter
    ) if combines else 0


compose = normalizers.NFC().normalize_str
EVERY_LETTER = "".join(map(chr, CODES))
# In the order of `Grapheme` in src/text/unicode.h. The last that matches counts.
GRAPHEMES = [
    *(f"GCB={name}" for name in ("CR", "LF", "Control", "Prepend", "Regional_Indicator")),
    *(f"GCB={name}" for name in ("L", "V", "T", "LV", "LVT")),
    *("Extended_Pictographic", "InCB=Consonant", "GCB=SpacingMark", "GCB=Extend"),
    *("InCB=Extend", "InCB=Linker", "GCB=ZWJ"),
]


def matched(pattern):
    """The characters that the library's regular expressions find."""
    kept = normalizers.Replace(tokenizers.Regex(f"[^{pattern}]+"), "")
    return set(kept.normalize_str(EVERY_LETTER))


def compositions():
    parts = ((letter, unicodedata.decomposition(letter).split()) for letter in EVERY_LETTER)
    pairs = (
        (chr(int(pair[0], 16)) + chr(int(pair[1], 16)), letter)
        for letter, pair in parts
        if len(pair) == 2 and not pair[0].startswith("<")
    )
    return sorted(pair + letter for pair, letter in pairs if compose(pair) == letter)


def properties():
    """The flags of `Category` in src/text/unicode.h, and the `Grapheme`, of each character."""
    digits = pre_tokenizers.Digits(individual_digits=True).pre_tokenize_str
    spaces = matched(r"\s")
    assert spaces == {letter for letter in EVERY_LETTER if len(split(f"a{letter}a")) == 2}
    seconds = {pair[1] for pair in compositions()}
    seconds |= set(map(chr, [*range(0x1161, 0x1176), *range(0x11A8, 0x11C3)]))
    flags = [
        *map(matched, (r"\p{Lu}\p{Lt}", r"\p{Ll}", r"\p{Lm}\p{Lo}", r"\p{M}", r"\p{N}")),
        spaces,
        {letter for letter in EVERY_LETTER if len(digits(f"a{letter}")) == 2},
        seconds | {letter for letter in EVERY_LETTER if compose(letter) != letter},
    ]
    graphemes = {
        letter: number
        for number, name in enumerate(GRAPHEMES, 1)
        for letter in regex.findall(rf"\p{{{name}}}", EVERY_LETTER)
    }
    return lambda letter: (
        sum((letter in have) << bit for bit, have in enumerate(flags)),
        graphemes.get(letter, 0),
    )


def runs_of(describe):
    last = None
    for code in CODES:
        if (found := describe(chr(code))) != last:
            yield code, *(last := found)


def table(name, kind, rows):
    cells = ", ".join("{" + ",".join(f"0x{value:X}" for value in row) + "}" for row in rows)
    return f"\nconstexpr {kind} {name}[] = {{\n{textwrap.fill(cells, 100)}}};\n"


def main():
    def mappings(change):
        letters = (chr(code) for code in CODES if code not in HANGUL)
        return [map(ord, letter + change(letter)) for letter in letters if change(letter) != letter]

    (Path(__file__).parents[1] / "src" / "text" / "unicode_tables.inc").write_text(
        f"// Made by tools/make_unicode_tables.py, from tokenizers {tokenizers.__version__}.\n"
        + table("kRuns", "Run", runs_of(traits))
        + table("kPropertyRuns", "Run", runs_of(properties()))
        + table("kCompositions", "Composition", [map(ord, one) for one in compositions()])
        + table("kDecompositions", "Mapping", mappings(decompose))
        + table("kLowerCases", "Mapping", mappings(lower))
    )


if __name__ == "__main__":
    main()
