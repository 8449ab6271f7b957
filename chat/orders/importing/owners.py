"""Decides which account an email address stands for. Having typed it into a profile is not enough."""

import hashlib
import re
import secrets
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.contrib.auth import get_user_model
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX

from chat.conf import conf
from chat.models import Order, ProvenAddress
from chat.orders.importing.options import ImportRefused


def _no_password(email: str) -> str:
    """Lets nobody in, and records in any user model which address the account was made for."""
    return UNUSABLE_PASSWORD_PREFIX + hashlib.sha256(f"chat.account {email}".encode()).hexdigest()[:40]


def was_made_for(email: str, password: str) -> bool:
    return password == _no_password(email)


class Owners:
    """The accounts behind a file's addresses, read in one pass: no index serves a match that ignores case.

    With `only`, no other account is looked at.
    """

    def __init__(self, emails: set[str], *, only: Any = None) -> None:
        self.model: Any = get_user_model()
        self._only = only
        self._claimants: dict[str, list[Any]] = defaultdict(list)
        self._taken_usernames: set[str] = set()
        # Pairs of an address and the account that bears it.
        self._proven: set[tuple[str, Any]] = set()
        if emails:
            self._read_users(emails)
            self._proven.update(self._rows(ProvenAddress, "customer", "address", "customer"))
            if apps.is_installed("allauth.account"):
                self._read_allauth(emails)
        # Their orders wait: a second account for the address would be of no use to the first one's owner.
        self.unverified = {email for email in self._claimants if not self.accounts(email)}

    def accounts(self, email: str) -> list[Any]:
        """Primary keys of the accounts that may own this address's orders."""
        return [pk for pk in self._claimants.get(email, []) if (email, pk) in self._proven]

    def claimants(self, email: str) -> set[Any]:
        """Also those that bear the address without proof."""
        return set(self._claimants.get(email, []))

    def new_account(self, email: str) -> dict[str, str]:
        """The fields of an account without a password."""
        model = self.model
        limit = model._meta.get_field(model.USERNAME_FIELD).max_length or len(email)
        fits = len(email) <= limit and re.fullmatch(r"[\w.@+-]+", email)
        username = email if fits and email not in self._taken_usernames else secrets.token_hex(10)[:limit]
        # The email comes second, so it wins where it is the username too.
        fields = {model.USERNAME_FIELD: username, model.get_email_field_name(): email}
        return fields | {"password": _no_password(email)}

    def _rows(self, model: Any, account: str, *fields: str) -> Iterator[Any]:
        rows = model._base_manager.filter(**{} if self._only is None else {account: self._only})
        yield from rows.values_list(*fields).iterator()

    def _read_users(self, emails: set[str]) -> None:
        model, declared = self.model, conf().emails_verified
        email_field = model.get_email_field_name()
        if email_field not in {field.name for field in model._meta.fields}:
            raise ImportRefused("The user model has no email field, so orders cannot be given to customers.")
        users = self._rows(model, "pk", "pk", email_field, model.USERNAME_FIELD, "password")
        for pk, email, username, password in users:
            if (email := (email or "").lower()) in emails:
                self._claimants[email].append(pk)
                if declared or was_made_for(email, password):
                    self._proven.add((email, pk))
            if (username := str(username).lower()) in emails:
                self._taken_usernames.add(username)

    def _read_allauth(self, emails: set[str]) -> None:
        addresses = self._rows(apps.get_model("account", "EmailAddress"), "user", "email", "user", "verified")
        doubted = set()
        for email, pk, is_verified in addresses:
            if (email := email.lower()) not in emails:
                continue
            if is_verified:
                self._claimants[email] = [pk]
                self._proven.add((email, pk))
            else:
                doubted.add((email, pk))
        if doubted and conf().emails_verified:
            # Signing up copies an unproven address to the user, whatever the shop declares. But allauth also
            # records as unverified an address that staff or an import set, and that already owns orders.
            owned = self._rows(Order, "customer", "email", "customer")
            doubted.difference_update((email.lower(), pk) for email, pk in owned)
            self._proven -= doubted
