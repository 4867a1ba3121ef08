# The state barrier on web2, then a step that counts itself there.
deploy:
  salt.state:
    - tgt: web2
    - sls: barrier
    - pillar: {{ {'tag': pillar.tag, 'latin1': pillar.get('latin1', false)} | json }}

next step:
  salt.function:
    - name: cmd.run
    - tgt: web2
    - arg: [echo {{ pillar.tag }}-next >> {{ pillar.scratch }}/executions]
