# Two runs of this look the same on the bus unless their pillars differ.
deploy:
  salt.function:
    - name: cmd.run
    - tgt: web*
    - arg: ["sleep 1; exit {{ pillar.exit }}"]
    {%- if pillar.get('batch') %}
    - batch: 1
    {%- endif %}
