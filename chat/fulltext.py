"""The database's own full-text search: FTS5 on SQLite, a GIN index on PostgreSQL.

Triggers keep an index current, so raw SQL, bulk writes and cascades cannot leave it behind. It is installed
after every `migrate` rather than by a migration, because SQLite drops a table's triggers when it alters it.
"""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any, Literal

from django.db import connection, connections, models, transaction
from django.db.backends.utils import CursorWrapper
from django.db.models.expressions import RawSQL

from chat.models import Message
from chat.text import clean_text

MAX_TYPED_LENGTH = 300
MIN_PREFIX_LENGTH = 4

# Thai, Japanese and Chinese have no spaces, so each character counts as a word.
UNSPACED = r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]"
# Python and PostgreSQL both apply these to decomposed text, so that the two databases see the same words.
_ACCENTS = r"[\u0300-\u036f]"
_PUNCTUATION = r"\u0001-/:-@\[-`{-\u007f"
# Further punctuation, symbols and emoji
_MARKS = r"\u0080-\u00bf\u060c\u061f\u0964\u2000-\u2bff\u3000-\u303f\ufe00-\ufeff\U0001f000-\U0001faff"
_STEPS = [
    (_ACCENTS, ""),
    (f"[{_PUNCTUATION}{_MARKS}]", " "),
    # A1042 is A-1042.
    (f"([0-9]+|{UNSPACED})", r" \1 "),
]
_ASCII = bytes(range(128))
_ASCII_CUTS = re.sub(f"[{_PUNCTUATION}]", " ", bytes(range(256)).decode("latin-1")).encode("latin-1")


def split(text: str, form: Literal["NFKC", "NFKD"] = "NFKC") -> list[str]:
    """The words of a text in lower case, with their accents."""
    return _spaced(text, form).split()


def words(text: str) -> str:
    """The words of a text as an index holds them, separated by single spaces."""
    text = _spaced(text, "NFKD")
    return " ".join((text if text.isascii() else re.sub(_ACCENTS, "", text)).split())


def _spaced(text: str, form: Literal["NFKC", "NFKD"]) -> str:
    """Cuts as `_STEPS` does. It runs for every stored message, so a table does most of the work."""
    encoded = unicodedata.normalize(form, clean_text(text)).encode()
    text, others = encoded.translate(_ASCII_CUTS).decode(), encoded.translate(None, _ASCII).decode()
    for mark in set(re.findall(f"[{_MARKS}]", others)):
        text = text.replace(mark, " ")
    if re.search(UNSPACED, others):
        text = " ".join(re.split(f"({UNSPACED})", text))
    # This is searched for much faster than "[0-9]+".
    return " ".join(re.split("([0-9][0-9]*)", text)).lower()


@dataclass(frozen=True)
class Index:
    model: type[models.Model]
    column: str
    # SQL that says whether `{row}` belongs in the index.
    condition: str = "TRUE"

    @property
    def table(self) -> str:
        return self.model._meta.db_table

    @property
    def name(self) -> str:
        return f"{self.table}_fulltext"

    def install(self, using: str) -> bool:
        """Create and fill the index, unless it is as this code would make it. False if there is no table."""
        database = connections[using]
        if self.table not in database.introspection.table_names():
            return False
        with transaction.atomic(using), database.cursor() as cursor:
            (self._install_fts5 if database.vendor == "sqlite" else self._install_gin)(cursor)
        return True

    def _install_fts5(self, cursor: CursorWrapper) -> None:
        name, column = self.name, self.column
        was, now = self.condition.format(row="old"), self.condition.format(row="new")
        add = f"INSERT INTO {name}(rowid, words) SELECT new.id, chat_words(new.{column})"
        remove = f"INSERT INTO {name}({name}, rowid, words) SELECT 'delete', old.id, chat_words(old.{column})"
        bodies = {
            # FTS5 removes a row by its words, so a change in how they are cut needs a fresh index.
            "INSERT": f"BEGIN {add} WHERE {now} /* {unicodedata.unidata_version} {_STEPS} */; END",
            "DELETE": f"BEGIN {remove} WHERE {was}; END",
            "UPDATE": f"WHEN ({was}) <> ({now}) OR ({now}) AND old.{column} <> new.{column} "
            f"BEGIN {remove} WHERE {was}; {add} WHERE {now}; END",
        }
        triggers = {
            f"{name}_{event}": f"CREATE TRIGGER {name}_{event} AFTER {event} ON {self.table} {body}"
            for event, body in bodies.items()
        }
        cursor.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'")
        if triggers.items() <= dict(cursor.fetchall()).items():
            return
        cursor.execute(f"DROP TABLE IF EXISTS {name}")
        # It keeps no copy of the text, which stays in the model's table.
        cursor.execute(f"CREATE VIRTUAL TABLE {name} USING fts5(words, content='', tokenize='ascii')")
        cursor.execute(f"{add} FROM {self.table} AS new WHERE {now}")
        for trigger, definition in triggers.items():
            cursor.execute(f"DROP TRIGGER IF EXISTS {trigger}")
            cursor.execute(definition)

    def _install_gin(self, cursor: CursorWrapper) -> None:
        """A stored vector, unknown to the model: with an index on an expression, a phrase or a common word
        would parse every candidate's text again."""
        name, table, text = self.name, self.table, f"normalize(new.{self.column}, NFKD)"
        for pattern, replacement in _STEPS:
            text = f"regexp_replace({text}, '{pattern}', '{replacement}', 'g')"
        vector = f"CASE WHEN {self.condition.format(row='new')} THEN to_tsvector('simple', {text}) END"
        body = f"BEGIN new.fulltext := {vector}; RETURN new; END"
        cursor.execute(
            "SELECT prosrc FROM pg_trigger JOIN pg_proc ON pg_proc.oid = tgfoid "
            "WHERE tgrelid = %s::regclass AND tgname = %s",
            [table, name],
        )
        if cursor.fetchone() == (body,):
            return
        for statement in (
            "SET CONSTRAINTS ALL IMMEDIATE",
            f"DROP FUNCTION IF EXISTS {name} CASCADE",
            f"ALTER TABLE {table} DROP COLUMN IF EXISTS fulltext, ADD COLUMN fulltext tsvector",
            # Kept in the row: fetching each candidate's vector from elsewhere is many times slower.
            f"ALTER TABLE {table} ALTER COLUMN fulltext SET STORAGE MAIN",
            f"UPDATE {table} AS new SET fulltext = {vector}",
            # Every search reads the whole list of pending entries, which by default grows to 4 MB.
            f"CREATE INDEX {name} ON {table} USING gin (fulltext) WITH (gin_pending_list_limit = 256) "
            "WHERE fulltext IS NOT NULL",
            f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $${body}$$",
            f"CREATE TRIGGER {name} BEFORE INSERT OR UPDATE ON {table} "
            f"FOR EACH ROW EXECUTE FUNCTION {name}()",
        ):
            cursor.execute(statement)

    def matching(self, typed: str) -> RawSQL | list[int]:
        """The ids of the rows that hold all that was typed, as a value for `pk__in`."""
        phrases = _phrases(typed)
        if not phrases:
            return []
        if connection.vendor == "sqlite":
            query = " ".join(f'"{phrase}"' + "*" * is_prefix for phrase, is_prefix in phrases)
            return RawSQL(f"SELECT rowid FROM {self.name} WHERE {self.name} MATCH %s", [query])
        query = " & ".join(f"'{phrase}'" + ":*" * is_prefix for phrase, is_prefix in phrases)
        return RawSQL(f"SELECT id FROM {self.table} WHERE fulltext @@ to_tsquery('simple', %s)", [query])

    def purge(self) -> None:
        """Rewrite the index without the words of removed text.

        Searches stop finding such text at once, but both databases keep its words in the index's pages.
        This reads the whole index, so call it once after a batch, and outside a transaction if others write.
        """
        with connection.cursor() as cursor:
            if connection.vendor != "sqlite":
                concurrently = "" if connection.in_atomic_block else "CONCURRENTLY"
                cursor.execute(f"REINDEX INDEX {concurrently} {self.name}")
                return
            # In short steps, between which others may write. A negative size starts a merge of everything.
            pages, before = -500, -2
            while connection.connection.total_changes - before >= 2:
                before = connection.connection.total_changes
                cursor.execute(f"INSERT INTO {self.name}({self.name}, rank) VALUES ('merge', %s)", [pages])
                pages = 500


def _phrases(typed: str) -> list[tuple[str, bool]]:
    """Each run of words that must stand together, and whether a longer word may match it."""
    found = []
    for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', typed[:MAX_TYPED_LENGTH]):
        if phrase := words(quoted or bare):
            found.append((phrase, not quoted and phrase.isalpha() and len(phrase) >= MIN_PREFIX_LENGTH))
    return found


# A running reply is rewritten every few seconds; it is indexed once, when it ends.
MESSAGES = Index(Message, "text", "{row}.state <> 'streaming'")


def search_messages(messages: models.QuerySet[Message], typed: str) -> models.QuerySet[Message]:
    """Those that hold every word, whatever its case and accents. Quotes ask for an exact phrase."""
    return messages.filter(pk__in=MESSAGES.matching(typed))


def install(using: str, **signal: Any) -> None:
    MESSAGES.install(using)


def prepare_connection(connection: Any, **signal: Any) -> None:
    if connection.vendor == "sqlite":
        connection.connection.create_function("chat_words", 1, words, deterministic=True)
