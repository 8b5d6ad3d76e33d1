"""An API behind Django REST framework's own throttle, at 10 requests a second. It prints each answer's status."""

import sys
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

import django
from django.conf import settings

settings.configure(
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    SECRET_KEY="not a secret",
    REST_FRAMEWORK={
        "DEFAULT_AUTHENTICATION_CLASSES": [],
        "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
        "DEFAULT_THROTTLE_CLASSES": ["rest_framework.throttling.AnonRateThrottle"],
        "DEFAULT_THROTTLE_RATES": {"anon": "10/s"},
    },
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes"],
    LOGGING_CONFIG=None,
)
django.setup()

from django.core.wsgi import get_wsgi_application
from django.urls import path
from rest_framework.decorators import api_view
from rest_framework.response import Response


@api_view()
def item(request, client, number):
    return Response({"client": client, "number": number})


urlpatterns = [path("<client>/<int:number>", item)]


class Handler(WSGIRequestHandler):
    def log_request(self, code="-", size="-"):
        print(code, self.path, flush=True)


# One request at a time, since the throttle's count is not safe for threads.
WSGIServer.request_queue_size = 128
make_server("127.0.0.1", int(sys.argv[1]), get_wsgi_application(), handler_class=Handler).serve_forever()
