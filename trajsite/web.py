"""The site as the web server runs it, in one long-lived process."""

import gc

from trajsite.asgi import application
from trajsite.pooling import use_pool

__all__ = ["application"]

use_pool()
# Otherwise each full garbage collection walks all imported objects, and delays a request by a tenth of a second.
gc.freeze()


# A page of a thousand clusters makes tens of thousands of objects, nearly all without cycles.
gc.set_threshold(50_000)
