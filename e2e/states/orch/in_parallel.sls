{% for node in ['web1', 'web2'] %}
update {{ node }}:
  salt.state:
    - tgt: {{ node }}
    - sls: {{ pillar.get('sls', 'changes') }}
    - parallel: True
{% endfor %}
