tag the release:
  cmd.run:
    - name: echo 'tag exists' >&2; exit 5
