"""Who may use each route. Add a line for a new one: `test_routes.py` fails on a route that has none.

Those named must get the status, and everybody else a refusal. The objects in the paths are Dana's.
"""

from dataclasses import dataclass, field

STRANGER, OWNER, OTHER_CUSTOMER, SUPERUSER = ({name} for name in ("stranger", "dana", "omar", "superuser"))
REVIEWERS, AGENTS, MANAGERS, PRIVACY = (
    {group} for group in ("Reviewers", "Support agents", "Order managers", "Privacy officers")
)
ROLES = REVIEWERS | AGENTS | MANAGERS | PRIVACY
STAFF = ROLES | SUPERUSER
SIGNED_IN = STAFF | OWNER | OTHER_CUSTOMER
ANYBODY = SIGNED_IN | STRANGER
NOBODY = set()

# A superuser may do whatever a role may.
REVIEW, SUPPORT, MANAGE, ERASE = (role | SUPERUSER for role in (REVIEWERS, AGENTS, MANAGERS, PRIVACY))
READ_CHATS = REVIEW | SUPPORT


@dataclass
class Visit:
    method: str
    who: set
    status: int = 200
    # Those who are turned away by a redirect to somewhere other than sign-in.
    diverted: frozenset = frozenset()
    request: dict = field(default_factory=dict)


def get(who, status=200, diverted=NOBODY, **request):
    return [Visit("GET", who, status, diverted, request)]


def post(who, status=200, **request):
    return [Visit("POST", who, status, NOBODY, request)]


def model(name, view, *, add=NOBODY, change=NOBODY, delete=NOBODY, opened=200, saved=200):
    """The admin's six routes for a model."""
    one = f"/admin/{name}/<object_id>/"
    return {
        f"/admin/{name}/": get(view),
        f"/admin/{name}/add/": get(add),
        one: get(STAFF, 302),
        one + "change/": get(view, opened) + post(change, saved),
        one + "history/": get(view),
        one + "delete/": get(delete),
    }


def editable(name, editors, readers=NOBODY):
    # A form without fingerprints counts as stale.
    return model(name, editors | readers, add=editors, change=editors, delete=editors, saved=409)


PAGE, API = "/c/<conversation_id>/", "/api/conversations/<conversation_id>/"
CASE = "/admin/chat/case/<conversation_id>/"

ROUTES = {
    "/healthz": get(ANYBODY),
    "/theme.css": get(ANYBODY),
    "/logo": get(ANYBODY),
    "/favicon.ico": get(ANYBODY, 302),
    # Sign-in
    "/accounts/login/": get(STRANGER, diverted=SIGNED_IN),
    "/accounts/login/code/": get(STRANGER, diverted=SIGNED_IN),
    "/accounts/login/code/confirm/": get(NOBODY),  # until a code has been asked for
    "/accounts/oidc/": get(NOBODY),  # until a provider is set
    "/accounts/oidc/callback/": get(NOBODY),
    "/accounts/logout/": get(SIGNED_IN),
    "/accounts/inactive/": get(ANYBODY),
    "/accounts/password/change/": get(SIGNED_IN),
    # The admin
    "/admin/": get(STAFF),
    "/admin/login/": get(STAFF, 302),
    "/admin/logout/": get(STAFF, 405, diverted=ANYBODY - STAFF),
    "/admin/password_change/": get(STAFF),
    "/admin/password_change/done/": get(STAFF),
    "/admin/jsi18n/": get(STAFF),
    "/admin/autocomplete/": get(
        SUPERUSER, params={"app_label": "chat", "model_name": "order", "field_name": "customer"}
    ),
    "/admin/r/<content_type_id>/<object_id>/": get(STAFF, 302),
    "/admin/<app_label>/": get(STAFF),
    "/admin/<url>": get(NOBODY),
    **editable("auth/user", SUPERUSER),
    "/admin/auth/user/<id>/password/": get(SUPERUSER) + post(SUPERUSER),
    **editable("auth/group", SUPERUSER),
    **editable("account/emailaddress", SUPERUSER),
    **model("chat/controls", SUPERUSER),
    "/admin/chat/controls/": get(STAFF, 302),  # to the next, which checks
    "/admin/chat/controls/<object_id>/change/": get(SUPERUSER)
    + post(SUPERUSER, 302, data={"assistant_on": "on"}),
    "/admin/chat/alert/": get(STAFF),
    "/admin/chat/dashboard/": get(REVIEW | MANAGE),
    **model("chat/conversation", READ_CHATS),
    "/admin/chat/conversation/<conversation_id>/live/": get(READ_CHATS),
    "/admin/chat/conversation/export.<form>": get(REVIEW),
    **model("chat/toolcall", REVIEW),
    # A call is part of its transcript, which links here for a long result.
    "/admin/chat/toolcall/<object_id>/change/": get(READ_CHATS) + post(NOBODY),
    "/admin/chat/toolcall/export.<form>": get(REVIEW),
    **model("chat/modelcall", REVIEW),
    **model("chat/reading", SUPERUSER),
    **model("chat/review", REVIEW, change=REVIEW),
    "/admin/chat/review/next/": get(REVIEW, 302),
    "/admin/chat/review/export.<form>": get(REVIEW),
    **editable("chat/article", SUPPORT),
    "/admin/chat/article/preview/": post(SUPPORT),
    "/admin/chat/article/<pk>/conversations/": get(SUPPORT),
    **model("chat/missedsearch", SUPPORT, delete=SUPPORT),
    **editable("chat/order", MANAGE, readers=SUPPORT),
    **model("chat/orderimport", MANAGE),
    "/admin/chat/orderimport/upload/": get(MANAGE) + post(MANAGE),
    # Only for whoever uploaded it.
    "/admin/chat/orderimport/upload/<pk>/": get(MANAGERS, diverted=SUPERUSER),
    **model("chat/erasurerequest", ERASE, opened=302),
    "/admin/chat/erasurerequest/customer/": get(ERASE, params={"who": "dana@example.com"})
    + post(ERASE, params={"who": "dana@example.com"}, data={"action": "export"}),
    # The chat. Staff are customers here like any other.
    "/": get(SIGNED_IN),
    "/orders/": get(SIGNED_IN),
    "/history/": get(SIGNED_IN),
    "/help/<slug>/": get(SIGNED_IN),
    "/privacy/": get(SIGNED_IN) + post(SIGNED_IN, data={"action": "download"}),
    "/api/conversations/": get(SIGNED_IN) + post(SIGNED_IN, 201),
    "/api/photos/": post(SIGNED_IN, 400),
    "/api/photos/<photo_id>/": [*get(OWNER | READ_CHATS), Visit("DELETE", NOBODY)],  # it has been sent
    API: get(OWNER),
    API + "events/": get(OWNER, 204),
    API + "stop/": post(OWNER),
    API + "retry/": post(OWNER, 409),
    API + "messages/": post(OWNER, 202, json={"text": "Hello"}, headers={"Prefer": "respond-async"}),
    API + "handoff/": post(OWNER),
    PAGE: get(OWNER),
    PAGE + "live/": get(OWNER),
    PAGE + "earlier/": get(OWNER),
    PAGE + "act/": post(OWNER, json={"action": "stop"}),
    PAGE + "tab/": post(OWNER, 204, data={"state": "visible"}),
    PAGE + "feedback/": post(OWNER, data={"reply": "<reply_id>", "rating": "up"}),
    "/ws/c/<conversation_id>/": [Visit("SOCKET", OWNER, 101)],
    # The inbox, and what else changes the conversation, last.
    **model("chat/case", SUPPORT),
    "/admin/chat/case/live/": get(SUPPORT),
    CASE + "live/": get(SUPPORT),
    CASE + "step-in/": post(SUPPORT, 302),
    CASE + "act/": post(SUPPORT, 204, data={"action": "note", "text": "A note"}),
    PAGE + "rename/": get(OWNER) + post(OWNER, 204, data={"title": "Renamed"}),
    PAGE + "remove/": post(OWNER, 204),
}
