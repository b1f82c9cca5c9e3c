"""The site as the web server runs it, in one long-lived process."""

import gc

from trajsite.asgi import application
from trajsite.pooling import use_pool

__all__ = ["application"]

use_pool()
# Otherwise each full collection walks all that was imported, and holds a request up for a tenth of a second.
gc.freeze()
