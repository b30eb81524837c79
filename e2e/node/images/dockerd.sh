#!/bin/sh
# Stands in for Docker's daemon, which needs privileges: it answers on its port, and exits at once on SIGTERM.
trap exit TERM
mkdir -p /tmp/api && echo OK >/tmp/api/_ping
httpd -f -p 127.0.0.1:2375 -h /tmp/api &
wait
