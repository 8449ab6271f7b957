from io import StringIO
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from chat.help.search import search
from chat.models import Article


@pytest.fixture
def load(db, tmp_path):
    def load(*options, **files):
        for name, content in files.items():
            (tmp_path / f"{name}.md").write_bytes(content if isinstance(content, bytes) else content.encode())
        return (
            call_command("load_articles", str(tmp_path), *options, stdout=(out := StringIO()))
            or out.getvalue()
        )

    return load


def test_every_way_to_write_a_title_gives_the_same_article(load):
    forms = [
        "# Returns\n\nOne.\nTwo.\n",
        "\ufeff# Returns\r\n\r\nOne.\r\nTwo.\r\n",
        "\n\n## **Returns** ##\nOne.\nTwo.",
        "Returns\n=======\nOne.\nTwo.",
        "\ufeff---\r\nTitle: 'Returns'\r\n---\r\nOne.\r\nTwo.",
        "---\ntitle: Returns\n---\n# Returns\nOne.\nTwo.",
        "---\n---\n# Returns\nOne.\nTwo.",
        '+++\ntitle = "Returns"\ndraft = false\n+++\nOne.\nTwo.',
    ]
    load(**{f"form{number}": text for number, text in enumerate(forms)})
    stored = Article.objects.values_list("title", "body", "published")
    assert list(stored) == [("Returns", "One.\nTwo.", True)] * len(forms)


def test_front_matter_sets_the_rest_and_unknown_keys_are_named(load):
    said = load(a="---\ntitle: No\nslug: Ré Turn\nkeywords: [x, y]\ndraft: yes\nlayout: p\n---\n## Why\nSo.")
    stored = Article.objects.values_list("title", "slug", "keywords", "published", "body").get()
    assert stored == ("No", "ré-turn", "x, y", False, "## Why\nSo.")
    assert "Ignored in front matter: layout." in said


def test_a_no_break_space_does_not_spoil_a_heading_or_a_list(load):
    load(a="#\xa0Fees\n##\xa0Post\n-\xa05\xa0kg")
    assert Article.objects.values_list("title", "body").get() == ("Fees", "## Post\n- 5\xa0kg")


def test_subfolders_are_read_but_not_hidden_or_other_files(load, tmp_path):
    for name in ["eu/Tax.MD", ".git/x.md", "._tax.md", "notes.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("# Tax\nIncluded.")
    load()
    assert Article.objects.get().slug == "eu-tax"


def test_all_that_is_not_loaded_is_named_even_in_a_quiet_run(load, tmp_path, capsys):
    (tmp_path / "eu").mkdir()
    for name in ["returns.html", "eu/terms.docx", "FAQ", ".DS_Store"]:
        (tmp_path / name).write_text("<h1>Returns</h1>")
    (tmp_path / "linked").symlink_to(tmp_path / "eu")
    assert "1 added" in load("-v0", a="# A\nText.")
    named = [line.partition(": Not loaded")[0] for line in capsys.readouterr().err.splitlines()]
    assert named == ["FAQ", "eu/terms.docx", "linked", "returns.html"]


@pytest.mark.parametrize("files", [{}, {"untitled": "Text."}])
def test_a_refusal_names_other_documents_too(load, tmp_path, files):
    (tmp_path / "returns.html").write_text("<h1>Returns</h1>")
    with pytest.raises(CommandError, match=r"returns\.html: Not loaded"):
        load(**files)


def test_a_subfolder_that_cannot_be_listed_stops_the_load(load, tmp_path, monkeypatch):
    (tmp_path / "eu").mkdir()
    listing = Path.iterdir

    def list_unless_closed(folder):
        if folder.name == "eu":
            raise PermissionError(13, "Permission denied")
        return listing(folder)

    # A file mode would not stop root.
    monkeypatch.setattr(Path, "iterdir", list_unless_closed)
    with pytest.raises(CommandError, match="eu cannot be read"):
        load(a="# A\nText.")


def test_every_bad_file_is_named_and_nothing_is_written(load):
    bad = {
        "untitled": ("Just text.", "no title"),
        "empty": ("# Title", "no text"),
        "latin": ("# Café\nText".encode("cp1252"), "not UTF-8"),
        "wide": ("# Title\nText".encode("utf-16-le"), "not UTF-8"),
        "colon": ("---\ntitle: a: b\n---\nText", "in its line 1"),
        "unclosed": ("---\ntitle: a\nText", "another below"),
        "listed": ("---\ntitle: [a]\n---\nText", "must be text"),
        "maybe": ("---\ntitle: a\ndraft: maybe\n---\nText", "true or false"),
        "long": ("# Title\n" + "x" * 100_001, "at most 100000"),
        "huge": ("# Title\n" + "x" * 600_000, "too long"),
        "twin": ("---\ntitle: a\nslug: good\n---\nText", "also that of good.md"),
    }
    with pytest.raises(CommandError) as refusal:
        load(good="# Good\nText", **{name: content for name, (content, _) in bad.items()})
    said = dict(line.split(".md: ", 1) for line in str(refusal.value).splitlines()[1:])
    assert [name for name, (_, cause) in bad.items() if cause not in said[name]] == []
    assert not Article.objects.exists()


def test_a_missing_or_empty_folder_is_refused(load, tmp_path):
    with pytest.raises(CommandError, match="holds no"):
        load()
    with pytest.raises(CommandError, match="not a folder"):
        call_command("load_articles", str(tmp_path / "absent"))


def test_a_repeat_changes_only_what_changed(load):
    assert "1 added" in load("--dry-run", a="# A\nKettles.")
    assert "1 added" in load()
    before = Article.objects.values().get()
    assert "1 unchanged" in load()
    assert Article.objects.values().get() == before
    assert "1 updated" in load(a="# A\nToasters.")
    assert ([hit.article.pk for hit in search("toaster")], search("kettle")) == ([before["id"]], [])


def test_a_folder_costs_the_same_queries_whatever_its_size(load):
    def queries(count):
        with CaptureQueriesContext(connection) as captured:
            load(**{f"a{number}": f"# A\nOne of {count}." for number in range(count)})
        return len(captured)

    assert queries(2) == queries(20)


def test_an_edit_in_the_admin_is_replaced_only_on_request(load):
    load(a="# A\nFirst.")
    Article.objects.update(body="By staff.")
    assert "1 kept" in load()
    with pytest.raises(CommandError, match="edited in the admin"):
        load(a="# A\nSecond.", b="# B\nNew.")
    assert Article.objects.get().body == "By staff."
    load("--overwrite")
    assert Article.objects.get(slug="a").body == "Second."


def test_an_article_whose_file_is_gone_is_unpublished_only_on_request(load, write, tmp_path):
    write("By staff", "Text.")
    load(a="# A\nText.", b="# B\nText.")
    (tmp_path / "b.md").unlink()
    assert "stay published" in load()
    load("--unpublish-missing")
    assert Article.objects.get(published=False).title == "B"
    load(b="# B\nText.")
    assert Article.objects.published().count() == 3


def test_the_demo_gets_its_articles_unless_the_shop_has_some(db):
    call_command("seed_demo", stdout=StringIO())
    assert {article.slug for article in Article.objects.published()} == {"shipping", "returns", "payment"}
    Article.objects.exclude(slug="payment").delete()
    call_command("seed_demo", stdout=StringIO())
    assert Article.objects.count() == 1
