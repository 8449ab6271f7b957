from typing import Any

from allauth.account.views import LoginView

from chatsite.sign_in import delivery, oidc
from chatsite.sign_in.codes import AddressForm


class SignInPage(LoginView):
    """allauth's password form, after the other ways in."""

    def get_context_data(self, **kwargs: Any) -> Any:
        return super().get_context_data(
            address_form=AddressForm() if delivery.is_available() else None,
            prints_codes=delivery.prints_codes(),
            provider=oidc.provider_name(),
            **kwargs,
        )
