import pytest
from django.utils import timezone

from chat import access, alerts, cases, handoff, mail
from chat.models import Alert, ErasureRequest, Mail
from chat.privacy import erasure, requests
from chat.privacy.subjects import Subject
from tests.support.staff import make_staff

LIST = "/admin/chat/alert/"


@pytest.fixture
def no_mail(settings):
    settings.EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"


def ask_for_a_person(customer):
    return cases.request(customer, access.new_conversation_id(customer))


@pytest.mark.parametrize("page", ["/admin/", LIST])
def test_without_mail_each_role_sees_the_alerts_on_which_it_can_act(client, dana, no_mail, page):
    ask_for_a_person(dana)
    requests.ask(dana)
    mail.alert_staff("The <b>key</b> is dead")

    def shown_to(user):
        client.force_login(user)
        text = client.get(page).text
        return {one for one in ("for a person", "to be erased", "The &lt;b&gt;key") if one in text}

    assert shown_to(make_staff("alex", "Support agents")) == {"for a person", "The &lt;b&gt;key"}
    assert shown_to(make_staff("pia", "Privacy officers")) == {"to be erased", "The &lt;b&gt;key"}
    assert shown_to(make_staff("nobody")) == set()


def test_cases_do_not_push_a_fault_off_the_first_page(client, dana, sam):
    mail.alert_staff("The key is dead")
    for _ in range(6):
        ask_for_a_person(dana)
    client.force_login(sam)
    assert "The key is dead" in client.get("/admin/").text


def test_a_claim_or_a_withdrawal_settles_its_alert(dana, sam):
    claimed, withdrawn, waiting = (ask_for_a_person(dana) for _ in range(3))
    handoff.claim(sam, claimed.pk)
    cases.withdraw(dana, withdrawn.pk)
    assert f"/case/{waiting.cases.get().pk}/" in Alert.objects.get().path


def test_an_erasure_settles_the_customers_alerts(dana):
    ask_for_a_person(dana)
    requests.ask(dana)
    erasure.erase(Subject.of(dana))
    assert not Alert.objects.exists()


def test_an_erasure_request_shows_only_while_it_is_open(dana):
    requests.ask(dana)
    requests.close(dana, ErasureRequest.State.WITHDRAWN)
    assert not Alert.objects.exists()
    requests.ask(dana)
    assert Alert.objects.count() == 1


def test_one_matter_is_raised_once_an_hour(sam):
    mail.alert_staff("First", key="key")
    mail.alert_staff("Second", key="key")
    assert Alert.objects.get().subject == "First"
    Alert.objects.update(raised_at=timezone.now() - alerts.REPEAT_AFTER)
    mail.alert_staff("Third", key="key")
    assert Alert.objects.get().subject == "Third"
    assert Mail.objects.count() == 2


def test_dismissing_takes_only_what_its_page_showed(client, db):
    client.force_login(make_staff("alex", "Support agents"))
    alerts.show("Seen")
    alerts.show("Somebody else's", permission="chat.change_controls")
    ticked = list(Alert.objects.values_list("pk", flat=True))
    alerts.show("Newer")
    for _ in range(2):
        client.post(LIST, {"action": "dismiss", "_selected_action": ticked, "select_across": "1", "index": 0})
    assert set(Alert.objects.values_list("subject", flat=True)) == {"Somebody else's", "Newer"}
