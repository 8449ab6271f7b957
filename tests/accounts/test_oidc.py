import pytest
import requests
from django.contrib.auth import get_user, get_user_model
from django.test import Client

from chatsite.sign_in.checks import check_sign_in
from tests.accounts.provider import Provider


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
    provider.claims.update(claims)
    assert client.get(way_back(client)).status_code == 403
    assert get_user(client).is_anonymous


def test_an_address_that_opens_no_account_is_refused_like_an_unverified_one(client, provider, barred):
    users = get_user_model().objects.count()
    refused = client.get(way_back(client))
    provider.claims["email_verified"] = False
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
