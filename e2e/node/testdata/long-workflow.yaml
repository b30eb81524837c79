on: push
jobs:
  long:
    runs-on: lab
    steps:
      - shell: sh
        run: |
          touch /data/started
          until [ -e /data/proceed ]; do sleep 1; done
          wget -q -O /data/finished http://127.0.0.1:2375/_ping
