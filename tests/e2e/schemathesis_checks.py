"""What schemathesis cannot tell from a status alone. It loads this file itself."""

import schemathesis

# These have rules that JSON Schema cannot state: the range of times, a load against its limit,
# and the syntax of a hostlist.
BEYOND_THE_SCHEMA = {"time", "started", "submitted", "watts", "nodes"}


@schemathesis.check
def events_that_fit_the_schema_are_accepted(ctx, response, case):
    if (
        (case.path, case.media_type, response.status_code)
        == ("/v1/events", "application/json", 200)
        and case.meta.generation.mode.is_positive
        and (case.query or {}).get("format", "auto") in ("auto", "json")
    ):
        for error in response.json()["errors"]:
            assert error["field"] in BEYOND_THE_SCHEMA, error
