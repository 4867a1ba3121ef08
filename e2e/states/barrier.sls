# Counts its start, waits until the test opens its gate, and counts its end.
include:
  - counted

wait at the gate:
  cmd.run:
    - name: for i in $(seq 3000); do test -e {{ grains.scratch }}/{{ pillar.tag }}.open && exit 0; sleep 0.2; done; exit 1

count the end:
  cmd.run:
    - name: echo {{ pillar.tag }}-end >> {{ grains.scratch }}/executions

{% if pillar.get('latin1') %}
return bytes that are not UTF-8:
  module.run:
    - name: hashutil.base64_b64decode
    - instr: Y2Fm6Q==
{% endif %}
