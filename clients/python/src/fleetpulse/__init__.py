"""Report training progress to fleetpulse, and ask it where a job should run.

The callbacks are in `fleetpulse.huggingface` and `fleetpulse.lightning`. All else is private.
"""

from fleetpulse._errors import BadRequestError, UnavailableError
from fleetpulse._reporter import Reporter
from fleetpulse._router import Choice, Router
from fleetpulse._schema import Descriptors, Option, Prediction

__all__ = [
    "BadRequestError",
    "Choice",
    "Descriptors",
    "Option",
    "Prediction",
    "Reporter",
    "Router",
    "UnavailableError",
]
