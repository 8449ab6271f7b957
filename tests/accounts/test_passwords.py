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
