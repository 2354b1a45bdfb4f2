# Builds each release's plugin and host from that release's headers, to run on today's libraries.
subdir('1.0')
