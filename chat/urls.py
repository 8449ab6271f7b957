from django.urls import path

from chat.views import api, articles, branding, feedback, health, history, live, pages, photos, privacy
from chat.views.hosting import hosted

app_name = "chat"

PAGE = "c/<uuid:conversation_id>/"
API = "api/conversations/<uuid:conversation_id>/"

urlpatterns = hosted(
    path("", pages.chat, name="new"),
    path(PAGE, pages.chat, name="conversation"),
    path(PAGE + "live/", live.frames, name="live"),
    path(PAGE + "act/", live.act, name="act"),
    path(PAGE + "tab/", live.tab, name="tab"),
    path(PAGE + "earlier/", history.earlier, name="earlier"),
    path(PAGE + "rename/", history.rename, name="rename"),
    path(PAGE + "remove/", history.remove, name="remove"),
    path(PAGE + "feedback/", feedback.rate, name="feedback"),
    path("orders/", pages.orders, name="orders"),
    path("privacy/", privacy.page, name="privacy"),
    path("help/<str:slug>/", articles.article, name="article"),
    path("history/", history.conversations, name="history"),
    path("theme.css", branding.theme, name="theme"),
    path("logo", branding.logo, name="logo"),
    path("api/conversations/", api.conversations, name="api-conversations"),
    path(API, api.conversation, name="api-conversation"),
    path(API + "messages/", api.messages, name="api-messages"),
    path(API + "retry/", api.retry, name="api-retry"),
    path(API + "events/", api.events, name="api-events"),
    path(API + "stop/", api.stop, name="api-stop"),
    path(API + "handoff/", api.handoff, name="api-handoff"),
    path("healthz", health.healthz, name="healthz"),
    *photos.urlpatterns,
)
