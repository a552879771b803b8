"""Django's settings, from the environment. docs/settings.md lists the variables."""

import ssl
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from django.conf import global_settings
from psycopg.conninfo import conninfo_to_dict

from memgov.core.addresses import email_settings
from memgov.core.home import OWNER_ROLE, RUNTIME_ROLE, Home
from memgov.core.logs import without_address, without_error_text

django_stubs_ext.monkeypatch()
env = environ.Env()
_home = Home.current()
_package = Path(__file__).parent

DEBUG = False
SECRET_KEY = env.str("MEMGOV_SECRET_KEY", "") or _home.secret("secret-key")
MEMGOV_SIGNING_KEY = env.str("MEMGOV_SIGNING_KEY", "") or _home.secret("signing-key")
MEMGOV_LEDGER = env.str("MEMGOV_LEDGER", "") or str(_home.path / "ledger.jsonl")
MEMGOV_EARLIER_KEYS = [key.strip().lower() for key in env.list("MEMGOV_EARLIER_KEYS", default=[])]
MEMGOV_URL = (env.str("MEMGOV_URL", "") or _home.last_url).rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", urlsplit(MEMGOV_URL).hostname or "localhost"]
ALLOWED_HOSTS += env.list("MEMGOV_ALLOWED_HOSTS", default=[])
CSRF_TRUSTED_ORIGINS = [MEMGOV_URL]
SESSION_COOKIE_AGE = 12 * 60 * 60
if MEMGOV_URL.startswith("https://"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60
    # From any proxy: a client that sends it falsely only does without its own redirect.
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = urlsplit(MEMGOV_URL).netloc
    SECURE_REDIRECT_EXEMPT = ["^(?!admin/|$)"]  # programs beside the server may call it directly
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        **{name: ["'none'"] for name in ("default-src", "base-uri", "frame-ancestors")},
        **{name: ["'self'"] for name in ("script-src", "style-src", "font-src", "connect-src", "form-action")},
        "img-src": ["'self'", "data:"],
    }
}

MEMGOV_EMBEDDER = env.str("MEMGOV_EMBEDDER", "Xenova/all-MiniLM-L6-v2")
MEMGOV_RERANKER = env.str("MEMGOV_RERANKER", "")
MEMGOV_ENTAILMENT_MODEL = env.str("MEMGOV_ENTAILMENT_MODEL", "cross-encoder/nli-MiniLM2-L6-H768")
MEMGOV_CACHED_ENTRIES = env.int("MEMGOV_CACHED_ENTRIES", 50_000)
MEMGOV_MANIFEST_DAYS = env.int("MEMGOV_MANIFEST_DAYS", 30)
MEMGOV_METRICS_TOKEN = env.str("MEMGOV_METRICS_TOKEN", "")
MEMGOV_MAX_BODY_BYTES = env.int("MEMGOV_MAX_BODY_BYTES", 2 * 1024 * 1024)
MEMGOV_MAX_IMPORT_BYTES = env.int("MEMGOV_MAX_IMPORT_BYTES", 20 * 1024 * 1024)
MEMGOV_MAX_SOURCE_BYTES = env.int("MEMGOV_MAX_SOURCE_BYTES", 14 * 1024 * 1024)
MEMGOV_MAX_ENTRY_CHARS = env.int("MEMGOV_MAX_ENTRY_CHARS", 8000)
MEMGOV_MAX_FILE_BYTES = env.int("MEMGOV_MAX_FILE_BYTES", 1024 * 1024)
MEMGOV_MAX_SESSION_BYTES = env.int("MEMGOV_MAX_SESSION_BYTES", 64 * 1024)
MEMGOV_SESSION_SECONDS = env.int("MEMGOV_SESSION_SECONDS", 2 * 60 * 60)
MEMGOV_MAX_JSON_DEPTH = env.int("MEMGOV_MAX_JSON_DEPTH", 32)
MEMGOV_MAX_CARD_CHANGES = env.int("MEMGOV_MAX_CARD_CHANGES", 5000)
MEMGOV_MAX_REQUESTS_PER_MINUTE = env.int("MEMGOV_MAX_REQUESTS_PER_MINUTE", 12000)
MEMGOV_MAX_OPEN_CARDS = env.int("MEMGOV_MAX_OPEN_CARDS", 1000)
MEMGOV_MAX_CORRECTIONS_PER_MINUTE = env.int("MEMGOV_MAX_CORRECTIONS_PER_MINUTE", 120)
MEMGOV_CORRECTION_DAYS = env.int("MEMGOV_CORRECTION_DAYS", 90)
MEMGOV_OUTBOUND_ALLOW = [host.strip(" []").lower() for host in env.list("MEMGOV_OUTBOUND_ALLOW", default=[])]
MEMGOV_MODEL_URL = env.str("MEMGOV_MODEL_URL", "")
MEMGOV_MODEL_API_KEY = env.str("MEMGOV_MODEL_API_KEY", "")
MEMGOV_SLACK_API_URL = env.str("MEMGOV_SLACK_API_URL", "") or "https://slack.com/api/"
MEMGOV_DIGEST_HOUR = env.int("MEMGOV_DIGEST_HOUR", 7)
MEMGOV_REMIND_AFTER_DAYS = env.int("MEMGOV_REMIND_AFTER_DAYS", 3)
DATA_UPLOAD_MAX_MEMORY_SIZE = None  # `problems.body_limit` sets it for each path
DATA_UPLOAD_MAX_NUMBER_FILES = 2000
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000  # a card's form has several fields for each change and case


def _database(url: str, **options: Any) -> dict[str, Any]:
    # libpq's own parser, so that every URL which psql takes works here.
    parts = conninfo_to_dict(url)
    named = {"NAME": "dbname", "USER": "user", "PASSWORD": "password", "HOST": "host", "PORT": "port"}
    return {
        "ENGINE": "django.db.backends.postgresql",
        "CONN_HEALTH_CHECKS": True,
        **{setting: parts.pop(part, "") for setting, part in named.items()},
        "OPTIONS": {"connect_timeout": 5, **parts, **options},
    }


if DATABASE_URL := env.str("DATABASE_URL", ""):
    DATABASE_OWNER_URL = env.str("DATABASE_OWNER_URL", "")
else:
    DATABASE_URL, DATABASE_OWNER_URL = _home.database_url(RUNTIME_ROLE), _home.database_url(OWNER_ROLE)

# Giving up soon on a reconnection lets the next request start another, so no long back-off outlasts an outage.
_POOL = {"min_size": 1, "max_size": 20, "timeout": 3, "reconnect_timeout": 3, "max_idle": 60}
MEMGOV_PREPARED_STATEMENTS = env.bool("MEMGOV_PREPARED_STATEMENTS", True)
_PREPARE_AFTER = 0 if MEMGOV_PREPARED_STATEMENTS else None
DATABASES = {"default": _database(DATABASE_URL, prepare_threshold=_PREPARE_AFTER, pool=_POOL)}
if DATABASE_OWNER_URL:
    DATABASES["owner"] = _database(DATABASE_OWNER_URL)
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

CELERY_BROKER_URL = env.str("CELERY_BROKER_URL", "") or _home.broker_url
if CELERY_BROKER_URL.startswith("rediss://"):  # left to itself, Celery takes any certificate
    CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}

MEMGOV_EMAIL_ON = bool(env.str("EMAIL_URL", ""))
if MEMGOV_EMAIL_ON:
    globals().update(email_settings(env.str("EMAIL_URL")))
DEFAULT_FROM_EMAIL = env.str("MEMGOV_EMAIL_FROM", "memgov@localhost")
EMAIL_TIMEOUT = 20

INSTALLED_APPS = [
    "memgov.console",
    "unfold.apps.BasicAppConfig",
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "ninja",  # installed, so that the docs page loads its script from here and not from a CDN
    "pgtrigger",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "memgov.core",
    "audit",
    "memgov.tenancy",
    "memgov.notify",
    "memgov.store",
    "memgov.gateway",
    "corrections",
    "memgov.privacy",
    "memgov.api",
    "memgov.slack",
    "memgov.compat.FormerNames",
]

MIDDLEWARE = [
    "memgov.api.middleware.observe",
    "memgov.api.middleware.stop_endless_redirects",
    "django.middleware.security.SecurityMiddleware",
    "memgov.api.middleware.skip_console_middleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "memgov.api.middleware.limit_body",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "memgov.console.middleware.session_tenant",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "memgov.urls"

# The wheel carries the checkout's templates/ inside the package.
_templates = _package / "templates" if (_package / "templates").is_dir() else _package.parent / "templates"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_templates],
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
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True
STORAGES: dict[str, Any] = dict(global_settings.STORAGES)
if env.str("MEMGOV_LOG_STORAGE", ""):
    STORAGES["log"] = env.json("MEMGOV_LOG_STORAGE")

AUTH_USER_MODEL = "tenancy.Principal"
AUTHENTICATION_BACKENDS = ["memgov.tenancy.backend.PersonBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
SILENCED_SYSTEM_CHECKS = ["auth.W004"]  # a handle is unique in its tenant, and signing in names the tenant
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"

USE_I18N = False
TIME_ZONE = env.str("MEMGOV_TIME_ZONE", "UTC")

ACCOUNT_USER_MODEL_USERNAME_FIELD = "handle"
ACCOUNT_DEFAULT_HTTP_PROTOCOL = urlsplit(MEMGOV_URL).scheme
SOCIALACCOUNT_ADAPTER = "memgov.console.screens.single_sign_on.Adapter"
MFA_ADAPTER = "memgov.tenancy.actions.totp.Adapter"
MFA_TOTP_TOLERANCE = 1

_logs_json = env.str("MEMGOV_LOG_FORMAT", "") == "json"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"()": "memgov.core.logs.TextlessFormatter", "fmt": "%(levelname)s %(name)s: %(message)s"},
        "json": {"()": "memgov.core.logs.JsonFormatter"},
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json" if _logs_json else "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    # Only crashes: refusals belong in the audit log.
    "loggers": {
        "memgov.requests": {"level": "INFO" if _logs_json else "WARNING"},
        "django.request": {"level": "ERROR", "filters": [lambda record: bool(record.exc_info), without_address]},
        "celery.app.trace": {"filters": [without_error_text]},
        "django.security.csrf": {"filters": [without_address]},
        "django.security.DisallowedModelAdminLookup": {"level": "CRITICAL"},
    },
}
