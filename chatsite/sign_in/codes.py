"""Sign-in by emailed code.

allauth's own two views look the address up and send the mail inside the request, and wipe the password of a
customer who has not signed in before. These use its codes, throttling and sign-in, and do the same work for
every address until the right code is typed.
"""

import time
from typing import Any

from allauth.account.adapter import get_adapter
from allauth.account.forms import ConfirmLoginCodeForm
from allauth.account.mixins import NextRedirectMixin, RedirectAuthenticatedUserMixin
from allauth.account.utils import perform_login
from allauth.core import ratelimit
from django import forms
from django.http import Http404, HttpRequest
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.decorators import method_decorator
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.cache import never_cache
from django.views.generic import FormView

from chatsite.sign_in import delivery
from chatsite.sign_in.addresses import customer_with

SESSION_KEY = "sign_in_code"


class AddressForm(forms.Form):
    email = forms.EmailField(
        label=gettext_lazy("Email address"),
        max_length=254,
        widget=forms.EmailInput({"autocomplete": "email"}),
    )


@method_decorator(never_cache, name="dispatch")
class CodeView(RedirectAuthenticatedUserMixin, NextRedirectMixin, FormView):
    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if not delivery.is_available():
            raise Http404
        return super().dispatch(request, *args, **kwargs)

    def get_context_data(self, **kwargs: Any) -> Any:
        return super().get_context_data(prints_codes=delivery.prints_codes(), **kwargs)

    def go_to(self, name: str) -> Any:
        return redirect(self.passthrough_next_url(reverse(name)))

    def refuse(self, form: forms.Form, message: str, status: int = 200) -> Any:
        form.add_error(None, message)
        return self.render_to_response(self.get_context_data(form=form), status=status)


class RequestCode(CodeView):
    form_class = AddressForm
    template_name = "account/request_code.html"

    def form_valid(self, form: AddressForm) -> Any:
        email = form.cleaned_data["email"].lower()
        if not ratelimit.consume(self.request, action="request_login_code", key=email):
            return self.refuse(form, _("Too many codes were requested. Please try again later."), 429)
        code = get_adapter().generate_login_code()
        expires = time.time() + delivery.CODE_MINUTES * 60
        self.request.session[SESSION_KEY] = {"email": email, "code": code, "expires": expires}
        delivery.send_later(email, code)
        return self.go_to("account_confirm_login_code")


class ConfirmCode(CodeView):
    form_class = ConfirmLoginCodeForm
    template_name = "account/confirm_code.html"

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        self.pending = request.session.get(SESSION_KEY, {})
        return super().dispatch(request, *args, **kwargs) if self.pending else self.go_to("account_login")

    def get_form_kwargs(self) -> dict[str, Any]:
        return {**super().get_form_kwargs(), "code": self.pending["code"]}

    def get_context_data(self, **kwargs: Any) -> Any:
        return super().get_context_data(email=self.pending["email"], minutes=delivery.CODE_MINUTES, **kwargs)

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        # Counted by the throttle: a count in the session would miss guesses that arrive together.
        may_try = ratelimit.consume(request, action="confirm_login_code", key=self.pending["code"])
        if may_try and time.time() < self.pending["expires"]:
            return super().post(request, *args, **kwargs)
        return self.expired()

    def form_valid(self, form: forms.Form) -> Any:
        if not (customer := customer_with(self.pending["email"])):
            return self.expired()
        del self.request.session[SESSION_KEY]
        return perform_login(self.request, customer, redirect_url=self.get_next_url())

    def expired(self) -> Any:
        # Without the form, whose errors would tell a right code from a wrong one.
        return self.render_to_response(self.get_context_data(form=None))
