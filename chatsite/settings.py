"""Settings of the stand-alone site. Operators change them through the environment."""

import os
from pathlib import Path
from urllib.parse import urlsplit

from csp.constants import NONE, SELF
from django.http.request import split_domain_port

from chatsite import services
from chatsite.environment import data_dir, env, networks, private_dir, service_url, stored_secret_key

CHAT_ERASE_ACCOUNTS = True
# Only staff and imports set addresses here.
CHAT_EMAILS_VERIFIED = True
# chat.conf parses and checks these, exactly as it does for a project that installs the app.
globals().update({name: value for name, value in os.environ.items() if name.startswith("CHAT_") and value})

DATA_DIR = private_dir(data_dir())
SECRET_KEY = os.environ.get("SECRET_KEY") or stored_secret_key(DATA_DIR)
DEBUG = False

_public = urlsplit(env.str("CHAT_PUBLIC_URL", ""))
PUBLIC_HOST = split_domain_port(_public.netloc)[0]
# Loopback too, because that is the Host of a proxy that sets none.
ALLOWED_HOSTS = [*filter(None, [PUBLIC_HOST]), "localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"] if PUBLIC_HOST else []
TRUSTED_PROXIES = networks("TRUSTED_PROXIES", "127.0.0.1,::1")

SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _public.scheme == "https"
SECURE_SSL_HOST = _public.netloc
SECURE_REDIRECT_EXEMPT = [r"^healthz$"]
SECURE_HSTS_SECONDS = 365 * 24 * 3600
# HSTS for subdomains and for preloading would bind the shop's other sites, which is not ours to decide.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

INSTALLED_APPS = [
    "chatsite",
    "chat",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
]

# Every one must be async-capable, or it would hold a thread for each stream.
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "chatsite.shortcut.straight_to_streams",
    "chatsite.compression.compress_static_text",
    "servestatic.middleware.ServeStaticMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]

ROOT_URLCONF = "chatsite.urls"
ASGI_APPLICATION = "chatsite.asgi.application"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"


def _in_checkout(folder: str) -> list[Path]:
    """A checkout keeps these folders at the top; a wheel carries them inside the app."""
    root = Path(__file__).resolve().parent.parent
    return [root / folder] if (root / folder / "chat").is_dir() else []


TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": _in_checkout("templates"),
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

STATIC_URL = "/static/"
STATICFILES_DIRS = _in_checkout("static")
# Served straight from the packages, so that there is no collectstatic step to forget.
SERVESTATIC_USE_FINDERS = True
MEDIA_ROOT = DATA_DIR / "uploads"

DATABASES = services.databases(DATA_DIR)
CACHES = services.caches()
CHANNEL_LAYERS = services.channel_layers()

AUTHENTICATION_BACKENDS = ["chatsite.sign_in.passwords.PasswordBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "chat:new"
ACCOUNT_ADAPTER = "chatsite.accounts.AccountAdapter"
ACCOUNT_LOGIN_METHODS = {"username", "email"}
ACCOUNT_SIGNUP_FIELDS = ["username*", "email*", "password1*"]
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
ACCOUNT_DEFAULT_HTTP_PROTOCOL = _public.scheme or "http"
ACCOUNT_RATE_LIMITS = {"request_login_code": "20/m/ip,3/m/key,10/h/key", "confirm_login_code": "5/h/key"}

SOCIALACCOUNT_ADAPTER = "chatsite.sign_in.oidc.ProviderAdapter"
OIDC = {
    "url": env.str("OIDC_URL", ""),
    "client_id": env.str("OIDC_CLIENT_ID", ""),
    "secret": os.environ.get("OIDC_CLIENT_SECRET", ""),
    "name": env.str("OIDC_NAME", "") or env.str("CHAT_SHOP_NAME", "") or "OpenID Connect",
}

globals().update(env.email_url_config(service_url("EMAIL_URL", *env.EMAIL_SCHEMES) or "dummymail://"))
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL = env.str("DEFAULT_FROM_EMAIL", "") or f"support@{_public.hostname or 'localhost'}"

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "base-uri": [NONE],
        "object-src": [NONE],
        "frame-ancestors": [NONE],
        "form-action": [SELF],
    }
}

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("pt", "Português"), ("ru", "Русский"), ("zh-hans", "简体中文")]
# Named so that makemessages puts the strings of both packages and of templates/ in one catalogue.
LOCALE_PATHS = [Path(__file__).resolve().parent.parent / "chat" / "locale"]
TIME_ZONE = env.str("TIME_ZONE", "UTC")

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {levelname} {name} {message}", "style": "{"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"chat": {"level": env.str("LOG_LEVEL", "INFO")}},
}
