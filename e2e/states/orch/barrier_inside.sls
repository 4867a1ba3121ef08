# orch.barrier as a nested orchestration, then a step that waits, then one that counts itself.
inner:
  salt.runner:
    - name: state.orchestrate
    - mods: orch.barrier
    - pillar: {{ {'tag': pillar.tag, 'scratch': pillar.scratch} | json }}

wait outside:
  salt.state:
    - tgt: web2
    - sls: barrier
    - pillar: {tag: {{ pillar.tag }}-outer}

last step:
  salt.function:
    - name: cmd.run
    - tgt: web2
    - arg: [echo {{ pillar.tag }}-last >> {{ pillar.scratch }}/executions]
