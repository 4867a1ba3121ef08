# counted, then a state that waits while TAG.hold exists (five minutes at most) and fails if TAG.fail does.
include:
  - counted

gate:
  cmd.run:
    - name: for i in $(seq 3000); do test -e {{ pillar.tag }}.hold || break; sleep 0.1; done; test ! -e {{ pillar.tag }}.fail
    - cwd: {{ grains.scratch }}
