"""The ready-made staff groups."""

from typing import Any

from django.apps import AppConfig
from django.apps import apps as installed_apps
from django.contrib.auth.management import create_permissions
from django.db import transaction

_ALERTS = ["view_alert", "delete_alert"]

# Codenames of this app's permissions. The next `migrate` grants one that is added here, once.
ROLES = {
    "Reviewers": [
        "view_conversation",
        "export_conversation",
        "view_toolcall",
        "export_toolcall",
        "view_modelcall",
        "view_review",
        "change_review",
        "view_dashboard",
        *_ALERTS,
    ],
    "Support agents": [
        "view_conversation",
        "view_case",
        "handle_case",
        "view_order",
        "view_orderitem",
        "view_shipment",
        *(f"{action}_article" for action in ("view", "add", "change", "delete")),
        "view_missedsearch",
        "delete_missedsearch",
        *_ALERTS,
    ],
    "Privacy officers": ["view_erasurerequest", "export_customer", "erase_customer", *_ALERTS],
    "Order managers": [
        *(
            f"{action}_{model}"
            for model in ("order", "orderitem", "shipment")
            for action in ("view", "add", "change", "delete")
        ),
        "view_orderimport",
        "view_dashboard",
        *_ALERTS,
    ],
}


def install(app_config: AppConfig, using: str, apps: Any = installed_apps, **signal: Any) -> None:
    """Runs after `migrate`. A group that the operator renamed, pruned or deleted stays that way."""
    try:
        roles, groups, permissions = (
            apps.get_model(name).objects.using(using)
            for name in ("chat.Role", "auth.Group", "auth.Permission")
        )
    except LookupError:
        # Migrated to a state without these tables.
        return
    # Django's own receiver may come after this one.
    create_permissions(app_config, verbosity=0, using=using, apps=apps)
    ids = dict(permissions.filter(content_type__app_label="chat").values_list("codename", "pk"))
    with transaction.atomic(using):
        for name, codenames in ROLES.items():
            role, is_new = roles.get_or_create(name=name)
            if is_new:
                # The members of a project's own "Reviewers" must not come to read customers' chats.
                taken = groups.filter(name=name).exists()
                role.group = groups.create(name=f"{name} (support chat)" if taken else name)
            due = [codename for codename in codenames if codename in ids and codename not in role.granted]
            if role.group:
                role.group.permissions.add(*(ids[codename] for codename in due))
                role.granted += due
                role.save()
