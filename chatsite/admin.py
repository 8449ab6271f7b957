"""The pages for accounts, on which an old form could otherwise give back a right or reactivate somebody."""

from allauth.account import admin as account
from allauth.account.models import EmailAddress
from django.contrib import admin
from django.contrib.auth import admin as auth
from django.contrib.auth.models import Group, User
from django.db import transaction
from django.http import HttpRequest, HttpResponse

from chat.admin.stale import RefusesStaleSaves

admin.site.unregister([User, Group, EmailAddress])


@admin.register(User)
class UserAdmin(RefusesStaleSaves, auth.UserAdmin):
    # Or each sign-in would make an open form stale.
    readonly_fields = ["last_login"]

    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> HttpResponse:
        """Django writes the whole user back, some time after it read them."""
        with transaction.atomic():
            self.lock(request, id)
            return super().user_change_password(request, id, form_url)


@admin.register(Group)
class GroupAdmin(RefusesStaleSaves, auth.GroupAdmin):
    pass


@admin.register(EmailAddress)
class EmailAddressAdmin(RefusesStaleSaves, account.EmailAddressAdmin):
    pass
