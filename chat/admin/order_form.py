"""Holds a staff edit to the rules that an import keeps: one order a number, and the owner by the email."""

from decimal import Decimal
from typing import Any

from django import forms
from django.contrib.auth import get_user_model
from django.core.validators import MinValueValidator

from chat.admin.filters import customer_ids
from chat.models import Order, order_key
from chat.orders.importing import ImportRefused, cells
from chat.orders.importing.numbers import spelled
from chat.orders.importing.owners import Owners
from chat.orders.writer.statement import identity


class AmountInput(forms.NumberInput):
    def format_value(self, value: Any) -> str | None:
        return spelled(value) if isinstance(value, Decimal) else super().format_value(value)


def at_least(least: int, form: forms.ModelForm, name: str) -> Any:
    """Only for what staff type. A shop's own data may hold a discount line, or an item that was removed."""
    value = form.cleaned_data[name]
    if value is not None and name in form.changed_data:
        MinValueValidator(least)(value)
    return value


class ItemForm(forms.ModelForm):
    def clean_quantity(self) -> Any:
        return at_least(1, self, "quantity")

    def clean_unit_price(self) -> Any:
        return at_least(0, self, "unit_price")


class OrderForm(forms.ModelForm):
    # By name: order managers may not list users, and a slip in an id would give the order to a stranger.
    customer = forms.CharField(
        required=False,
        widget=forms.TextInput({"class": "vTextField"}),
        help_text="The email or user name of the only one who can see the order in the chat.",
    )
    # The address that needs an account. It gets one only once the whole page is valid.
    new_account: dict[str, str] | None = None

    class Meta:
        help_texts = {
            "email": "A new address moves the order to its account, unless you also choose a customer.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.former_owner = self.instance.customer
        self.initial["customer"] = self.former_owner.get_username() if self.former_owner else ""

    def clean_customer(self) -> Any:
        if "customer" not in self.changed_data:
            return self.former_owner
        if not (typed := self.cleaned_data["customer"]):
            return None
        found = customer_ids(typed)
        if not found:
            raise forms.ValidationError("No account has this email or user name.")
        if len(found) > 1:
            raise forms.ValidationError(f"{len(found)} accounts match. Type a name that only one has.")
        return get_user_model()._base_manager.get(pk=found[0])

    def clean_number(self) -> str:
        number: str = self.cleaned_data["number"]
        if not 0 < len(order_key(number)) <= 64:
            raise forms.ValidationError("A number needs between 1 and 64 letters or digits.")
        for other in Order.objects.filter(key=order_key(number)).exclude(pk=self.instance.pk):
            if identity(other.number) == identity(number):
                raise forms.ValidationError(f"Order {other.number} exists already.")
        return number

    def clean_currency(self) -> str:
        try:
            return cells.currency(self.cleaned_data["currency"])
        except ValueError as error:
            raise forms.ValidationError(f"This {error}") from None

    def clean_total(self) -> Any:
        return at_least(0, self, "total")

    def clean_refunded(self) -> Any:
        return at_least(0, self, "refunded")

    def clean(self) -> dict[str, Any]:
        data, changed = self.cleaned_data, self.changed_data
        if "status" in changed and "source_status" not in changed:
            data["source_status"] = ""  # The assistant reads both, and they would disagree.
        total, refunded = data.get("total"), data.get("refunded")
        if {"total", "refunded"} & set(changed) and total is not None and refunded and refunded > total:
            self.add_error("refunded", f"A refund cannot be more than the total, {spelled(total)}.")
        email = data.get("email", "").lower()
        if email and email != self.instance.email.lower() and "customer" not in changed:
            try:
                data["customer"] = self._owner(email)
            except ImportRefused as refusal:
                self.add_error("email", str(refusal))
        return data

    def _owner(self, email: str) -> Any:
        owners = Owners({email})
        accounts = owners.accounts(email)
        if self.instance.customer_id in accounts:
            return self.instance.customer
        if len(accounts) > 1:
            raise ImportRefused(f"{len(accounts)} accounts have this address. Choose the customer.")
        if accounts:
            return owners.model._base_manager.get(pk=accounts[0])
        if email not in owners.unverified:
            self.new_account = owners.new_account(email)
        return None
