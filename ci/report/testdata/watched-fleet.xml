<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="fleet" tests="5" failures="3" errors="1" skipped="0" time="0.000">
    <testcase classname="saltproof.fleet" name="db1" time="0.000">
      <failure message="postgres: vacuum (cmd.run) failed: disk full" type="state_failed">postgres, since 4 Mar 2026, 11:00:00 UTC:&#xA;postgres: vacuum (cmd.run) failed: disk full</failure>
    </testcase>
    <testcase classname="saltproof.fleet" name="ghost" time="0.000">
      <error message="No state run has been seen on it." type="no_result">No state run has been seen on it.</error>
    </testcase>
    <testcase classname="saltproof.fleet" name="web1.example.com" time="0.000"></testcase>
    <testcase classname="saltproof.fleet" name="web2.example.com" time="0.000">
      <failure message="tls: renew web2 (cmd.run) failed, exit 1: rate limited" type="state_failed">tls, since 4 Mar 2026, 10:00:00 UTC:&#xA;tls: renew web2 (cmd.run) failed, exit 1: rate limited&#xA;try again in 2h</failure>
    </testcase>
    <testcase classname="saltproof.fleet" name="web10.example.com" time="0.000">
      <failure message="tls: renew web10 (cmd.run) failed, exit 1: rate limited" type="state_failed">tls, since 3 Mar 2026, 06:00:00 UTC:&#xA;tls: renew web10 (cmd.run) failed, exit 1: rate limited&#xA;try again in 1h&#xA;&#xA;nginx, since 4 Mar 2026, 12:00:00 UTC:&#xA;nginx: reload did not run.</failure>
    </testcase>
  </testsuite>
</testsuites>
