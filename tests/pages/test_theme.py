import re
from itertools import product

import pytest
from PIL.ImageColor import getrgb

from chat.rendering.theme import BLACK, DARK_GROUND, LIGHT_GROUND, WHITE, contrast, stylesheet


def test_contrast_matches_the_known_values():
    assert contrast(BLACK, WHITE) == pytest.approx(21)
    assert contrast(getrgb("#767676"), WHITE) == pytest.approx(4.54, abs=0.01)


def test_any_accent_is_readable_in_both_themes():
    for digits in product("0369cf", repeat=3):
        colors = map(getrgb, re.findall("#[0-9a-f]{6}", stylesheet("".join(digits))))
        brand, on_brand, light, on_light, dark, on_dark = colors
        pairs = [
            (brand, on_brand),
            (light, on_light),
            (dark, on_dark),
            (light, LIGHT_GROUND),
            (dark, DARK_GROUND),
        ]
        assert min(contrast(*pair) for pair in pairs) >= 4.5, digits
