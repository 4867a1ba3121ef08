{% set password = 'Tr0ub4dor-from-the-master' %}
migrate:
  salt.function:
    - name: cmd.run
    - tgt: web1
    - arg:
      - "true --password {{ password }}; echo login failed for {{ password }}; exit 1"
