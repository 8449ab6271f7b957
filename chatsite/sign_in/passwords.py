from typing import Any

from allauth.account.auth_backends import AuthenticationBackend
from allauth.account.views import password_change
from django.contrib.auth.decorators import login_required
from django.http import Http404


class PasswordBackend(AuthenticationBackend):
    """Hashes once for every attempt.

    allauth hashes once for a stranger, and two or three times for a known address, which shows in the time.
    """

    def _check_password(self, user: Any, password: str) -> Any:
        if self._did_check_password or not (user and user.has_usable_password()):
            return None
        return super()._check_password(user, password)


@login_required
def change(request: Any) -> Any:
    """Nobody sets a first password: one set after a sign-in by code would outlast a corrected address."""
    if not request.user.has_usable_password():
        raise Http404
    return password_change(request)
