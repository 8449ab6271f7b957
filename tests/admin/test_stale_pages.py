"""Each admin page that writes, opened before somebody else's change."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from allauth.account.models import EmailAddress
from django.contrib.auth.models import Group, Permission, User
from django.db import connection
from django.test import Client
from django.utils import timezone

from chat import limits
from chat.models import Article, Controls, Order
from tests.admin.forms import submit
from tests.admin.test_stale_forms import changes
from tests.support.staff import make_staff

CONTROLS, ARTICLES = "/admin/chat/controls/1/change/", "/admin/chat/article/"


@pytest.fixture(autouse=True)
def _signed_in(client, sam):
    client.force_login(sam)


@pytest.fixture
def article():
    return Article.objects.create(title="Fees", slug="fees", body="One.\n\nTwo.", published=True)


@pytest.fixture
def alex():
    return make_staff("alex", "Support agents")


def pass_midnight(monkeypatch):
    tomorrow = limits.today() + timedelta(days=1)
    monkeypatch.setattr(limits, "today", lambda: tomorrow)


def test_older_controls_do_not_switch_the_assistant_back_on(client):
    page = client.get(CONTROLS)
    submit(client, client.get(CONTROLS), assistant_on=None)
    refused = submit(client, page, budget="5")
    assert changes(refused) == [("The assistant answers", "No", "")]
    submit(client, refused)
    assert Controls.objects.values_list("assistant_on", "budget").get() == (False, 5)


@pytest.mark.parametrize("stored", [None, 50])
def test_a_budget_from_before_midnight_is_not_saved_for_the_next_day(client, monkeypatch, stored):
    Controls.objects.create(pk=1, budget=stored, budget_day=limits.today())
    page = client.get(CONTROLS)
    pass_midnight(monkeypatch)
    refused = submit(client, page, budget="50.00", assistant_on=None)
    assert changes(refused) == [(f"Budget for {limits.today()} (US$)", "(empty)", "50.00")]
    submit(client, refused)
    assert Controls.objects.values_list("assistant_on", "budget").get() == (False, None)


def test_midnight_is_no_obstacle_to_a_form_without_a_budget(client, monkeypatch):
    page = client.get(CONTROLS)
    pass_midnight(monkeypatch)
    assert submit(client, page, assistant_on=None).status_code == 302


def test_a_warning_sent_during_a_save_is_not_forgotten(client, monkeypatch):
    def warn_meanwhile(text):
        Controls.objects.update(warned_about="today")
        return text

    monkeypatch.setattr("chat.admin.controls.clean_text", warn_meanwhile)
    submit(client, client.get(CONTROLS), budget="5")
    assert Controls.objects.values_list("budget", "warned_about").get() == (5, "today")


def test_the_controls_open_for_those_who_may_only_look(client):
    client.force_login(make_staff("vic", None, "view_controls"))
    assert client.get(CONTROLS).status_code == 200


def test_an_older_article_form_neither_undoes_an_edit_nor_publishes_again(client, article):
    page = client.get(f"{ARTICLES}{article.pk}/change/")
    submit(client, page, body="Corrected.", published=None)
    refused = submit(client, page, keywords="costs")
    assert changes(refused) == [("Body", "Corrected.", ""), ("Published", "No", "")]
    submit(client, refused)
    assert Article.objects.values_list("body", "keywords", "published").get() == (
        "Corrected.",
        "costs",
        False,
    )


@pytest.mark.parametrize(("bodies", "statuses"), [("ABCD", [302, 409, 409, 409]), ("AAAA", [302] * 4)])
def test_of_saves_at_the_same_moment_one_is_stored(transactional_db, client, article, bodies, statuses):
    page, together = client.get(f"{ARTICLES}{article.pk}/change/"), Barrier(len(bodies))

    def save(body):
        tab = Client()
        tab.handler, tab.cookies["sessionid"] = client.handler, client.cookies["sessionid"].value
        together.wait()
        try:
            # The form cleans the spaces away, so only its receipt tells a repeat from a conflict.
            return submit(tab, page, body=body, keywords="a  b").status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(len(bodies)) as pool:
        answers = list(pool.map(save, bodies))
    assert sorted(answers) == statuses
    assert Article.objects.get().body == bodies[answers.index(302)]


def test_an_older_user_form_neither_reactivates_nor_gives_back_a_role(client, alex):
    page = client.get(f"/admin/auth/user/{alex.pk}/change/")
    User.objects.filter(pk=alex.pk).update(is_active=False)
    alex.groups.clear()
    refused = submit(client, page, first_name="Alex")
    assert changes(refused) == [("Active", "No", ""), ("Groups", "(empty)", "")]
    submit(client, refused)
    saved = User.objects.values_list("first_name", "is_active", "groups").get(pk=alex.pk)
    assert saved == ("Alex", False, None)


def test_a_sign_in_or_a_new_password_does_not_make_a_user_form_stale(client, alex):
    page = client.get(f"/admin/auth/user/{alex.pk}/change/")
    User.objects.filter(pk=alex.pk).update(last_login=timezone.now(), password="!new")
    assert submit(client, page, first_name="Alex").status_code == 302
    assert User.objects.get(pk=alex.pk).password == "!new"


def test_an_older_group_form_does_not_give_back_a_permission(client):
    group, right = Group.objects.get(name="Reviewers"), Permission.objects.get(codename="export_conversation")
    page = client.get(f"/admin/auth/group/{group.pk}/change/")
    group.permissions.remove(right)
    submit(client, submit(client, page, name="Checkers"))
    assert right not in Group.objects.get(name="Checkers").permissions.all()


def test_an_older_list_does_not_verify_an_address_that_it_did_not_show(client, dana):
    address = EmailAddress.objects.create(user=dana, email=dana.email)
    page = client.get("/admin/account/emailaddress/")
    EmailAddress.objects.update(email="omar@example.com")
    submit(client, page, action="make_verified", _selected_action=address.pk, index=0)
    assert not EmailAddress.objects.get().verified


def test_an_older_list_does_not_publish_what_was_withdrawn_since(client, article):
    page = client.get(ARTICLES)
    Article.objects.update(published=False)
    submit(client, page, action="publish", _selected_action=article.pk, index=0)
    assert not Article.objects.get().published
    assert "Changed since: “Fees”" in client.get(ARTICLES).text


@pytest.mark.parametrize("from_the_list", [False, True])
def test_an_article_that_changed_after_the_question_is_not_deleted(client, article, from_the_list):
    if from_the_list:
        chosen = {"action": "delete_selected", "_selected_action": article.pk, "index": 0}
        question = submit(client, client.get(ARTICLES), chosen)
    else:
        question = client.get(f"{ARTICLES}{article.pk}/delete/")
    Article.objects.update(body="Rewritten.")
    refused = submit(client, question)
    assert "New or changed since: “Fees”" in refused.text
    assert Article.objects.exists()
    submit(client, refused)
    assert not Article.objects.exists()


def test_deleting_a_user_does_not_take_along_what_the_question_did_not_list(client, alex):
    question = client.get(f"/admin/auth/user/{alex.pk}/delete/")
    EmailAddress.objects.create(user=alex, email="new@example.com")
    assert "new@example.com" in submit(client, question).context["changes"]
    assert User.objects.filter(pk=alex.pk).exists()


def test_an_order_that_gained_a_line_after_the_question_is_not_deleted(client, dana):
    order = Order.objects.get()
    question = client.get(f"/admin/chat/order/{order.pk}/delete/")
    order.items.create(name="Socks & laces")
    refused = submit(client, question)
    assert "Socks & laces" in refused.context["changes"]
    submit(client, refused)
    assert not Order.objects.exists()
