{% from 'cluster/map.jinja' import timer, note %}

{% if salt['file.file_exists'](note) %}
enable the timer:
  file.managed:
    - name: {{ timer }}
    - replace: false
    - require_in:
      - file: remove the note
{% endif %}

remove the note:
  file.absent:
    - name: {{ note }}
