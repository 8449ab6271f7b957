"""The addresses that a customer has, and those that they had."""

from typing import Any

from django.apps import apps
from django.db.models import Model

from chat import mail
from chat.models import Order, ProvenAddress
from chat.orders.importing.owners import Owners, was_made_for


def claimed_by(user: Any) -> set[str]:
    """In lower case, whether proven or not."""
    claimed = [mail.address_of(user)]
    if apps.is_installed("allauth.account"):
        claimed += user.emailaddress_set.values_list("email", flat=True)
    return {address.lower() for address in claimed} - {""}


def proven_by(user: Any) -> set[str]:
    """Those that an import would take for theirs."""
    claimed = claimed_by(user)
    owners = Owners(claimed)
    return {address for address in claimed if owners.accounts(address) == [user.pk]}


def formerly_of(user: Any) -> set[str]:
    """Those that they once proved or ordered under, unless another account has them now."""
    used = [
        *ProvenAddress.objects.filter(customer=user).values_list("address", flat=True),
        *Order.objects.filter(customer=user).values_list("email", flat=True),
    ]
    if not user.has_usable_password():
        # An import names an account after its first address.
        used.append(str(user.get_username()))
    former = {address.lower() for address in used if "@" in address}
    owners = Owners(former)
    return {address for address in former if owners.claimants(address) <= {user.pk}}


def before_user_is_saved(sender: type[Model], instance: Any, update_fields: Any, **signal: Any) -> None:
    """Remembers a proven address when the account is about to lose it, or the password that proves it."""
    field = instance.get_email_field_name()
    if instance._state.adding or not hasattr(instance, field):
        return
    if update_fields and update_fields.isdisjoint({field, "password"}):
        return
    for email, password in sender._base_manager.filter(pk=instance.pk).values_list(field, "password"):
        address = (email or "").lower()
        moves = address != mail.address_of(instance).lower()
        loses_proof = password != instance.password and was_made_for(address, password)
        if address and (moves or loses_proof) and Owners({address}, only=instance.pk).accounts(address):
            ProvenAddress.objects.get_or_create(customer_id=instance.pk, address=address)
