import os
import warnings

from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "trajsite.settings")
# WhiteNoise streams static files synchronously, which is harmless at their size.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")
pages = get_asgi_application()

# These import models, so they have to wait until Django is set up.
from channels.auth import AuthMiddlewareStack  # noqa: E402

from trajsite.body_limits import limit_bodies  # noqa: E402
from trajsite.urls import socket_urlpatterns  # noqa: E402

application = ProtocolTypeRouter(
    {"http": limit_bodies(pages), "websocket": AuthMiddlewareStack(URLRouter(socket_urlpatterns))}
)
