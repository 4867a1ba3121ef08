web1:
  test_|-already right_|-already right_|-succeed_without_changes:
    __id__: already right
    __run_num__: 0
    __sls__: ok
    changes: {}
    comment: Success!
    duration: 0.481
    name: already right
    result: true
    start_time: '12:36:39.287951'
web2:
  test_|-already right_|-already right_|-succeed_without_changes:
    __id__: already right
    __run_num__: 0
    __sls__: ok
    changes: {}
    comment: Success!
    duration: 4.755
    name: already right
    result: true
    start_time: '12:36:39.275836'
