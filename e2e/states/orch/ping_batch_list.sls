# With a list target, a wave can look exactly like the opening ping.
{% for target in pillar.targets %}
ping {{ target }}:
  salt.function:
    - name: test.ping
    - tgt: {{ target }}
    - tgt_type: list
    - batch: 100%
{% endfor %}
