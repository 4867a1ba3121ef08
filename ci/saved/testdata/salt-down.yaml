web1:
  test_|-already right_|-already right_|-succeed_without_changes:
    __id__: already right
    __run_num__: 0
    __sls__: ok
    changes: {}
    comment: Success!
    duration: 0.791
    name: already right
    result: true
    start_time: '12:37:08.873072'
web2:
  test_|-already right_|-already right_|-succeed_without_changes:
    __id__: already right
    __run_num__: 0
    __sls__: ok
    changes: {}
    comment: Success!
    duration: 0.701
    name: already right
    result: true
    start_time: '12:37:08.877218'
ghost: 'Minion did not return. [No response]

  The minions may not have all finished running and any remaining minions will return
  upon completion. To look up the return data for this job later, run the following
  command:


  salt-run jobs.lookup_jid 20261225123708124980'
