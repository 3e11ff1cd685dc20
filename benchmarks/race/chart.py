"""The README's chart."""

import html

_LEFT, _LONGEST, _PITCH, _TOP = 270, 400, 22, 34


def draw(bars: list[tuple[str, float, float]], cores: int) -> str:
    """Each bar has a title, a rate and a PSNR."""
    bottom, most = _TOP + _PITCH * len(bars), max(rate for _, rate, _ in bars)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="740" viewBox="0 0 740 {bottom + 28}" '
        'font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        '<text x="10" y="20" font-weight="bold">'
        f"Training images a second on {cores} CPU cores, after the first epoch</text>",
    ]
    for index, (title, rate, psnr) in enumerate(bars):
        y, width = _TOP + _PITCH * index, _LONGEST * rate / most
        colour = "#0072b2" if title.startswith("infeed") else "#777" if psnr >= 40 else "#ccc"
        parts += [
            f'<text x="{_LEFT - 8}" y="{y + 13}" text-anchor="end">{html.escape(title)}</text>',
            f'<rect x="{_LEFT}" y="{y}" width="{width:.0f}" height="17" fill="{colour}"/>',
            f'<text x="{_LEFT + width + 6:.0f}" y="{y + 13}">{rate:,.0f}</text>',
        ]
    note = "A pale bar gives other pixels than torchvision does: under 40 dB."
    parts.append(f'<text x="{_LEFT}" y="{bottom + 16}" fill="#555">{note}</text></svg>\n')
    return "\n".join(parts)
