pause the timer everywhere:
  salt.state:
    - tgt: {{ pillar.nodes | tojson }}
    - tgt_type: list
    - sls: cluster.pause_timer
    - pillar:
        migration: {{ pillar.get('migration', false) | to_bool }}

# A step for each node, not Salt's batch: a cancel takes effect between steps.
{% for node in pillar.nodes %}
update {{ node }}:
  salt.state:
    - tgt: {{ [node] | tojson }}
    - tgt_type: list
    - sls: cluster.upgrade
    - pillar:
        version: {{ pillar.version | tojson }}
    - require:
      - salt: {{ 'pause the timer everywhere' if loop.first else 'update ' ~ loop.previtem }}
{% endfor %}
