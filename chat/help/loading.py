"""Loads a folder of articles: all of it, or nothing."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from django.db import transaction

from chat.help import files, index
from chat.models import Article

SAMPLES = Path(__file__).parent / "samples"
SUFFIXES = (".md", ".markdown")
FIELDS = ("title", "body", "keywords", "published")


class LoadRefused(Exception):
    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))


@dataclass
class Summary:
    counts: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    # A line for each file that is not an article.
    skipped: list[str] = field(default_factory=list)


def load(
    folder: Path, *, overwrite: bool = False, unpublish_missing: bool = False, dry_run: bool = False
) -> Summary:
    summary = Summary()
    read = _read_folder(folder, summary)
    stored = Article.objects.in_bulk(field_name="slug")
    changed, conflicts = [], []
    for slug, (name, new) in read.items():
        old = stored.pop(slug, None)
        new.loaded_as = _digest(new)
        if old is None:
            outcome = "added"
        elif _digest(old) == new.loaded_as:
            outcome = "unchanged"
        elif overwrite or _digest(old) == old.loaded_as:
            outcome = "updated"
        elif new.loaded_as == old.loaded_as:
            outcome = "kept"
            summary.notes.append(f"{name}: Kept the admin's newer version. --overwrite replaces it.")
        else:
            conflicts.append(f'{name}: "{old.title}" was edited in the admin. --overwrite replaces it.')
            continue
        summary.counts[outcome] += 1
        if old is None or outcome == "updated" or old.loaded_as != new.loaded_as:
            changed.append(new)
    if conflicts:
        raise LoadRefused(*conflicts, *summary.skipped)

    missing = [article for article in stored.values() if article.loaded_as and article.published]
    if unpublish_missing:
        for article in missing:
            untouched = _digest(article) == article.loaded_as
            article.published = False
            # So that the file's return publishes it again.
            article.loaded_as = _digest(article) if untouched else article.loaded_as
            summary.counts["unpublished"] += 1
        changed += missing
    elif missing:
        summary.notes.append(
            f'{len(missing)} loaded earlier, such as "{missing[0]}", had no file here and stay published. '
            "--unpublish-missing withdraws them."
        )
    if not dry_run:
        _store(changed)
    return summary


@transaction.atomic
def _store(articles: list[Article]) -> None:
    for article in articles:
        article.pk = None
    Article.objects.bulk_create(
        articles,
        batch_size=500,
        update_conflicts=True,
        unique_fields=["slug"],
        update_fields=[*FIELDS, "loaded_as", "updated_at"],
    )
    index.rebuild(articles)


def load_samples() -> None:
    """Never among a shop's own articles, where the assistant would quote made-up policies."""
    if not Article.objects.exists():
        load(SAMPLES)


def _read_folder(folder: Path, summary: Summary) -> dict[str, tuple[str, Article]]:
    """By slug, each article with its file's name."""
    if not folder.is_dir():
        raise LoadRefused(f"{folder} is not a folder.")
    read: dict[str, tuple[str, Article]] = {}
    problems: list[str] = []
    ignored_keys: set[str] = set()
    for path in sorted(_entries(folder)):
        name = path.relative_to(folder)
        if path.is_dir():
            summary.skipped.append(f"{name}: Not loaded, because links to folders are not followed.")
            continue
        if path.suffix.lower() not in SUFFIXES:
            summary.skipped.append(f"{name}: Not loaded. If it is an article, save it as Markdown (.md).")
            continue
        try:
            article, ignored = files.read(path, name.with_suffix("").as_posix())
        except files.BadFile as problem:
            problems.append(f"{name}: {problem}")
            continue
        if article.slug in read:
            problems.append(f'{name}: Its slug "{article.slug}" is also that of {read[article.slug][0]}.')
        read[article.slug] = str(name), article
        ignored_keys |= ignored
    if problems:
        raise LoadRefused(*problems, *summary.skipped)
    if not read:
        raise LoadRefused(f"{folder} holds no {' or '.join(SUFFIXES)} file.", *summary.skipped)
    if ignored_keys:
        summary.notes.append(f"Ignored in front matter: {', '.join(sorted(ignored_keys))}.")
    return read


def _entries(folder: Path) -> Iterator[Path]:
    """All that is not hidden, with each subfolder's entries in its place."""
    try:
        visible = [path for path in folder.iterdir() if not path.name.startswith(".")]
    except OSError as error:
        raise LoadRefused(f"{folder} cannot be read: {error.strerror}.") from None
    for path in visible:
        if path.is_dir() and not path.is_symlink():
            yield from _entries(path)
        else:
            yield path


def _digest(article: Article) -> str:
    return hashlib.sha256(json.dumps([getattr(article, name) for name in FIELDS]).encode()).hexdigest()
