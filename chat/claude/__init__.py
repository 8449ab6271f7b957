"""Talks to the Messages API. The only importer of the SDK, and it knows no database.

The SDK is imported where it is used. It takes a second and 60 MB, and most commands never need it.
"""
