# Changes something the first time only.
write a file:
  file.managed:
    - name: {{ grains.scratch }}/{{ pillar.tag }}.conf
    - contents: settled
