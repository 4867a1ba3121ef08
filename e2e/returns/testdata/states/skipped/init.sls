skipped: test.succeed_without_changes
