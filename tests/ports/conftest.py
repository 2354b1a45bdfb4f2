"""These tests need builds for other systems, so each file runs only if it is named.

The steps `windows` and `arm` of .ci/run make those builds, and name the files.
"""

collect_ignore_glob = ["test_*.py"]
