"""The shop's accent colour, made readable in both themes."""

from PIL.ImageColor import getrgb

Color = tuple[int, ...]

BLACK, WHITE = (0, 0, 0), (255, 255, 255)
# The backgrounds in base.css that are hardest to read on.
LIGHT_GROUND, DARK_GROUND = getrgb("#e9eaee"), getrgb("#2e3037")
READABLE = 4.5


def _luminance(color: Color) -> float:
    red, green, blue = (
        part / 255 / 12.92 if part <= 10 else ((part / 255 + 0.055) / 1.055) ** 2.4 for part in color
    )
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)


def contrast(one: Color, other: Color) -> float:
    """As WCAG 2 defines it."""
    darker, lighter = sorted(map(_luminance, (one, other)))
    return (lighter + 0.05) / (darker + 0.05)


def _ink_on(ground: Color) -> Color:
    return max(WHITE, BLACK, key=lambda ink: contrast(ink, ground))


def _readable(color: Color, ground: Color) -> Color:
    pairs = list(zip(color, _ink_on(ground), strict=True))
    shades = (tuple(round(a + (b - a) * step / 50) for a, b in pairs) for step in range(51))
    return next(shade for shade in shades if contrast(shade, ground) >= READABLE)


def _variables(name: str, color: Color) -> str:
    return f"--{name}:#{bytes(color).hex()};--on-{name}:#{bytes(_ink_on(color)).hex()};"


def stylesheet(accent: str) -> str:
    """`--brand` is the colour as given, for fills. `--accent` is safe as text too."""
    brand = getrgb("#" + accent.removeprefix("#"))
    light, dark = (_variables("accent", _readable(brand, ground)) for ground in (LIGHT_GROUND, DARK_GROUND))
    return (
        f":root{{{_variables('brand', brand)}{light}}}@media (prefers-color-scheme:dark){{:root{{{dark}}}}}"
    )
