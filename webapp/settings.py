"""Django's settings. All that differs between deployments comes from the environment."""

import base64
import hashlib
import os
import re
import zlib
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured

from synth_engine import limits
from webapp.home import data_folder, stored_secret


def package_folder(name: str) -> Path:
    """Where a package lies, found without paying for its import."""
    spec = find_spec(name)
    assert spec and spec.origin
    return Path(spec.origin).parent


def script_hash(script: str) -> str:
    """How a content security policy admits one inline script, as an import map has to be."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def seconds_in(variable: str, default: float) -> float:
    try:
        return float(os.environ.get(variable) or default)
    except ValueError:
        raise ImproperlyConfigured(f"{variable} must be a number of seconds.") from None


def verified(redis_url: str) -> str:
    """Unless the address says otherwise, Kombu would accept any certificate."""
    parts = urlsplit(redis_url)
    if parts.scheme != "rediss":
        return redis_url
    options = {"ssl_cert_reqs": "required"} | dict(parse_qsl(parts.query))
    checks = options["ssl_cert_reqs"].lower() not in ("none", "cert_none")
    options.setdefault("ssl_check_hostname", str(checks))
    return parts._replace(query=urlencode(options)).geturl()


PACKAGE = Path(__file__).resolve().parent
# A wheel holds the templates and static files inside the package; a checkout, beside it.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

try:
    DATA_FOLDER = data_folder()
    SECRET_KEY = os.environ.get("POLICYSCOPE_SECRET_KEY") or stored_secret(DATA_FOLDER)
except OSError as error:
    raise ImproperlyConfigured(f"POLICYSCOPE_HOME must be a writable folder: {error}") from error
DEBUG = False
# Where a running `serve` listens.
ADDRESS_FILE = DATA_FOLDER / "address"

# The address that people open, where that is not this machine's own.
PUBLIC_URL = os.environ.get("POLICYSCOPE_URL", "").rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if public_host := urlsplit(PUBLIC_URL).hostname:
    ALLOWED_HOSTS.append(public_host)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL and not re.fullmatch(r"https?://[^/?#\s]+", PUBLIC_URL):
    raise ImproperlyConfigured(
        f"POLICYSCOPE_URL must look like https://example.org, with no path, not {PUBLIC_URL!r}."
    )

BEHIND_TLS = PUBLIC_URL.startswith("https://")
if BEHIND_TLS:
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^health/$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

# Modules import each other by name, so that an offline file can give the names other addresses.
IMPORT_MAP = (ASSETS / "templates" / "partials" / "import_map.json").read_text()
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "script-src": ["'self'", script_hash(IMPORT_MAP)],
        "img-src": ["'self'", "data:", "blob:"],
        "style-src": ["'self'", "'unsafe-inline'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

APPS_WITH_PAGES = [
    "webapp.accounts",
    "webapp.dsls",
    "webapp.oracles",
    "webapp.runs",
    "webapp.dashboard",
    "webapp.inspector",
    "webapp.checks",
    "webapp.exports",
    "webapp.tables",
    "webapp.environments",
    "webapp.mdps",
    "webapp.sharing",
    "webapp.api",
    "webapp.experiments",
]
INSTALLED_APPS = [
    *APPS_WITH_PAGES,
    "webapp.forms",
    "webapp.terminal",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.contrib.humanize",
    "django_htmx",
    "axes",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.gzip.GZipMiddleware",
    "django.middleware.http.ConditionalGetMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "webapp.server.middleware.explain_refusals",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "webapp.server.middleware.SignInFirst",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "webapp.server.middleware.refuse_nul",
    "django_htmx.middleware.HtmxMiddleware",
    "axes.middleware.AxesMiddleware",
    "webapp.forms.once.ActOnce",
]

ROOT_URLCONF = "webapp.urls"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # Ninja is not an installed app, because every command would then import it.
        "DIRS": [ASSETS / "templates", package_folder("ninja") / "templates"],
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
STATICFILES_DIRS = [
    ASSETS / "static",
    package_folder("ninja") / "static",
    ("plotly", package_folder("plotly") / "package_data"),
]
WHITENOISE_USE_FINDERS = True

DATABASE_URL = os.environ.get("DATABASE_URL")
DATABASE: dict[str, Any] = {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": DATA_FOLDER / "policyscope.sqlite3",
}
if DATABASE_URL:
    try:
        DATABASE = dict(dj_database_url.parse(DATABASE_URL))
    except ValueError as error:
        raise ImproperlyConfigured(f"DATABASE_URL cannot be read: {error}") from None
DATABASE |= {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
if DATABASE["ENGINE"].endswith("sqlite3"):
    # Without all three, concurrent writes fail as "database is locked".
    DATABASE["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL",
    }
else:
    DATABASE["OPTIONS"] = {"connect_timeout": 5} | DATABASE.get("OPTIONS", {})
DATABASES = {"default": DATABASE}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = os.environ.get("REDIS_URL")
if REDIS_URL and not REDIS_URL.startswith(("redis://", "rediss://")):
    raise ImproperlyConfigured("REDIS_URL must look like redis://host:6379/0.")
BROKER_FILE = DATA_FOLDER / "broker.sqlite3"
BROKER_URL = verified(REDIS_URL) if REDIS_URL else f"sqla+sqlite:///{quote(str(BROKER_FILE))}"
# A run whose worker is silent for this long goes to another worker.
LEASE_SECONDS = seconds_in("POLICYSCOPE_LEASE_SECONDS", 30)
# A run that has had a worker for this long gives way, between iterations, to runs that wait.
TURN_SECONDS = seconds_in("POLICYSCOPE_TURN_SECONDS", 5)
# An environment's step that takes this long has hung.
STEP_SECONDS = seconds_in("POLICYSCOPE_STEP_SECONDS", 10)
# When `serve` ends, its worker has this long to hand its run back before it is killed.
WORKER_EXIT_SECONDS = 3
# Imported when a worker starts, so that its first run does not wait for them.
WORKER_PRELOADS = ["webapp.runs.inputs", "synth_engine.dagger"]

# Cookies ignore ports, so two servers on one machine would sign each other's visitors out.
COOKIE_SUFFIX = "" if PUBLIC_URL else f"-{zlib.crc32(bytes(DATA_FOLDER)):08x}"
SESSION_COOKIE_NAME = f"policyscope-session{COOKIE_SUFFIX}"
CSRF_COOKIE_NAME = f"policyscope-csrf{COOKIE_SUFFIX}"

LOGIN_URL = LOGOUT_REDIRECT_URL = "accounts:sign_in"
LOGIN_REDIRECT_URL = "/"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = False
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_VERBOSE = False

DATA_UPLOAD_MAX_MEMORY_SIZE = 16 * limits.MEGABYTE

USE_I18N = False
TIME_ZONE = "UTC"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"line": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"level": "ERROR"},
        "webapp": {"level": os.environ.get("POLICYSCOPE_LOG_LEVEL", "INFO").upper()},
        "waitress.queue": {"level": "ERROR"},
    },
}
