"""Django settings. Everything that an operator may change comes from the environment; see docs/deployment.md."""

from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from django.http.request import split_domain_port

from trajsite.broker import CeleryBroker
from trajsite.environment import Environment
from trajsite.local.home import Home

django_stubs_ext.monkeypatch()


def package_folder(name: str) -> Path:
    spec = find_spec(name)
    assert spec is not None
    return Path(str(spec.origin)).parent


HOME = Home.from_environment()
env = environ.Env()
if HOME.services_file.exists():
    env.read_env(HOME.services_file)
given = Environment.read()

# A wheel carries these inside the package; a checkout has them beside it.
PACKAGE = Path(__file__).resolve().parent
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent
DEMO_FOLDER = PACKAGE / "demo"

SECRET_KEY = given.TRAJSITE_SECRET_KEY or HOME.secret_key()
DEBUG = False

SITE_URL: str = given.TRAJSITE_URL
ALLOWED_HOSTS = [split_domain_port(urlsplit(SITE_URL).netloc)[0], "127.0.0.1", "localhost"]
CSRF_TRUSTED_ORIGINS = [SITE_URL]
# TLS ends at a proxy. uvicorn trusts its forwarded scheme if FORWARDED_ALLOW_IPS lists it.
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = SITE_URL.startswith("https:")
SECURE_SSL_HOST = urlsplit(SITE_URL).netloc
SECURE_REDIRECT_EXEMPT = ["^healthz$"]
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if SECURE_SSL_REDIRECT else 0
# HSTS for subdomains and its preloading would bind the operator's other sites, so they are left to the proxy.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
# Cookies ignore ports, so the default names would clash with other Django sites on this host.
SESSION_COOKIE_NAME = "trajsite_session"
CSRF_COOKIE_NAME = "trajsite_csrf"

INSTALLED_APPS = [
    "clustering",
    "axes",
    # The plain configuration, so that the admin shows only what clustering.views.accounts.admin registers.
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.gis",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_celery_beat",
    "django_htmx",
    # Installed for its copy of Swagger UI, which would otherwise come from a CDN.
    "ninja",
]
MIDDLEWARE = [
    "trajsite.pooling.give_back_before_sending",
    "clustering.api.errors.one_error_shape",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "clustering.views.local_time.forget_zone",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "trajsite.urls"
NINJA_PAGINATION_CLASS = "clustering.api.paging.Pages"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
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

AUTH_USER_MODEL = "clustering.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"
SIGN_UP_IS_OPEN: bool = given.TRAJSITE_OPEN_SIGN_UP
USER_STORAGE_BYTES: int = given.TRAJSITE_USER_STORAGE
USER_JOBS: int = given.TRAJSITE_USER_JOBS
PASSWORD_RESET_TIMEOUT = 24 * 3600
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
# Lock out by name and address together, so nobody can lock out a colleague elsewhere, or a whole address.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_HANDLER = "clustering.views.accounts.throttle.Throttle"
AXES_USERNAME_CALLABLE = "clustering.views.accounts.throttle.name_tried"
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
# Failures are stored with their form's fields, and `next` may hold an invitation's key.
AXES_SENSITIVE_PARAMETERS = ["next"]
AXES_LOCKOUT_TEMPLATE = "accounts/locked_out.html"

# Nothing depends on mail: without it, people pass links on themselves.
MAIL_IS_SET_UP = bool(given.EMAIL_URL)
globals().update(env.email_url_config(given.EMAIL_URL or "dummymail://"))
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = given.TRAJSITE_MAIL_FROM

# With no address, commands that need no database still run, and the others fail to connect.
NOT_RUNNING = "postgresql://trajsite@/postgres?host=/nonexistent"
DATABASES = {
    "default": env.db_url_config(
        given.DATABASE_URL or NOT_RUNNING, engine="django.contrib.gis.db.backends.postgis"
    )
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
# GeoDjango uses the libraries inside these wheels, so the system needs none of its own.
GDAL_LIBRARY_PATH = str(next(package_folder("pyogrio").with_suffix(".libs").glob("libgdal*")))
GEOS_LIBRARY_PATH = str(next(package_folder("shapely").with_suffix(".libs").glob("libgeos_c*")))

REDIS_URL: str = given.REDIS_URL or "unix:///nonexistent/valkey.sock"
# Unlike the default layer, this one keeps idle sockets alive and survives a broker restart.
CHANNEL_LAYERS = {
    "default": {"BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer", "CONFIG": {"hosts": [REDIS_URL]}}
}
broker = CeleryBroker.from_redis_url(REDIS_URL)
CELERY_BROKER_URL, CELERY_BROKER_USE_SSL = broker.url, broker.use_ssl
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_ACCEPT_CONTENT = ["json"]
CELERY_TASK_DEFAULT_QUEUE = "quick"
CELERY_TASK_IGNORE_RESULT = True
# With these two, a busy worker takes no message that an idle one could start on.
CELERY_TASK_ACKS_LATE = True
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
# A child that a large job has swollen past this many KiB is replaced, which frees the memory.
# It is looked at between jobs and limits no allocation, so a CUDA context may exceed it.
CELERY_WORKER_MAX_MEMORY_PER_CHILD = 1_500_000
CELERY_BEAT_SCHEDULER = "django_celery_beat.schedulers:DatabaseScheduler"
CELERY_BEAT_SCHEDULE = {
    "sweep": {"task": "clustering.sweep", "schedule": 10, "options": {"expire_seconds": 10}}
}

# Nothing is cached, and Django's default cache would hold pickles.
CACHES = {"default": {"BACKEND": "django.core.cache.backends.dummy.DummyCache"}}

STORAGES = {
    "default": dict(given.TRAJSITE_STORAGE),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
# Otherwise django-storages passes each file that is read whole through memory.
AWS_S3_MAX_MEMORY_SIZE = 50_000_000
MEDIA_ROOT = HOME.path / "files"
FILE_UPLOAD_PERMISSIONS = 0o600
FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o700
STATIC_URL = "static/"
STATICFILES_DIRS = [
    ASSETS / "static",
    ("plotly", package_folder("plotly") / "package_data"),
    ("world-atlas", package_folder("clustering") / "reports/world-atlas"),
]
WHITENOISE_USE_FINDERS = True

MAP_TILES: str = given.TRAJSITE_TILES
MAP_TILES_CREDIT: str = env.str(
    "TRAJSITE_TILES_CREDIT",
    '© <a href="https://www.openstreetmap.org/copyright">OpenStreetMap</a> contributors',
)
TILE_ORIGINS = ["{0.scheme}://{0.netloc}".format(urlsplit(MAP_TILES))] if MAP_TILES else []
# OpenStreetMap asks for a referrer. This sends the site's origin, and never a page's path.
SECURE_REFERRER_POLICY = "strict-origin-when-cross-origin"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "connect-src": ["'self'", "blob:", *TILE_ORIGINS],
        "img-src": ["'self'", "data:", "blob:", *TILE_ORIGINS],
        "style-src": ["'self'", "'unsafe-inline'"],
        "worker-src": ["blob:"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

TIME_ZONE = "UTC"
USE_I18N = False
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}},
}
