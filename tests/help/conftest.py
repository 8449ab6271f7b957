import pytest
from django.utils.text import slugify

from chat.help.loading import load_samples
from chat.models import Article


@pytest.fixture
def write(db):
    def write(title, body, published=True, **fields):
        slug = slugify(title, allow_unicode=True)
        return Article.objects.create(title=title, slug=slug, body=body, published=published, **fields)

    return write


@pytest.fixture
def samples(db):
    load_samples()
