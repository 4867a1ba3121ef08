
Executing run on ['web1']


Executing run on ['web2']

jid: '20261225124351676667'
retcode: 0
web1:
  test_|-already right_|-already right_|-succeed_without_changes:
    __id__: already right
    __run_num__: 0
    __sls__: ok
    changes: {}
    comment: Success!
    duration: 0.51
    name: already right
    result: true
    start_time: '12:43:52.244171'
jid: '20261225124351676667'
retcode: 0
web2:
  test_|-already right_|-already right_|-succeed_without_changes:
    __id__: already right
    __run_num__: 0
    __sls__: ok
    changes: {}
    comment: Success!
    duration: 0.619
    name: already right
    result: true
    start_time: '12:43:52.947673'
