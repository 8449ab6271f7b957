import re
from unittest.mock import patch

from django.contrib.auth import get_user, get_user_model
from django.contrib.auth.hashers import MD5PasswordHasher as Hasher
from django.test import Client

from tests.support.cast import PASSWORD

LOGIN = "/accounts/login/"


def test_a_wrong_password_gets_the_same_answer_and_work_for_every_address(imported, dana):
    get_user_model().objects.create_user("lee@example.com", "lee@example.com", PASSWORD)

    def attempts(email):
        with patch.object(Hasher, "encode", autospec=True, side_effect=Hasher.encode) as hashed:
            pages = [Client().post(LOGIN, {"login": email, "password": "wrong"}) for _ in range(2)]
        texts = [re.sub(rf'{email}|value="\w{{64}}"', "", page.text) for page in pages]
        return hashed.call_count, [page.status_code for page in pages], texts

    stranger = attempts("nobody@example.com")
    for email in (imported.email, dana.email, "lee@example.com"):
        assert attempts(email) == stranger


def test_staff_sign_in_by_an_address_that_a_customer_without_a_password_shares(client, imported):
    staff = get_user_model().objects.create_user("boss", imported.email.lower(), PASSWORD, is_staff=True)
    client.post(LOGIN, {"login": staff.email, "password": PASSWORD})
    assert get_user(client) == staff


def test_a_customer_without_a_password_cannot_set_one(client, imported):
    client.force_login(imported)
    for path in ("/accounts/password/set/", "/accounts/password/change/"):
        assert client.post(path, {"password1": PASSWORD, "password2": PASSWORD}).status_code == 404


def test_a_customer_who_knows_their_password_can_change_it(client, dana):
    client.force_login(dana)
    new = "another long phrase"
    client.post("/accounts/password/change/", {"oldpassword": PASSWORD, "password1": new, "password2": new})
    dana.refresh_from_db()
    assert dana.check_password(new)


def test_correcting_an_address_signs_out_whoever_used_the_wrong_one(client, imported, dana):
    client.force_login(imported)
    (other := Client()).force_login(dana)
    imported.email = imported.email.upper()
    imported.save()
    assert get_user(client) == imported
    imported.email = "right@example.com"
    imported.save()
    assert get_user(client).is_anonymous
    assert get_user(other) == dana
