"""Talks to the Messages API. The only importer of the SDK, and it knows no database."""
