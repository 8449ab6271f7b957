import re

import pytest
from django.contrib.auth.models import Group
from django.core.management.sql import emit_post_migrate_signal

from chat import roles
from chat.models import ModelCall, Order, Review, Role, ToolCall
from tests.support.staff import make_exchange, make_staff, transcript_path


def migrate():
    emit_post_migrate_signal(0, False, "default")


def granted(name):
    return set(Group.objects.get(name=name).permissions.values_list("codename", flat=True))


def test_migrate_creates_each_group_with_all_its_permissions(db):
    assert {name: granted(name) for name in roles.ROLES} == {
        name: set(codenames) for name, codenames in roles.ROLES.items()
    }


def test_migrate_keeps_an_operators_changes_and_grants_only_what_is_new(db, monkeypatch):
    reviewers = Group.objects.get(name="Reviewers")
    reviewers.permissions.remove(reviewers.permissions.get(codename="export_toolcall"))
    Group.objects.filter(pk=reviewers.pk).update(name="Quality")
    Group.objects.get(name="Support agents").delete()
    before = granted("Quality")
    monkeypatch.setitem(roles.ROLES, "Reviewers", [*roles.ROLES["Reviewers"], "view_reading"])
    migrate()
    assert granted("Quality") == before | {"view_reading"}
    assert not Group.objects.filter(name__in=["Reviewers", "Support agents"]).exists()


def test_a_projects_own_group_of_the_same_name_gains_nothing(db):
    Role.objects.filter(name="Reviewers").delete()
    Group.objects.get(name="Reviewers").permissions.clear()
    migrate()
    assert granted("Reviewers") == set()
    assert "view_review" in granted("Reviewers (support chat)")


@pytest.fixture
def pages(dana):
    reply = make_exchange(dana)
    return {
        "conversations": "/admin/chat/conversation/?q=shipped",
        "transcript": transcript_path(reply.conversation_id),
        "transcript history": transcript_path(reply.conversation_id, "history/"),
        "transcript export": "/admin/chat/conversation/export.csv",
        "tool calls": "/admin/chat/toolcall/",
        "tool call": f"/admin/chat/toolcall/{ToolCall.objects.get().pk}/change/",
        "tool export": "/admin/chat/toolcall/export.jsonl",
        "model calls": "/admin/chat/modelcall/",
        "model call": f"/admin/chat/modelcall/{ModelCall.objects.get().pk}/change/",
        "queue": "/admin/chat/review/",
        "next review": "/admin/chat/review/next/",
        "review": f"/admin/chat/review/{Review.objects.get().pk}/change/",
        "review export": "/admin/chat/review/export.csv",
        "access log": "/admin/chat/reading/",
    }


def open_to(client, user, pages):
    client.force_login(user)
    responses = {name: client.get(path) for name, path in pages.items()}
    assert {response.status_code for response in responses.values()} <= {200, 302, 403}
    return {
        name
        for name, response in responses.items()
        if response.status_code != 403 and "login" not in response.get("Location", "")
    }


def test_each_page_opens_to_those_with_its_permission_only(client, pages, dana):
    reading = {"conversations", "transcript", "transcript history", "tool call"}
    assert open_to(client, make_staff("rita", "Reviewers"), pages) == set(pages) - {"access log"}
    assert open_to(client, make_staff("alex", "Support agents"), pages) == reading
    assert open_to(client, make_staff("olga", "Order managers"), pages) == set()
    # A review shows a transcript, and an export holds what the list does.
    partial = make_staff(
        "pat", None, "view_review", "change_review", "export_toolcall", "change_conversation"
    )
    assert open_to(client, partial, pages) == set()
    dana.groups.set(Group.objects.all())
    assert open_to(client, dana, pages) == set()


@pytest.mark.parametrize("group", ["Support agents", "Order managers"])
def test_no_link_leads_a_role_to_a_page_that_it_may_not_open(client, pages, group):
    client.force_login(make_staff("kai", group))
    paths = [f"/admin/chat/order/{Order.objects.get().pk}/change/", pages["transcript"], pages["tool call"]]
    shown = "".join(client.get(path).text for path in paths)
    assert "dana" in shown
    links = set(re.findall(r'href="(/admin/(?:chat|auth)/[^"]*)', shown))
    assert [link for link in links if client.get(link).status_code == 403] == []


def test_a_call_that_has_lost_its_transcript_needs_the_logs_permission(client, pages):
    ToolCall.objects.update(conversation=None)
    client.force_login(make_staff("alex", "Support agents"))
    assert client.get(pages["tool call"]).status_code == 403


def test_not_even_a_superuser_can_change_a_record(client, pages, sam):
    client.force_login(sam)
    for path in (pages["transcript"], pages["tool call"], pages["model call"]):
        listing = "/".join(path.split("/")[:4])
        for attempt in (path, path.replace("change/", "delete/"), f"{listing}/add/"):
            assert client.post(attempt, {"post": "yes", "name": "x"}).status_code == 403, attempt
    call = ToolCall.objects.get()
    client.post(
        pages["tool calls"], {"action": "delete_selected", "_selected_action": call.pk, "post": "yes"}
    )
    assert ToolCall.objects.get().name == "get_order"
