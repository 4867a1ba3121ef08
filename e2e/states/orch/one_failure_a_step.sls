# Each step fails on one minion, and Salt passes it: a batch drops the exit code.
{% for minion in pillar.get('fail_on', ['web1', 'web2']) %}
check {{ loop.index }}:
  salt.function:
    - name: cmd.run
    - tgt: web*
    - batch: 1
    - arg: ['test "{{ "{{ grains.id }}" }}" != {{ minion }}']
    - kwarg: {template: jinja}
{% endfor %}
