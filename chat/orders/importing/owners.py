"""Decides which account an email address stands for."""

import re
import secrets
from collections import defaultdict
from typing import Any

from django.apps import apps
from django.contrib.auth import get_user_model
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX

from chat.models import Order
from chat.orders.importing.options import ImportRefused


class Owners:
    """The accounts behind a file's addresses, read in one pass: no index serves a match that ignores case."""

    def __init__(self, emails: set[str]) -> None:
        self.model: Any = get_user_model()
        self._accounts: dict[str, list[Any]] = defaultdict(list)
        self._taken_usernames: set[str] = set()
        self.unverified: set[str] = set()
        if emails:
            self._read_users(emails)
            if apps.is_installed("allauth.account"):
                self._read_allauth(emails)

    def accounts(self, email: str) -> list[Any]:
        """Primary keys of the accounts that may own this address's orders."""
        return self._accounts.get(email, [])

    def new_account(self, email: str) -> dict[str, str]:
        """The fields of an account without a password."""
        model = self.model
        limit = model._meta.get_field(model.USERNAME_FIELD).max_length or len(email)
        fits = len(email) <= limit and re.fullmatch(r"[\w.@+-]+", email)
        username = email if fits and email not in self._taken_usernames else secrets.token_hex(10)[:limit]
        # The email comes second, so it wins where it is the username too.
        fields = {model.USERNAME_FIELD: username, model.get_email_field_name(): email}
        return fields | {"password": UNUSABLE_PASSWORD_PREFIX + secrets.token_hex(20)}

    def _read_users(self, emails: set[str]) -> None:
        model = self.model
        email_field = model.get_email_field_name()
        if email_field not in {field.name for field in model._meta.fields}:
            raise ImportRefused("The user model has no email field, so orders cannot be given to customers.")
        users = model._base_manager.values_list("pk", email_field, model.USERNAME_FIELD)
        for pk, email, username in users.iterator():
            if (email := (email or "").lower()) in emails:
                self._accounts[email].append(pk)
            if (username := str(username).lower()) in emails:
                self._taken_usernames.add(username)

    def _read_allauth(self, emails: set[str]) -> None:
        addresses = apps.get_model("account", "EmailAddress").objects.values_list("email", "user", "verified")
        doubted, verified = set(), {}
        for email, pk, is_verified in addresses.iterator():
            if (email := email.lower()) not in emails:
                continue
            if is_verified:
                verified[email] = [pk]
            elif pk in self.accounts(email):
                # Signing up copies an unproven address to the user, so there it proves nothing either.
                doubted.add((email, pk))
        if doubted:
            # Staff or an import vouched for an account that already owns orders under the address.
            owned = Order.objects.values_list("email", "customer").iterator()
            doubted.difference_update((email.lower(), pk) for email, pk in owned)
        for email, pk in doubted:
            self._accounts[email].remove(pk)
        self._accounts.update(verified)
        self.unverified = {email for email, _ in doubted if not self._accounts[email]}
