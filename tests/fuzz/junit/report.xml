<?xml version="1.0" encoding="utf-8"?>
<testsuites errors="1">
  <testsuite name="shop" tests="4" failures="1" errors="1">
    <testcase classname="cart" name="adds &amp; removes" file="cart.test.js" line="3" time="0.5"/>
    <testcase classname="cart" name="totals">
      <failure type="AssertionError" message="3 == 4"><![CDATA[Traceback (most recent call last):
  File "cart.py", line 3, in total
    assert 3 == 4
E   assert 3 == 4
    at total (cart.js:3:9)]]></failure>
      <system-out>output</system-out>
    </testcase>
    <testcase name="later"><skipped message="to do"/></testcase>
    <testsuite name="inner"><testcase name="loads"><error message="no module"/><flakyFailure/></testcase></testsuite>
  </testsuite>
</testsuites>
