"""Support for Dask arrays. It is imported only when a call is given one, so Dask is optional.

`graph` builds the lazy result, `tasks` holds what the workers run, and `clone` lets a large input
be computed twice.
"""
