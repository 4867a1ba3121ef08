{% from 'cluster/map.jinja' import home %}

upgrade:
  cmd.run:
    - name: {{ ('./upgrade ' ~ pillar.version | quote) | tojson }}
    - cwd: {{ home }}
