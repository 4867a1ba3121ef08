{% for n in range(pillar.get('count', 600)) %}
check {{ n }}:
  test.{{ 'fail' if n == 411 else 'succeed' }}_without_changes
{% endfor %}

clean up:
  salt.function:
    - name: test.true
    - tgt: web*
    - require:
      - check 411
