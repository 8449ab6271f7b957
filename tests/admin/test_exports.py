import csv
import io
import json

import pytest
from django.utils import timezone

from chat.admin.calls import ToolCallAdmin
from chat.admin.conversations import ConversationAdmin
from chat.admin.exports import as_csv
from chat.models import Conversation, Review, ToolCall
from tests.support.staff import make_exchange, make_staff, readings


@pytest.fixture
def export(script_for):
    http = script_for(make_staff("rita", "Reviewers")).http

    def rows(path, **query):
        response = http.get(f"/admin/chat/{path}", params=query)
        assert response.headers["Content-Disposition"].startswith("attachment")
        if path.endswith(".csv"):
            return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"), newline="")))
        return [json.loads(line) for line in response.text.split("\n")[:-1]]

    return rows


def test_the_filtered_log_comes_whole_in_small_batches(export, dana, omar, monkeypatch):
    now, batches, export_rows = timezone.now(), [], ToolCallAdmin.export_rows
    monkeypatch.setattr(ToolCallAdmin, "export_batch", 2)
    monkeypatch.setattr(
        ToolCallAdmin,
        "export_rows",
        lambda self, batch: batches.append(len(batch)) or export_rows(self, batch),
    )
    # At one instant, so that every batch ends among equals.
    hers = [
        make_exchange(dana, started_at=now, result="=1+1 é", prefetch=True).conversation_id for _ in range(5)
    ]
    make_exchange(omar)
    rows = export("toolcall/export.jsonl", customer="dana")
    assert [row["id"] for row in rows] == [
        call.pk for call in ToolCall.objects.filter(customer=dana).order_by("-pk")
    ]
    assert (rows[0]["arguments"], rows[0]["result"]) == ({"order_id": "A-1042"}, "=1+1 é")
    assert rows[0]["prefetch"] is True
    assert max(batches) == 2
    assert sorted(readings()) == [("rita", "tool_export", pk) for pk in sorted(hers)]
    assert export("toolcall/export.csv", customer="dana")[0]["result"] == "'=1+1 é"


def test_transcripts_and_verdicts_are_exported_with_what_lay_behind_them(export, dana, omar, monkeypatch):
    monkeypatch.setattr(ConversationAdmin, "export_batch", 1)
    hers = make_exchange(dana, "@home?", "Yes,\nat home.").conversation_id
    make_exchange(omar)
    question, reply = export("conversation/export.jsonl", conversation=str(hers))
    assert readings() == [("rita", "transcript_export", hers)]
    assert (question["text"], question["tool_calls"]) == ("@home?", [])
    assert (reply["rating"], reply["tool_calls"][0]["tool"]) == ("down", "get_order")
    assert reply["model_calls"][0]["model"] == "claude-test"
    assert [row["text"] for row in export("conversation/export.csv")][2:] == ["'@home?", "Yes,\nat home."]
    monkeypatch.setattr("chat.admin.conversations.MAX_FOUND", 1)
    assert len(export("conversation/export.jsonl", q="A-1042")) == 4
    Review.objects.filter(conversation=hers).update(verdict="wrong", note="-1")
    [row] = export("review/export.csv", verdict="any")
    assert (row["reply"], row["comment"], row["note"]) == ("Yes,\nat home.", "Not so", "'-1")
    assert row["reasons"] == '["thumbs_down"]'


def test_a_conversation_that_goes_on_during_an_export_is_still_in_it(export, dana, monkeypatch):
    oldest, erased, newest = (make_exchange(dana).conversation_id for _ in range(3))
    export_rows = ConversationAdmin.export_rows

    def meanwhile(self, batch):
        Conversation.objects.filter(pk=oldest).update(updated_at=timezone.now())
        Conversation.objects.filter(pk=erased).delete()
        return export_rows(self, batch)

    monkeypatch.setattr(ConversationAdmin, "export_batch", 1)
    monkeypatch.setattr(ConversationAdmin, "export_rows", meanwhile)
    rows = export("conversation/export.jsonl")
    assert [row["conversation"] for row in rows[::2]] == [str(newest), str(oldest)]


@pytest.mark.parametrize(
    "text", ["=A1", "+1", "-1", "@x", "\t=1", "\r=1", "  =1", "＝1", "a;=f(1);", "a\n-x|y;"]
)
@pytest.mark.parametrize("delimiter", ",;")
def test_no_cell_starts_a_formula_whichever_delimiter_the_spreadsheet_expects(text, delimiter):
    rows = csv.reader(io.StringIO(as_csv([[text, text]]), newline=""), delimiter=delimiter)
    assert not [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@＝"))]
