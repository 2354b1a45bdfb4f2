# Each release's plugin and host, built from its own headers and run on today's libraries.
subdir('1.0')
