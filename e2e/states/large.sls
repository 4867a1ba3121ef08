# counted, then about 4.5 MB of output, in values that are too short for Salt to trim.
include:
  - counted

{% for n in range(50) %}
print {{ n }}:
  cmd.run:
    - name: head -c 90000 /dev/zero | tr '\0' x
{% endfor %}

{% if pillar.get('latin1') %}
return bytes that are not UTF-8:
  module.run:
    - name: hashutil.base64_b64decode
    - instr: Y2Fm6Q==
{% endif %}

{% if pillar.get('fails') == grains.id %}
fail:
  test.fail_without_changes
{% endif %}
