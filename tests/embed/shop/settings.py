"""As unlike the stand-alone site's settings as a shop's can be."""

import json
import os
import sys
from pathlib import Path

# Importing any of these now fails.
sys.modules.update(dict.fromkeys(["chatsite", "allauth", "csp", "servestatic", "django_htmx", "environ"]))

FOLDER = Path(os.environ["SHOP_FOLDER"])
CHECKOUT = Path(__file__).parents[3]

CHAT_ORDER_SOURCE = "tests.embed.shop.support.Purchases"
CHAT_EXTRA_TOOLS = ["tests.embed.shop.support.store_credit"]
CHAT_SIDE_MODEL = None

SECRET_KEY = "only for tests"
ALLOWED_HOSTS = ["127.0.0.1"]
ROOT_URLCONF = "tests.embed.shop.urls"
INSTALLED_APPS = [
    "chat",
    "tests.embed.shop",
    *(
        f"django.contrib.{app}"
        for app in ("admin", "auth", "contenttypes", "sessions", "messages", "staticfiles")
    ),
]
MIDDLEWARE = [
    "tests.embed.shop.urls.sync_only",
    "django.middleware.gzip.GZipMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
# A wheel carries these two folders inside the app.
STATICFILES_DIRS = [CHECKOUT / "static"]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [CHECKOUT / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL, STATIC_ROOT = "/assets/", FOLDER / "assets"
STORAGES = {"staticfiles": {"BACKEND": "tests.embed.shop.storage.HashedModules"}}

SQLITE = {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": FOLDER / "shop.sqlite3",
    "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 60, "init_command": "PRAGMA journal_mode=WAL"},
}
DATABASES = {
    "default": {**(json.loads(os.environ.get("SHOP_DATABASE", "{}")) or SQLITE), "ATOMIC_REQUESTS": True}
}
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"

AUTH_USER_MODEL = "shop.Member"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
LOGIN_URL, LOGIN_REDIRECT_URL = "/sign-in/", "/support/"
SESSION_ENGINE = "django.contrib.sessions.backends.cache"
SESSION_COOKIE_NAME = "shop"
CSRF_USE_SESSIONS = True
CSRF_HEADER_NAME = "HTTP_X_XSRF_TOKEN"
# A region that Babel does not know.
LANGUAGE_CODE, LANGUAGES = "en-xx", [("en-xx", "English")]
TIME_ZONE = "Asia/Tokyo"
EMAIL_BACKEND = "django.core.mail.backends.locmem.EmailBackend"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"console": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["console"], "level": "ERROR"},
}
