# One of each kind of step, all of which pass. The first line runs a job that is no step's.
{% set up = salt['saltutil.cmd']('web1', 'test.ping') %}
one of them:
  salt.state:
    - tgt: web*
    - sls: ok
    - subset: 1

the same batch twice:
  salt.function:
    - names: [test.true, test.version]
    - tgt: front
    - tgt_type: nodegroup
    - batch: 50%

highstate:
  salt.state:
    - tgt: web1
    - highstate: True
    - retry: {attempts: 2, interval: 1}

nested:
  salt.runner:
    - name: state.orchestrate
    - mods: orch.batch

a runner:
  salt.runner:
    - name: fileserver.envs

a wheel function:
  salt.wheel:
    - name: key.list_all

on the master:
  test.succeed_without_changes

not needed:
  salt.state:
    - tgt: web*
    - sls: fails
    - onchanges:
      - on the master

guarded:
  salt.state:
    - tgt: web*
    - sls: fails
    - unless: "true"
