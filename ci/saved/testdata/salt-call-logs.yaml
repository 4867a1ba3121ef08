# [INFO    ] Loading fresh modules for state activity
# [INFO    ] Running state [already right] at time 12:38:07.848515
# [INFO    ] Executing state test.succeed_without_changes for [already right]
# [INFO    ] Success!
# [INFO    ] Completed state [already right] at time 12:38:07.849480 (duration_in_ms=0.965)
# [INFO    ] Running state [echo 'relation "orders" is missing' >&2; exit 3] at time 12:38:07.851787
# [INFO    ] Executing state cmd.run for [echo 'relation "orders" is missing' >&2; exit 3]
# [INFO    ] Executing command 'echo' in directory '/root'
# [ERROR   ] Command 'echo' failed with return code: 3
# [ERROR   ] stderr: relation "orders" is missing
# [ERROR   ] retcode: 3
# [ERROR   ] {'pid': 24767, 'retcode': 3, 'stdout': '', 'stderr': 'relation "orders" is missing'}
# [INFO    ] Completed state [echo 'relation "orders" is missing' >&2; exit 3] at time 12:38:07.862160 (duration_in_ms=10.373)
local:
  cmd_|-migrate database_|-echo 'relation "orders" is missing' >&2; exit 3_|-run:
    __id__: migrate database
    __run_num__: 1
    __sls__: fails
    changes:
      pid: 24767
      retcode: 3
      stderr: relation "orders" is missing
      stdout: ''
    comment: Command "echo 'relation "orders" is missing' >&2; exit 3" run
    duration: 10.373
    name: echo 'relation "orders" is missing' >&2; exit 3
    result: false
    start_time: '12:38:07.851787'
  test_|-already right_|-already right_|-succeed_without_changes:
    __id__: already right
    __run_num__: 0
    __sls__: fails
    changes: {}
    comment: Success!
    duration: 0.965
    name: already right
    result: true
    start_time: '12:38:07.848515'
  test_|-restart app_|-restart app_|-succeed_with_changes:
    __id__: restart app
    __run_num__: 2
    __sls__: fails
    __state_ran__: false
    changes: {}
    comment: 'One or more requisite failed: fails.migrate database'
    duration: 0.008
    name: restart app
    result: false
    start_time: '12:38:07.862759'
