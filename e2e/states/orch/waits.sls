web2 is back:
  salt.wait_for_event:
    - name: lab/rebooted
    - id_list: [web2]
    - timeout: {{ pillar.get('seconds', 1) }}
