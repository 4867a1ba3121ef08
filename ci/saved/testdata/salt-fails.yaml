web1:
  test_|-health check_|-health check_|-succeed_without_changes:
    __id__: health check
    __run_num__: 0
    __sls__: fails_on_web2
    changes: {}
    comment: Success!
    duration: 0.592
    name: health check
    result: true
    start_time: '12:36:34.602534'
web2:
  test_|-health check_|-health check_|-fail_without_changes:
    __id__: health check
    __run_num__: 0
    __sls__: fails_on_web2
    changes: {}
    comment: Failure!
    duration: 1.158
    name: health check
    result: false
    start_time: '12:36:34.675627'
