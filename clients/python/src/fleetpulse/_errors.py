"""What a call to the daemon can raise."""


class UnavailableError(ConnectionError):
    """No replica gave an answer in time. The same request may succeed later."""


class BadRequestError(ValueError):
    """The daemon refused the request, and would again. The message names the field at fault."""
