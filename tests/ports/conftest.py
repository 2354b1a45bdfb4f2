"""These tests need builds for other systems, or outside programs, so each file runs only if named.

The steps `windows`, `arm` and `oidn` of .ci/run provide those, and name the files.
"""

collect_ignore_glob = ["test_*.py"]
