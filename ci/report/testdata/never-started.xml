<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="run" tests="1" failures="0" errors="1" skipped="0" time="0.000">
    <testcase classname="state app.run" name="verdict" time="0.000">
      <error message="salt-api refused the connection. Check SALTPROOF_SALT_URL." type="salt_unreachable">salt-api refused the connection. Check SALTPROOF_SALT_URL.</error>
    </testcase>
  </testsuite>
</testsuites>
