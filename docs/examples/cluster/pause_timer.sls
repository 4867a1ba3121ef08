{% from 'cluster/map.jinja' import timer, note %}

# Only restore_timer removes a note, so one that an interrupted update left still counts.
{% if pillar.migration or salt['file.file_exists'](timer) %}
note that the timer is wanted:
  file.managed:
    - name: {{ note }}
    - replace: false
    - require_in:
      - file: pause the timer
{% endif %}

pause the timer:
  file.absent:
    - name: {{ timer }}
