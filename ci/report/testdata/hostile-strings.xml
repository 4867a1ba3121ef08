<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="::a|b`@all&lt;b&gt;" hostname="::a|b`@all&lt;b&gt;" tests="3" failures="1" errors="0" skipped="1" time="12.435">
    <testcase classname="café red ����� ]]&gt; &lt;/testcase&gt; &lt;img src=x onerror=alert(1)&gt; ``` /merge @everyone | #1 [x](http://example_com)   ::error::forged section_end:1:job ##[error]x .::a|b`@all&lt;b&gt;" name="app: café red ����� ]]&gt; &lt;/testcase&gt; &lt;img src=x onerror=alert(1)&gt; ``` /merge @everyone | #1 [x](http://example.com)   ::error::forged section_end:1:job ##[error]x  (file.managed)" time="0.035"/>
    <testcase classname="café red ����� ]]&gt; &lt;/testcase&gt; &lt;img src=x onerror=alert(1)&gt; ``` /merge @everyone | #1 [x](http://example_com)   ::error::forged section_end:1:job ##[error]x .::a|b`@all&lt;b&gt;" name="app: café red ����� ]]&gt; &lt;/testcase&gt; &lt;img src=x onerror=alert(1)&gt; ``` /merge @everyone | #1 [x](http://example.com)   ::error::forged section_end:1:job ##[error]x  (cmd.run)" time="12.400">
      <failure message="app: café red ����� ]]&gt; &lt;/testcase&gt; &lt;img src=x onerror=alert(1)&gt; ``` /merge @everyone | #1 [x](http://example.com)   ::error::forged section_end:1:job ##[error]x  (cmd.run), exit 1" type="state_failed">app: café red ����� ]]&gt; &lt;/testcase&gt; &lt;img src=x onerror=alert(1)&gt; ``` /merge @everyone | #1 [x](http://example.com)   ::error::forged section_end:1:job ##[error]x  (cmd.run), exit 1&#xA;café red ����� ]]&gt; &lt;/testcase&gt; &lt;img src=x onerror=alert(1)&gt;&#xA;```&#xA;/merge&#xA;@everyone | #1 [x](http://example.com)&#xA;  ::error::forged&#xA;section_end:1:job&#xA;##[error]x&#xA;the end �</failure>
    </testcase>
    <testcase classname="café red ����� ]]&gt; &lt;/testcase&gt; &lt;img src=x onerror=alert(1)&gt; ``` /merge @everyone | #1 [x](http://example_com)   ::error::forged section_end:1:job ##[error]x .::a|b`@all&lt;b&gt;" name="app: café red ����� ]]&gt; &lt;/testcase&gt; &lt;img src=x onerror=alert(1)&gt; ``` /merge @everyone | #1 [x](http://example.com)   ::error::forged section_end:1:job ##[error]x  (service.running)" time="0.000">
      <skipped message="Not run: One or more requisite failed: app.x">Not run: One or more requisite failed: app.x</skipped>
    </testcase>
  </testsuite>
  <testsuite name="café red ����� ]]&gt; &lt;/testcase&gt; &lt;img src=x onerror=alert(1)&gt; ``` /merge @everyone | #1 [x](http://example.com)   ::error::forged section_end:1:job ##[error]x " hostname="café red ����� ]]&gt; &lt;/testcase&gt; &lt;img src=x onerror=alert(1)&gt; ``` /merge @everyone | #1 [x](http://example.com)   ::error::forged section_end:1:job ##[error]x " tests="1" failures="0" errors="1" skipped="0" time="0.000">
    <testcase classname="café red ����� ]]&gt; &lt;/testcase&gt; &lt;img src=x onerror=alert(1)&gt; ``` /merge @everyone | #1 [x](http://example_com)   ::error::forged section_end:1:job ##[error]x .café red ����� ]]&gt; &lt;/testcase&gt; &lt;img src=x onerror=alert(1)&gt; ``` /merge @everyone | #1 [x](http://example_com)   ::error::forged section_end:1:job ##[error]x " name="result" time="0.000">
      <error message="/close @all &lt;b&gt;café red ����� ]]&gt; &lt;/testcase&gt; &lt;img src=x onerror=alert(1)&gt; ``` /merge @everyone | #1 [x](http://example.com)   ::error::forged section_end:1:job ##[error]x " type="bad_return">/close @all &lt;b&gt;café red ����� ]]&gt; &lt;/testcase&gt; &lt;img src=x onerror=alert(1)&gt; ``` /merge @everyone | #1 [x](http://example.com)   ::error::forged section_end:1:job ##[error]x </error>
    </testcase>
  </testsuite>
  <testsuite name="web1.example.com" hostname="web1.example.com" tests="2" failures="0" errors="0" skipped="0" time="1.680">
    <testcase classname="café red ����� ]]&gt; &lt;/testcase&gt; &lt;img src=x onerror=alert(1)&gt; ``` /merge @everyone | #1 [x](http://example_com)   ::error::forged section_end:1:job ##[error]x .web1_example_com" name="app: a (pkg.installed)" time="0.840"/>
    <testcase classname="café red ����� ]]&gt; &lt;/testcase&gt; &lt;img src=x onerror=alert(1)&gt; ``` /merge @everyone | #1 [x](http://example_com)   ::error::forged section_end:1:job ##[error]x .web1_example_com" name="app: a (pkg.installed) #2" time="0.840"/>
  </testsuite>
  <testsuite name="web1_example.com" hostname="web1_example.com" tests="1" failures="0" errors="0" skipped="0" time="0.840">
    <testcase classname="café red ����� ]]&gt; &lt;/testcase&gt; &lt;img src=x onerror=alert(1)&gt; ``` /merge @everyone | #1 [x](http://example_com)   ::error::forged section_end:1:job ##[error]x .web1_example_com #2" name="app: a (pkg.installed)" time="0.840"/>
  </testsuite>
</testsuites>
