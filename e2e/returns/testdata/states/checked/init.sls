checked: test.succeed_without_changes
