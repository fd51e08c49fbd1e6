"""Describes the HTTP API and the events. The build writes the JSON, and the daemon serves it.

A module has one subject: its schemas, then its `OPERATIONS`. Their vocabulary is in `schema` and
`operation`. tests/e2e/test_openapi.py holds all of it to what the daemon does.
"""
