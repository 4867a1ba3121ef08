# Parallel steps of one function, whose announcements differ only in target and arguments.
{% for step in pillar.steps %}
{{ step.id }}:
  salt.function:
    - name: cmd.run
    - tgt: {{ step.tgt }}
    - arg: [{{ step.run | json }}]
    - parallel: True
    {%- if step.get('batch', 1) %}
    - batch: 1
    {%- endif %}
{% endfor %}
