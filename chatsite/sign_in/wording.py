"""allauth's strings on the sign-in pages, named here so that our catalogues translate them.

Its own have European Portuguese for "pt", a verb for the "Login" field, and the wrong Chinese "Code".
"""

from django.utils.translation import gettext_lazy, pgettext_lazy

RETRANSLATED = (
    pgettext_lazy("field label", "Login"),
    gettext_lazy("Username or email"),
    gettext_lazy("Password"),
    gettext_lazy("Code"),
    gettext_lazy("Incorrect code."),
    gettext_lazy("The email address and/or password you specified are not correct."),
    gettext_lazy("The username and/or password you specified are not correct."),
    gettext_lazy("Too many failed login attempts. Try again later."),
)
