import pytest
import requests
from django.contrib.auth import get_user, get_user_model
from django.test import Client

from chatsite.sign_in.checks import check_sign_in
from tests.accounts.provider import PROVEN, SECRET, Provider


@pytest.fixture
def provider(settings, db):
    with Provider() as provider:
        settings.OIDC = provider.settings
        yield provider
        provider.shutdown()


def way_back(client):
    at_provider = client.get("/accounts/oidc/", {"next": "/?order=1042"}).url
    return requests.get(at_provider, allow_redirects=False, timeout=5).headers["Location"]


def test_a_verified_address_signs_its_customer_in_until_staff_change_it(client, provider, imported):
    page = client.get("/?order=1042", follow=True).text
    assert 'href="/accounts/oidc/?next=%2F%3Forder%3D1042">Continue with Acme' in page
    assert client.get(way_back(client)).url == "/?order=1042"
    assert get_user(client) == imported
    imported.email = "new@example.com"
    imported.save()
    client.logout()
    assert client.get(way_back(client)).status_code == 403


@pytest.mark.parametrize(
    "claims",
    [{"email_verified": value} for value in (False, "false", None)]
    + [{"email": ""}, {"email": "kım@example.com"}, {"sub": "somebody else"}],
)
def test_an_unproven_address_is_refused(client, provider, imported, claims):
    provider.userinfo.update(claims)
    assert client.get(way_back(client)).status_code == 403
    assert get_user(client).is_anonymous


def test_a_provider_without_userinfo_or_a_profile_scope_signs_in_by_its_id_token(client, provider, imported):
    provider.userinfo, provider.scopes = None, {"openid", "email"}
    provider.token_claims = PROVEN | {"sub": 7}
    client.get(way_back(client))
    assert get_user(client) == imported


@pytest.mark.parametrize("yes", [True, "true", "True", "1", 1])
def test_entra_proves_the_address_with_its_own_claim(client, provider, imported, yes):
    del provider.userinfo["email_verified"]
    provider.token_claims = {"email": "kim@example.com", "xms_edov": yes}
    client.get(way_back(client))
    assert get_user(client) == imported


def test_userinfo_may_prove_an_address_that_the_id_token_only_names(client, provider, imported):
    provider.token_claims = {"email": "kim@example.com"}
    client.get(way_back(client))
    assert get_user(client) == imported


@pytest.mark.parametrize(
    "proof",
    [{name: no} for name in ("email_verified", "xms_edov") for no in (False, "false", "0", None)]
    + [{}, {"email_verified": False, "xms_edov": True}],
)
def test_an_id_token_without_proof_is_refused(client, provider, imported, proof):
    provider.userinfo, provider.token_claims = None, {"email": "kim@example.com", **proof}
    assert client.get(way_back(client)).status_code == 403
    assert get_user(client).is_anonymous


@pytest.mark.parametrize(
    "token", [{"email": "other@example.com", "xms_edov": True}, {"email_verified": True}]
)
def test_proof_in_the_id_token_does_not_count_for_an_address_in_userinfo(client, provider, imported, token):
    del provider.userinfo["email_verified"]
    provider.token_claims = token
    assert client.get(way_back(client)).status_code == 403


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"userinfo": None}, "gave no address"),
        ({"userinfo": {"sub": "1", "email": "kim@example.com"}}, "neither email_verified nor xms_edov"),
        ({"userinfo": {"sub": "2", **PROVEN}}, "about somebody else"),
        ({"token_claims": PROVEN | {"email": "new@example.com"}}, "no single active customer"),
        ({"token_claims": PROVEN | {"aud": "another"}}, "InvalidAudienceError"),
        ({"token_fields": {"id_token": None}}, "no ID token"),
        ({"token_claims": PROVEN, "token_fields": {"access_token": None}}, "gave no access token"),
        ({"token_fields": {"access_token": "expired"}}, "HTTP 401"),
        ({"scopes": {"openid"}}, "invalid_scope"),
    ],
)
def test_the_log_has_the_cause_and_no_address_or_token(client, provider, imported, caplog, change, cause):
    vars(provider).update(change)
    assert client.get(way_back(client)).status_code in (401, 403)
    assert cause in caplog.text
    assert "@" not in caplog.text
    # Every JSON web token begins so.
    assert "eyJ" not in caplog.text


def test_a_wrong_client_secret_is_logged_by_the_providers_code_alone(client, provider, settings, caplog):
    settings.OIDC = provider.settings | {"secret": f"not {SECRET}"}
    client.get(way_back(client))
    assert "invalid_grant" in caplog.text
    assert "@" not in caplog.text
    assert SECRET not in caplog.text


def test_a_callback_that_was_not_begun_here_is_logged_without_its_text(client, provider, caplog):
    client.get("/accounts/oidc/callback/", {"state": "old", "error": "one\ntwo"})
    assert "another browser" in caplog.text
    client.get(way_back(client).replace("code=granted", "error=kim@example.com"))
    assert "@" not in caplog.text


def test_an_address_that_opens_no_account_is_refused_like_an_unverified_one(client, provider, barred):
    users = get_user_model().objects.count()
    refused = client.get(way_back(client))
    provider.userinfo["email_verified"] = False
    assert (refused.status_code, refused.text) == (403, client.get(way_back(client)).text)
    assert get_user(client).is_anonymous
    assert get_user_model().objects.count() == users


@pytest.mark.parametrize("claims", [{"aud": "another"}, {"iss": "https://other.example"}, {"exp": 1}])
def test_a_token_that_is_not_for_us_is_refused(client, provider, imported, claims):
    provider.token_claims = claims
    assert client.get(way_back(client)).status_code == 401
    assert get_user(client).is_anonymous


def test_failures_get_a_page_with_a_way_back(client, provider, imported):
    answers = [Client().get(way_back(client))]
    answers.append(client.get(way_back(client).replace("code=granted", "error=access_denied")))
    unfinished, provider.down = way_back(client), True
    answers += [client.get(unfinished), client.get("/accounts/oidc/")]
    assert all("did not finish" in answer.text and answer.status_code >= 400 for answer in answers)


def test_without_a_provider_there_is_no_such_page(client, db):
    assert "Continue with" not in client.get("/accounts/login/").text
    assert {client.get(path).status_code for path in ("/accounts/oidc/", "/accounts/oidc/callback/")} == {404}


@pytest.mark.parametrize(
    ("change", "problem"), [({"secret": ""}, "half set up"), ({"url": "http://id.example.com"}, "https")]
)
def test_unsafe_settings_stop_the_start(provider, settings, change, problem):
    assert check_sign_in() == []
    settings.OIDC = provider.settings | change
    assert problem in check_sign_in()[0].msg
