on: push
jobs:
  answer:
    runs-on: lab
    steps:
      - shell: sh
        run: test "$((6 * 7))" = 42
